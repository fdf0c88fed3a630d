//! Gives the planner of `latencyProtection` its readings, and acts on its answer.

use std::sync::Arc;

use binnacle_api::node_audit::Control;
use binnacle_api::node_policy::{LatencyProtection, Spec};

use crate::desired::Desired;
use crate::executor::Executor;
use crate::knob::Knob;
use crate::node::Node;
use crate::observe::latency::{self as observe, BatchCounters};
use crate::plan::latency::LatencyPlanner;
use crate::snapshot::Snapshot;
use crate::waits::Reading;

/// The control, with what it remembers from tick to tick.
#[derive(Default)]
pub(super) struct Protector {
    planner: LatencyPlanner,
    /// The last tick's snapshot. Most ticks take its pods over, and it serves to answer the kubelet between two ticks.
    last: Option<Snapshot>,
    counters: Option<BatchCounters>,
    /// Whether the files of all pods have been checked since the last survey.
    is_applied: bool,
}

impl Protector {
    /// Reads the node, and makes batch pods yield. `waits` is the tick's reading of them, if it has one.
    pub fn tick(
        &mut self,
        spec: &Spec,
        node: &Node,
        executor: &mut Executor,
        is_survey: bool,
        waits: Option<Arc<Reading>>,
        snapshot: &Snapshot,
    ) {
        let Some(policy) = &spec.latency_protection else { return };
        if policy.batch_pods.is_some() && snapshot.pods.is_none() {
            executor
                .warn_unsupported("batchPods", "no pod's labels are known, so it selects none; give them with --pods");
        }
        let mut snapshot =
            Snapshot { latency: self.last.take().map(|last| last.latency).unwrap_or_default(), ..snapshot.clone() };
        snapshot.latency.is_suppressing = spec.cpu_suppression.is_some();
        snapshot.latency.last_waits = waits.clone().unwrap_or(snapshot.latency.last_waits);
        snapshot.latency.new_waits = waits;
        self.read(policy, node, executor, is_survey, &mut snapshot);

        // The first tick has measured nothing yet, and a record is to say who has waited.
        if snapshot.usage.is_some() {
            let gave_weights = self.planner.gives_weights();
            let has_moved = self.planner.advance(policy, &snapshot);
            if has_moved || !self.is_applied {
                self.apply(node, executor, gave_weights, &mut snapshot);
            }
        }
        self.last = Some(snapshot);
        self.answer_kubelet(node, executor);
    }

    /// Gives the Burstable class its weight again, if the kubelet has overwritten that.
    pub fn answer_kubelet(&mut self, node: &Node, executor: &mut Executor) {
        let Some(snapshot) = self.last.as_mut().filter(|_| self.is_applied) else { return };
        snapshot.latency.class_weight = observe::class_weight(node, executor);
        executor.apply_partly(&Control::LatencyProtection, Vec::from_iter(self.planner.plan_class(snapshot)));
    }

    fn read(
        &mut self,
        policy: &LatencyProtection,
        node: &Node,
        executor: &Executor,
        is_survey: bool,
        snapshot: &mut Snapshot,
    ) {
        let readings = &mut snapshot.latency;
        if is_survey {
            readings.members = observe::members(node, executor, snapshot.pods.as_deref(), policy);
            readings.has_idle = node.layout.idle_file(&node.layout.best_effort()).exists();
            self.is_applied = false;
        }
        let counters = BatchCounters::read(node, snapshot);
        snapshot.latency.batch_cores = self.counters.as_ref().map(|earlier| counters.cores_since(earlier));
        self.counters = Some(counters);
    }

    fn apply(&mut self, node: &Node, executor: &mut Executor, gave_weights: [bool; 2], snapshot: &mut Snapshot) {
        let confined = self.planner.confined(snapshot);
        let containers = Vec::from_iter(confined.flat_map(|pod| observe::container_cpus(node, executor, pod)));
        let readings = &mut snapshot.latency;
        readings.topology = if containers.is_empty() { Vec::new() } else { node.topology(&snapshot.pool.shared) };
        readings.containers = containers;
        readings.class_weight = observe::class_weight(node, executor);

        let desired = self.planner.plan(snapshot);
        let restore_reason =
            format!("{}: {}", snapshot.source, self.planner.news().unwrap_or("it is not asked for any more"));
        // An idle cgroup takes no weight, and forgets the one that it had. So the one is restored before the other is set.
        if gave_weights != self.planner.gives_weights() {
            let is_of_pod = |file: &Desired| file.target.pod.is_some() && file.knob != Knob::Cpus;
            let staying = desired.iter().filter(|file| !is_of_pod(file)).cloned().collect();
            executor.apply(&Control::LatencyProtection, staying, &restore_reason);
        }
        executor.apply(&Control::LatencyProtection, desired, &restore_reason);
        self.is_applied = true;
    }
}
