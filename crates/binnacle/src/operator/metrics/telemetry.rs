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
        let injected = match proof.cause {
            // Without reports, the pods are not read for their agents.
            Some(Cause::NoInventory | Cause::ReportsNotRead) => "",
            _ if proof.is_injected => "true",
            _ => "false",
        };
        let labels =
            [("telemetry", proof.state.name()), ("cause", proof.cause.map_or("", Cause::name)), ("injected", injected)];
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

#[cfg(test)]
mod tests {
    use binnacle_plan::fleet::Readings;

    use super::*;

    #[test]
    fn without_reports_no_workload_is_said_to_lack_an_injection() {
        let (mut readings, mut totals) = (Readings::default(), TelemetryTotals::default());
        readings.add_unknown(Cause::NoInventory);
        totals.add(&readings.proof());
        assert_eq!(totals.0, [([("telemetry", "unknown"), ("cause", "NoInventory"), ("injected", "")], 1)].into());
    }
}
