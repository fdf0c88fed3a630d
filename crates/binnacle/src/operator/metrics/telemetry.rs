//! Adds up a survey's workloads by whether they send.

use std::collections::BTreeMap;

use binnacle_plan::fleet::{Cause, Proof};

use super::registry::{Labels, Metrics};

/// The number of workloads with each set of labels.
#[derive(Default)]
pub struct TelemetryTotals(BTreeMap<Labels<3>, i64>);

impl TelemetryTotals {
    /// Counts one more workload.
    pub fn add(&mut self, proof: &Proof) {
        let labels = [
            ("telemetry", proof.state.name()),
            ("cause", proof.cause.map_or("", Cause::name)),
            ("injected", if proof.is_injected { "true" } else { "false" }),
        ];
        *self.0.entry(labels).or_default() += 1;
    }

    /// Puts these totals in place of the last survey's.
    pub fn publish(self, metrics: &Metrics) {
        metrics.workload_telemetry.clear();
        for (labels, count) in self.0 {
            metrics.workload_telemetry.get_or_create(&labels).set(count);
        }
    }
}
