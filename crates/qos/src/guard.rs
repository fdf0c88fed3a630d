//! One tick: read the node, let each control plan, and hand the wishes to the executor.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_policy::{Mechanism, Spec};

use crate::config::Policy;
use crate::executor::{Executor, NotEvicted};
use crate::node::{Counters, Node};
use crate::plan::eviction::Evictions;
use crate::plan::suppression::{Suppressor, Usage};
use crate::plan::{self, View, Wishes};
use crate::pod::{Pod, Pods};
use crate::pool::Pool;

const SUPPRESSION: &str = "cpuSuppression";
/// After so many ticks without a reading, limits are lifted.
const STALE_TICKS: u32 = 5;
/// Files that each pod has are checked this often, and whenever the pods or the policy change.
const SURVEY_TICKS: u64 = 30;

/// What the cluster, or the config file, says now. A new `Arc` means a change.
#[derive(Clone, Default)]
pub struct Inputs {
    pub policy: Option<Arc<Policy>>,
    /// `None` without a cluster.
    pub pods: Option<Arc<Pods>>,
    /// While the watch on pods fails, none is evicted.
    pub are_pods_stale: bool,
    /// The cores that the kubelet keeps back for the system.
    pub reserved: f64,
}

/// Asks the Eviction API. The flag is for a dry run.
pub type Evict = Box<dyn FnMut(&Pod, bool) -> Result<(), NotEvicted> + Send>;

/// In cores. `None` while nothing is suppressed.
#[derive(Default)]
pub struct Report {
    pub budget: Option<f64>,
    pub limit: Option<f64>,
    pub best_effort: f64,
}

pub struct Guard {
    node: Node,
    executor: Executor,
    tick: Duration,
    evict: Option<Evict>,
    inputs: Inputs,
    ticks: u64,
    counters: Option<Counters>,
    unread_ticks: u32,
    pool: Pool,
    suppressor: Option<Suppressor>,
    evictions: Evictions,
    /// The UIDs of pods that have had their warning.
    warned: HashSet<String>,
    /// The class's pod cgroups at the last tick.
    best_effort_pods: Vec<String>,
}

fn is_same<T>(a: &Option<Arc<T>>, b: &Option<Arc<T>>) -> bool {
    a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
}

fn apply(executor: &mut Executor, control: &str, wishes: Wishes, otherwise: &str) {
    let wishes = wishes.unwrap_or_else(|why| {
        executor.unsupported(control, why);
        Vec::new()
    });
    executor.apply(control, wishes, otherwise);
}

impl Guard {
    pub fn new(node: Node, executor: Executor, tick: Duration, evict: Option<Evict>) -> Self {
        let (inputs, counters, suppressor, evictions, warned, best_effort_pods) = Default::default();
        Self {
            node,
            executor,
            tick,
            evict,
            inputs,
            ticks: 0,
            counters,
            unread_ticks: 0,
            pool: Pool::default(),
            suppressor,
            evictions,
            warned,
            best_effort_pods,
        }
    }

    /// True if everything was restored.
    pub fn stop(mut self) -> bool {
        self.executor.restore_all("the agent is stopping")
    }

    pub fn tick(&mut self, inputs: Inputs) -> Report {
        let is_new_policy = self.ticks == 0 || !is_same(&inputs.policy, &self.inputs.policy);
        let mut is_survey =
            is_new_policy || self.ticks.is_multiple_of(SURVEY_TICKS) || !is_same(&inputs.pods, &self.inputs.pods);
        let earlier = std::mem::replace(&mut self.inputs, inputs.clone()).policy;
        self.ticks += 1;
        if is_new_policy {
            self.executor.forgive();
            tracing::info!(
                policy = inputs.policy.as_ref().map_or("none", |policy| &policy.source),
                "following a policy"
            );
            inputs.policy.iter().flat_map(|policy| &policy.warnings).for_each(|warning| tracing::warn!("{warning}"));
        }
        let Some(policy) = &inputs.policy else {
            (self.suppressor, self.counters, self.evictions) = Default::default();
            if self.executor.held() > 0 {
                self.executor.restore_all("no policy selects this node");
            }
            return Report::default();
        };
        if earlier.is_none_or(|earlier| earlier.spec.cpu_suppression != policy.spec.cpu_suppression) {
            self.suppressor = None;
        }
        // Without a cluster, only the cgroups show that a pod has come.
        if inputs.pods.is_none() {
            let now = self.node.children("cpu", &self.node.class("besteffort"));
            is_survey |= now != std::mem::replace(&mut self.best_effort_pods, now.clone());
        }
        if is_survey && policy.spec.cpu_suppression.is_some() {
            self.pool = Pool::read(&self.node, &self.executor);
        }
        let usage = self.read();
        if self.unread_ticks >= STALE_TICKS {
            self.suppressor = None;
            self.executor.restore_all("the node's readings are stale");
            return Report::default();
        }
        let report = self.suppress(policy, usage, is_survey);
        if is_survey {
            self.survey(policy);
        }
        self.executor.restore_if_blocked();
        self.consider_eviction(policy, usage.zip(report.limit));
        report
    }

    fn read(&mut self) -> Option<Usage> {
        match self.node.counters() {
            Ok(now) => {
                if std::mem::take(&mut self.unread_ticks) >= STALE_TICKS {
                    // So that the next tick surveys what was restored.
                    self.ticks = SURVEY_TICKS;
                }
                let earlier = self.counters.replace(now.clone())?;
                Usage::between(&earlier, &now, &self.pool, self.inputs.reserved)
            }
            Err(error) => {
                self.unread_ticks = self.unread_ticks.saturating_add(1);
                if self.unread_ticks == 1 {
                    tracing::warn!(%error, "CPU use cannot be read; after {STALE_TICKS} ticks of that, everything is restored");
                }
                self.counters = None;
                None
            }
        }
    }

