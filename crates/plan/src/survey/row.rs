//! What a survey finds out about one workload.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::fleet::{self, Coverage, Diagnosis, FailingPod, Proof, Running, State, Verdicts, WorkloadId};
use crate::pod::Plan;
use crate::repair::{Candidate, Findings};
use crate::rollback::Hold;

/// One workload, as `status -o json` prints it. Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
#[serde(bound = "")]
pub struct Row<Sample> {
    #[serde(flatten)]
    pub id: WorkloadId,
    pub state: State,
    /// Why it is in that state. It is empty if nothing is wrong.
    pub detail: String,
    /// The stable code for why it is failing or withheld, or an agent stood down.
    pub cause: Option<String>,
    /// The image with which it is failing, or did before it was withheld.
    pub image: Option<String>,
    /// The number of its pods that are neither finished nor terminating.
    pub pods: usize,
    /// What a new pod would get.
    pub injections: BTreeSet<&'static str>,
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The names of the holds that concern it, in force or not.
    pub holds: BTreeSet<String>,
    /// Its pods that fail, perhaps because of an injection.
    pub failures: Vec<FailingPod>,
    /// What the preload library has said in its pods.
    pub verdicts: Verdicts,
    /// Whether its telemetry reaches its endpoint.
    #[serde(flatten)]
    pub telemetry: Proof,
    /// A row for each of its templates, if other objects hold them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Self>,
    /// The workload of which it is one part.
    #[serde(skip)]
    pub part_of: Option<Box<WorkloadId>>,
    #[serde(skip)]
    pub repair: Candidate,
    /// What the caller keeps of one of its pods. No rule reads it.
    #[serde(skip)]
    pub sample: Sample,
}

impl<Sample> Row<Sample> {
    /// Compares a workload's pods with its plan. `workload` is `None` for one that cannot be restarted.
    pub fn new(
        id: WorkloadId,
        workload: Option<&Value>,
        plan: &Plan,
        running: &Running,
        holds: &[Hold],
        sample: Sample,
    ) -> Self {
        let Diagnosis { state, detail, cause, image } = fleet::diagnose(plan, running);
        let failures = running.failures();
        let failure = failures.iter().map(|failing| failing.cause).min();
        let findings = Findings { state, plan, evidence: &running.evidence, failure, holds };
        Self {
            holds: fleet::hold_names(plan, &id, holds),
            repair: Candidate::new(workload, findings).with_advice_for(&id),
            id,
            state,
            detail,
            cause,
            image,
            pods: running.count,
            injections: fleet::injections(plan),
            coverage: Coverage::of(plan, running.evidence.iter().map(AsRef::as_ref)),
            failures,
            verdicts: running.verdicts.clone(),
            telemetry: running.telemetry.proof(),
            parts: Vec::new(),
            part_of: None,
            sample,
        }
    }

    /// Names the workload and the intent of its restart, as a policy's `status.restarted` stores them.
    pub fn restart_key(&self) -> String {
        format!("{} {}", self.id, self.repair.intent)
    }
}
