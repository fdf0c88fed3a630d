//! What a survey finds out about one workload.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::fleet::{self, Assessment, Coverage, Evidence, State, WorkloadId};
use crate::pod::Plan;
use crate::repair::Candidate;

/// One workload, as `status -o json` prints it. Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
pub struct Row<Sample> {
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
    /// What the caller keeps of one of its pods. No rule reads it.
    #[serde(skip)]
    pub sample: Sample,
}

impl<Sample> Row<Sample> {
    /// Compares the evidence of a workload's pods with its plan. `workload` is `None` for one that is planned by a pod.
    pub fn new(
        id: WorkloadId,
        workload: Option<&Value>,
        plan: &Plan,
        evidence: &[Arc<Evidence>],
        pods: usize,
        sample: Sample,
    ) -> Self {
        let evidence = evidence.iter().map(Arc::as_ref);
        let Assessment { state, detail } = fleet::assess(plan, evidence.clone());
        Self {
            id,
            state,
            detail,
            pods,
            injections: fleet::injections(plan),
            coverage: Coverage::of(plan, evidence),
            repair: Candidate::new(workload, plan, state),
            sample,
        }
    }

    /// Names the workload and the intent of its restart, as a policy's `status.restarted` stores them.
    pub fn restart_key(&self) -> String {
        format!("{} {}", self.id, self.repair.intent)
    }
}