    fn suppress(&mut self, policy: &Policy, usage: Option<Usage>, is_survey: bool) -> Report {
        let view =
            View { node: &self.node, pods: self.inputs.pods.as_deref(), pool: &self.pool, source: &policy.source };
        let otherwise = format!("{} no longer needs it", policy.source);
        let Some(suppression) = &policy.spec.cpu_suppression else {
            self.executor.apply(SUPPRESSION, Vec::new(), &otherwise);
            return Report::default();
        };
        let Some(usage) = usage else { return Report::default() };
        let suppressor = self.suppressor.get_or_insert_default();
        let has_changed = suppressor.advance(suppression, &usage, self.tick, &view);
        // A new cpuset must not take a CPU that was pinned since the last survey.
        if has_changed && !is_survey && suppression.policy == Mechanism::Cpuset {
            self.pool = Pool::read(&self.node, &self.executor);
        }
        let view =
            View { node: &self.node, pods: self.inputs.pods.as_deref(), pool: &self.pool, source: &policy.source };
        let whole = has_changed || is_survey;
        let wishes = suppressor.wishes(suppression.policy, whole, &view, &self.executor);
        let is_supported = wishes.is_ok();
        match wishes {
            Ok(wishes) if !whole => self.executor.keep(SUPPRESSION, wishes),
            wishes => apply(&mut self.executor, SUPPRESSION, wishes, &otherwise),
        }
        let limit = suppressor.in_force(suppression.policy, &view, &self.executor).filter(|_| is_supported);
        Report { budget: Some(usage.budget(suppression.threshold_percent)), limit, best_effort: usage.best_effort }
    }

    fn survey(&mut self, Policy { source, spec, .. }: &Policy) {
        let view = View { node: &self.node, pods: self.inputs.pods.as_deref(), pool: &self.pool, source };
        let otherwise = format!("{source} no longer asks for it");
        let off = || Ok(Vec::new());
        for (control, wishes) in [
            ("cpuIdle", if spec.cpu_idle { plan::pods::idle(&view) } else { off() }),
            ("cpuBurst", spec.cpu_burst.as_ref().map_or_else(off, |burst| plan::pods::burst(burst, &view))),
            ("memoryProtection", plan::pods::memory(&spec.memory_protection, &view)),
            ("sysctl", plan::sysctl::wishes(spec, &view)),
        ] {
            apply(&mut self.executor, control, wishes, &otherwise);
        }
        // A group's files exist only once the group does.
        for _ in 0..2 {
            apply(&mut self.executor, "resctrl", plan::resctrl::wishes(&spec.resctrl, &view), &otherwise);
        }
        self.warn_of_pods(spec);
    }

    fn warn_of_pods(&mut self, spec: &Spec) {
        let Some(pods) = self.inputs.pods.as_ref().filter(|_| spec.cpu_suppression.is_some()) else { return };
        self.warned.retain(|uid| pods.contains_key(uid));
        for (uid, pod) in pods.iter().filter(|(_, pod)| pod.is_running) {
            match pod.essential {
                Some(why) if pod.is_best_effort && self.warned.insert(uid.clone()) => {
                    tracing::warn!(
                        pod = pod.id(),
                        "it is BestEffort and so shares the limit, but {why}; it raises the floor. Give it a CPU request"
                    );
                }
                None if !pod.is_best_effort && self.warned.insert(uid.clone()) => {
                    tracing::warn!(
                        pod = pod.id(),
                        "it is labelled BE and has requests, so it is not limited and its CPU counts as a service's; memory eviction may still take it"
                    );
                }
                _ => {}
            }
        }
    }

    fn consider_eviction(&mut self, Policy { source, spec, .. }: &Policy, suppressed: Option<(Usage, f64)>) {
        let suppressed = spec.cpu_eviction.as_ref().zip(suppressed).filter(|_| !self.inputs.are_pods_stale);
        if suppressed.is_none() {
            self.evictions.forget_starvation();
        }
        if spec.memory_eviction.is_none() && spec.cpu_eviction.is_none() || self.inputs.are_pods_stale {
            return;
        }
        let Some(evict) = &mut self.evict else {
            return self
                .executor
                .unsupported("eviction", "it needs a cluster and --evict, which the chart's agent.qos.evict sets");
        };
        let view = View { node: &self.node, pods: self.inputs.pods.as_deref(), pool: &self.pool, source };
        let mut for_memory = None;
        if let Some(policy) = &spec.memory_eviction {
            match self.node.memory() {
                Ok(memory) => for_memory = self.evictions.for_memory(policy, memory, &view),
                Err(error) => self.executor.unsupported("memoryEviction", error),
            }
        }
        let for_cpu = || {
            suppressed
                .and_then(|(policy, (usage, limit))| self.evictions.for_cpu(policy, limit, &usage, self.tick, &view))
        };
        if let Some(victim) = for_memory.or_else(for_cpu) {
            let is_going = self.executor.evict(
                victim.control,
                &view.target(&victim.cgroup),
                &view.why(&victim.reason),
                |is_dry| evict(&victim.pod, is_dry),
            );
            self.evictions.tried(&victim.pod, is_going);
        }
    }
}
