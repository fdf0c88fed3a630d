//! One tick: read the node, let each control plan, and hand the desired values to the executor.

mod advice;
mod eviction;
mod inputs;
mod meter;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::{Mechanism, Spec, Suppression};

use self::advice::Advisor;
pub use self::eviction::Evict;
use self::eviction::Evictor;
pub use self::inputs::Inputs;
use self::meter::Meter;
use self::schedule::Schedule;
use crate::config::Policy;
use crate::desired::{Plan, Unsupported};
use crate::executor::Executor;
use crate::node::Node;
use crate::observe::suppression::Extent;
use crate::plan::suppression::Suppressor;
use crate::snapshot::{Pool, Snapshot, Usage};
use crate::{observe, plan};

/// What one tick has found, for the metrics. All are in cores.
#[derive(Default)]
pub struct Report {
    /// What the others left for BestEffort pods. `None` while nothing is suppressed.
    pub budget: Option<f64>,
    /// The limit that is in force on them.
    pub limit: Option<f64>,
    /// What they used.
    pub best_effort: f64,
}

/// The guard of one node, with all that it remembers from tick to tick.
pub struct Guard {
    node: Node,
    executor: Executor,
    tick: Duration,
    /// The inputs of the last tick. `None` before the first.
    last_inputs: Option<Inputs>,
    schedule: Schedule,
    meter: Meter,
    pool: Arc<Pool>,
    suppressor: Suppressor,
    evictor: Evictor,
    advisor: Advisor,
}

impl Guard {
    /// A guard whose [`Guard::tick`] will be called once in every `tick`. Without `evict`, it evicts no pod.
    pub fn new(node: Node, executor: Executor, tick: Duration, evict: Option<Evict>) -> Self {
        Self {
            node,
            executor,
            tick,
            last_inputs: None,
            schedule: Schedule::default(),
            meter: Meter::default(),
            pool: Arc::default(),
            suppressor: Suppressor::default(),
            evictor: Evictor::new(evict),
            advisor: Advisor::default(),
        }
    }

    /// Restores every file that the guard has changed. True if none is left.
    pub fn stop(mut self) -> bool {
        self.executor.restore_all("the agent is stopping")
    }

    /// Brings the node in line with the policy in `inputs`.
    pub fn tick(&mut self, inputs: Inputs) -> Report {
        let mut changed = inputs.changes_since(self.last_inputs.as_ref());
        self.last_inputs = Some(inputs.clone());
        let is_survey_due = self.schedule.advance();
        if changed.policy {
            self.executor.retry_now();
            announce(inputs.policy.as_deref());
        }
        let Some(policy) = &inputs.policy else {
            self.stand_down();
            return Report::default();
        };
        if changed.suppression {
            self.suppressor = Suppressor::default();
        }

        // Without a cluster, only the cgroups show that a pod has come.
        if inputs.pods.is_none() {
            let cgroups = observe::survey::best_effort_cgroups(&self.node);
            changed.pods |= self.schedule.note_best_effort_cgroups(cgroups);
        }
        let is_survey = is_survey_due || changed.policy || changed.pods;
        if is_survey && policy.spec.cpu_suppression.is_some() {
            self.read_pool();
        }
        let usage = self.measure(inputs.reserved);
        if self.meter.is_stale() {
            self.suppressor = Suppressor::default();
            self.executor.restore_all("the node's readings are stale");
            return Report::default();
        }

        let mut snapshot = Snapshot {
            layout: self.node.layout.clone(),
            tick: self.tick,
            source: policy.source.clone(),
            pods: inputs.pods.clone(),
            pool: self.pool.clone(),
            usage,
            suppression: Default::default(),
            survey: Default::default(),
            eviction: Default::default(),
        };
        let report = self.suppress(&policy.spec, is_survey, &mut snapshot);
        if is_survey {
            self.survey(&policy.spec, &mut snapshot);
        }
        self.executor.restore_if_blocked();
        if inputs.are_pods_stale {
            self.evictor.skip_tick();
        } else {
            snapshot.eviction.limit = report.limit;
            self.evictor.tick(&policy.spec, &self.node, &mut self.executor, &mut snapshot);
        }
        report
    }

    /// Undoes everything, for a node that no policy selects.
    fn stand_down(&mut self) {
        self.suppressor = Suppressor::default();
        self.meter.forget_counters();
        self.evictor.reset();
        if self.executor.changed_files() > 0 {
            self.executor.restore_all("no policy selects this node");
        }
    }

