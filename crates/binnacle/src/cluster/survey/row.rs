//! What a survey finds out about one workload.

use std::collections::BTreeSet;
use std::sync::Arc;

use binnacle_plan::fleet::{self, Assessment, Coverage, State, WorkloadId};
use binnacle_plan::pod::Plan;
use binnacle_plan::repair::Candidate;
use serde::Serialize;
use serde_json::Value;

use super::pods::{Pods, Sample};

/// One workload, as `status -o json` prints it. Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub id: WorkloadId,
    pub state: State,
    /// Why it is in that state. It is empty if nothing is wrong.
    pub detail: String,
    /// The number of its pods that are neither finished nor terminating.
    pub pods: usize,
    /// What a new pod would get.
    pub injections: BTreeSet<&'static str>,
    #[serde(flatten)]
    pub coverage: Coverage,
    #[serde(skip)]
    pub repair: Candidate,
    #[serde(skip)]
    pub(super) sample: Sample,
}

impl Row {
    /// Compares a workload's pods with its plan. `workload` is `None` for one that is planned by a pod.
    pub(super) fn new(id: WorkloadId, plan: &Plan, pods: Pods, workload: Option<&Value>) -> Self {
        let evidence = pods.evidence.iter().map(Arc::as_ref);
        let Assessment { state, detail } = fleet::assess(plan, evidence.clone());
        Self {
            id,
            state,
            detail,
            pods: pods.count,
            injections: fleet::injections(plan),
            coverage: Coverage::of(plan, evidence),
            repair: Candidate::new(workload, plan, state),
            sample: pods.sample,
        }
    }
}
