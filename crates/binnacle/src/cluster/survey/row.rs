//! A survey's rows, each with a sample of the workload's pods.

use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::Plan;
use binnacle_plan::survey;
use serde_json::Value;

use super::pods::{Pods, Sample};

/// What a survey finds out about one workload.
pub type Row = survey::Row<Sample>;
/// What is kept of all the rows.
pub type Summary<'a> = survey::Summary<'a, Sample>;

impl Pods {
    /// Compares a workload's pods with its plan. `workload` is `None` for one that is planned by a pod.
    pub(super) fn into_row(self, id: WorkloadId, plan: &Plan, workload: Option<&Value>) -> Row {
        Row::new(id, workload, plan, &self.evidence, self.count, self.sample)
    }
}