    fn read_pool(&mut self) {
        self.pool = Arc::new(observe::pool::read(&self.node, &self.executor));
    }

    fn measure(&mut self, reserved: f64) -> Option<Usage> {
        let was_stale = self.meter.is_stale();
        let usage = self.meter.measure(observe::usage::counters(&self.node), &self.pool, reserved);
        // Everything was restored while the readings were stale, and has to be set again.
        if was_stale && !self.meter.is_stale() {
            self.schedule.survey_next();
        }
        usage
    }

    /// Moves the limit on the BestEffort class, and puts it in force.
    fn suppress(&mut self, spec: &Spec, is_survey: bool, snapshot: &mut Snapshot) -> Report {
        let restore_reason = format!("{} no longer needs it", snapshot.source);
        let Some(policy) = &spec.cpu_suppression else {
            self.executor.apply(&Control::CpuSuppression, Vec::new(), &restore_reason);
            return Report::default();
        };
        let Some(usage) = snapshot.usage else { return Report::default() };

        let has_moved = self.move_limit(policy, snapshot);
        // A new cpuset must not take a CPU that was pinned since the last survey.
        if has_moved && !is_survey && policy.policy == Mechanism::Cpuset {
            self.read_pool();
        }
        let extent = if has_moved || is_survey { Extent::Subtree } else { Extent::ClassOnly };
        match policy.policy {
            Mechanism::CfsQuota => {
                snapshot.suppression.quotas = observe::suppression::quotas(&self.node, &self.executor, extent);
            }
            Mechanism::Cpuset => {
                snapshot.suppression.cpusets =
                    observe::suppression::cpusets(&self.node, self.pool.clone(), self.suppressor.cpus(), extent);
            }
        }

        let plan = self.suppressor.plan(policy.policy, snapshot);
        let is_supported = plan.is_ok();
        match plan {
            Ok(desired) if extent == Extent::ClassOnly => self.executor.apply_partly(&Control::CpuSuppression, desired),
            plan => self.apply(&Control::CpuSuppression, plan, &restore_reason),
        }
        let limit = if is_supported {
            observe::suppression::limit_in_force(&self.node, &self.executor, policy.policy, self.suppressor.cpus())
        } else {
            None
        };
        Report { budget: Some(usage.budget(policy.threshold_percent)), limit, best_effort: usage.best_effort }
    }

    /// True if the limit has moved. Only then are the other pods read, to name them in the reason.
    fn move_limit(&mut self, policy: &Suppression, snapshot: &mut Snapshot) -> bool {
        let Some(adjustment) = self.suppressor.advance(policy, snapshot) else { return false };
        snapshot.suppression.consumers = observe::suppression::consumers(&self.node, &snapshot.pool);
        if snapshot.pods.is_none() {
            snapshot.suppression.best_effort_pods = observe::suppression::best_effort_pods(&self.node);
        }
        self.suppressor.explain(&adjustment, policy, snapshot);
        true
    }

    /// Runs the controls whose files change only with the pods or the policy.
    fn survey(&mut self, spec: &Spec, snapshot: &mut Snapshot) {
        snapshot.survey = observe::survey::read(&self.node, spec, snapshot);
        let restore_reason = format!("{} no longer asks for it", snapshot.source);
        for (control, planner) in plan::SURVEY {
            self.apply(&control, planner(spec, snapshot), &restore_reason);
        }
        if let Some(pods) = &snapshot.pods
            && spec.cpu_suppression.is_some()
        {
            self.advisor.warn_of(pods);
        }
    }

    /// Carries out a plan. A control that the node does not support gets a warning, and its files are restored.
    fn apply(&mut self, control: &Control, plan: Plan, restore_reason: &str) {
        let desired = plan.unwrap_or_else(|Unsupported(why)| {
            self.executor.warn_unsupported(control.as_str(), why);
            Vec::new()
        });
        self.executor.apply(control, desired, restore_reason);
    }
}

/// Logs a new policy, with its warnings.
fn announce(policy: Option<&Policy>) {
    tracing::info!(policy = policy.map_or("none", |policy| &policy.source), "following a policy");
    for warning in policy.iter().flat_map(|policy| &policy.warnings) {
        tracing::warn!("{warning}");
    }
}
