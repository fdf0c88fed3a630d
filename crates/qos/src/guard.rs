//! One tick: read the node, let each control plan, and hand the desired values to the executor.

mod advice;
mod apply;
mod eviction;
mod inputs;
mod latency;
mod meter;
mod schedule;
mod suppression;

use std::time::Duration;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::Spec;

use self::advice::Advisor;
use self::apply::apply;
pub use self::eviction::Evict;
use self::eviction::Evictor;
pub use self::inputs::Inputs;
use self::latency::Protector;
use self::meter::Meter;
use self::schedule::Schedule;
pub use self::suppression::Report;
use self::suppression::Suppressor;
use crate::config::Policy;
use crate::executor::Executor;
use crate::node::Node;
use crate::snapshot::{Snapshot, Usage};
use crate::{observe, plan};

/// The guard of one node, with all that it remembers from tick to tick.
pub struct Guard {
    node: Node,
    executor: Executor,
    tick: Duration,
    /// The inputs of the last tick. `None` before the first.
    last_inputs: Option<Inputs>,
    schedule: Schedule,
    meter: Meter,
    suppressor: Suppressor,
    protector: Protector,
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
            suppressor: Suppressor::default(),
            protector: Protector::default(),
            evictor: Evictor::new(evict),
            advisor: Advisor::default(),
        }
    }

    /// Restores every file that the guard has changed. True if none is left.
    pub fn stop(mut self) -> bool {
        self.executor.restore_all("the agent is stopping")
    }

    /// Writes again what the kubelet has just overwritten. It may be called at any time between two ticks.
    pub fn answer_kubelet(&mut self) {
        self.protector.answer_kubelet(&self.node, &mut self.executor);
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
            self.suppressor.reset();
        }

        // The quotas write the same files in different ways, so the one is undone before the other is set.
        if changed.quota_mechanism {
            self.withdraw(&Control::CpuSuppression, policy, "asks for another mechanism");
        }

        // Without a cluster, only the cgroups show that a pod has come.
        if !inputs.is_cluster {
            changed.pods |= self.schedule.note_cgroups(observe::survey::pod_cgroups(&self.node));
        }
        let is_survey = is_survey_due || changed.policy || changed.pods;
        // This comes before the other controls, since `cpuIdle` may be about to take the same files over.
        let protects_latency = policy.spec.latency_protection.is_some();
        if is_survey && !protects_latency {
            self.protector = Protector::default();
            self.withdraw(&Control::LatencyProtection, policy, "no longer asks for it");
        }
        if is_survey && (policy.spec.cpu_suppression.is_some() || protects_latency) {
            self.suppressor.read_pool(&self.node, &self.executor);
        }
        let usage = self.measure(inputs.reserved);
        if self.meter.is_stale() {
            self.suppressor.reset();
            self.protector = Protector::default();
            self.executor.restore_all("the node's readings are stale");
            return Report::default();
        }

        let mut snapshot = Snapshot {
            layout: self.node.layout.clone(),
            tick: self.tick,
            source: policy.source.clone(),
            pods: inputs.pods.clone(),
            pool: self.suppressor.pool().clone(),
            usage,
            suppression: Default::default(),
            survey: Default::default(),
            latency: Default::default(),
            eviction: Default::default(),
        };
        let report = self.suppressor.tick(&policy.spec, &self.node, &mut self.executor, is_survey, &mut snapshot);
        if is_survey {
            self.survey(&policy.spec, &mut snapshot);
        }
        self.protector.tick(&policy.spec, &self.node, &mut self.executor, is_survey, inputs.waits.clone(), &snapshot);
        self.executor.restore_if_blocked();
        if inputs.are_pods_stale {
            self.evictor.skip_tick();
        } else {
            snapshot.eviction.limit = report.limit;
            self.evictor.tick(&policy.spec, &self.node, &mut self.executor, &mut snapshot);
        }
        report
    }

    /// Restores all the files of one control.
    fn withdraw(&mut self, control: &Control, policy: &Policy, why: &str) {
        self.executor.apply(control, Vec::new(), &format!("{} {why}", policy.source));
    }

    /// Undoes everything, for a node that no policy selects.
    fn stand_down(&mut self) {
        self.suppressor.reset();
        self.protector = Protector::default();
        self.meter.forget_counters();
        self.evictor.reset();
        if self.executor.changed_files() > 0 {
            self.executor.restore_all("no policy selects this node");
        }
    }

    fn measure(&mut self, reserved: f64) -> Option<Usage> {
        let was_stale = self.meter.is_stale();
        let usage = self.meter.measure(observe::usage::counters(&self.node), self.suppressor.pool(), reserved);
        // Everything was restored while the readings were stale, and has to be set again.
        if was_stale && !self.meter.is_stale() {
            self.schedule.survey_next();
        }
        usage
    }

    /// Runs the controls whose files change only with the pods or the policy.
    fn survey(&mut self, spec: &Spec, snapshot: &mut Snapshot) {
        snapshot.survey = observe::survey::read(&self.node, spec, snapshot);
        let restore_reason = format!("{} no longer asks for it", snapshot.source);
        for (control, planner) in plan::SURVEY {
            apply(&mut self.executor, &control, planner(spec, snapshot), &restore_reason);
        }
        if let Some(pods) = &snapshot.pods
            && spec.cpu_suppression.is_some()
        {
            self.advisor.warn_of(pods);
        }
    }
}

/// Logs a new policy, with its warnings.
fn announce(policy: Option<&Policy>) {
    tracing::info!(policy = policy.map_or("none", |policy| &policy.source), "following a policy");
    for warning in policy.iter().flat_map(|policy| &policy.warnings) {
        tracing::warn!("{warning}");
    }
}
