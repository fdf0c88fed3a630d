//! The last step of a tick: evict one pod, if the planner names one.

use std::time::Instant;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::{CpuEviction, MemoryEviction, Spec};

use crate::executor::{EvictionMode, Executor, NotEvicted};
use crate::node::Node;
use crate::observe;
use crate::plan::eviction::{EvictionPlanner, Victim};
use crate::pod::Pod;
use crate::snapshot::Snapshot;

/// A function that asks the Eviction API to evict a pod.
pub type Evict = Box<dyn FnMut(&Pod, EvictionMode) -> Result<(), NotEvicted> + Send>;

/// Gives the eviction planner its readings and its clock, and acts on its answer.
pub(super) struct Evictor {
    evict: Option<Evict>,
    planner: EvictionPlanner,
    started: Instant,
}

impl Evictor {
    /// An evictor that calls `evict`. Without that, it only warns that it cannot evict.
    pub fn new(evict: Option<Evict>) -> Self {
        Self { evict, planner: EvictionPlanner::default(), started: Instant::now() }
    }

    /// Forgets all earlier ticks.
    pub fn reset(&mut self) {
        self.planner = EvictionPlanner::default();
    }

    /// Lets a tick pass on which the pods are not known.
    pub fn skip_tick(&mut self) {
        self.planner.forget_starvation();
    }

    /// Evicts at most one pod. A lack of memory comes before a lack of CPU.
    pub fn tick(&mut self, spec: &Spec, node: &Node, executor: &mut Executor, snapshot: &mut Snapshot) {
        let is_limited = snapshot.eviction.limit.is_some();
        if spec.cpu_eviction.is_none() || !is_limited {
            self.planner.forget_starvation();
        }
        if spec.memory_eviction.is_none() && spec.cpu_eviction.is_none() {
            return;
        }
        let Some(evict) = &mut self.evict else {
            let why = "it needs a cluster and --evict, which the chart's agent.qos.evict sets";
            executor.warn_unsupported("eviction", why);
            return;
        };

        snapshot.eviction.now = self.started.elapsed();
        let mut victim = None;
        if let Some(policy) = &spec.memory_eviction {
            match observe::eviction::memory(node) {
                Ok(memory) => snapshot.eviction.memory = Some(memory),
                Err(error) => executor.warn_unsupported(Control::MemoryEviction.as_str(), error),
            }
            victim = memory_victim(&mut self.planner, policy, node, snapshot);
        }
        if victim.is_none()
            && let Some(policy) = &spec.cpu_eviction
        {
            victim = cpu_victim(&mut self.planner, policy, node, snapshot);
        }
        let Some(Victim { control, pod, target, rationale }) = victim else { return };

        let outcome = executor.evict(&control, &target, &rationale, |mode| evict(&pod, mode));
        self.planner.note_attempt(&pod, outcome, self.started.elapsed());
    }
}

fn memory_victim(
    planner: &mut EvictionPlanner,
    policy: &MemoryEviction,
    node: &Node,
    snapshot: &mut Snapshot,
) -> Option<Victim> {
    let is_due = planner.track_memory(policy, snapshot);
    if !is_due {
        return None;
    }
    snapshot.eviction.working_sets = observe::eviction::working_sets(node, policy, snapshot);
    planner.memory_victim(policy, snapshot)
}

fn cpu_victim(
    planner: &mut EvictionPlanner,
    policy: &CpuEviction,
    node: &Node,
    snapshot: &mut Snapshot,
) -> Option<Victim> {
    let is_due = planner.track_starvation(policy, snapshot);
    if !is_due {
        return None;
    }
    snapshot.eviction.cpu_seconds = observe::eviction::cpu_seconds(node, policy, snapshot);
    planner.cpu_victim(policy, snapshot)
}
