//! The workload of a pod, and what happens if the pod is deleted. Both are told from the pod alone.

use super::input::{self, Pod};
use crate::fleet::WorkloadId;
use crate::pod::Owner;
use crate::pod::facts::{Clues, direct_owner};

/// What makes another pod in place of one that is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    /// A controller that keeps a number of pods running.
    Replicas,
    /// A Job, which counts the deleted pod as a failure.
    Job,
    /// Nothing that is known to: the pod is bare, or it is one step of a workflow.
    None,
}

impl Controller {
    pub(super) fn of(pod: &Pod<'_>) -> Self {
        match pod.metadata.owner_references.first().filter(|owner| owner.controller) {
            Some(owner) if owner.kind == "Job" && owner.api_version == "batch/v1" => Self::Job,
            // Tools name a ConfigMap or a Pod as controller, only to have the pod deleted along with it.
            Some(owner) if owner.api_version == "v1" && owner.kind != "ReplicationController" => Self::None,
            Some(_) if !pod.runs_to_completion() => Self::Replicas,
            _ => Self::None,
        }
    }
}

/// The owner whose template the pod comes from, such as its Deployment, or else the pod itself.
pub fn workload(pod: &Pod<'_>) -> WorkloadId {
    let input::Metadata { namespace, name, labels, owner_references, .. } = &pod.metadata;
    let references = owner_references.iter().map(|each| Owner::named(&each.api_version, &each.kind, &each.name));
    let references = Vec::from_iter(references);
    let clues = Clues {
        deployment_hash: labels.pod_template_hash.as_deref(),
        rollout_hash: labels.rollouts_pod_template_hash.as_deref(),
        scaled_job: labels.scaled_job.as_deref(),
        created: Some(pod.created()),
        ..Clues::default()
    };
    match direct_owner(&references) {
        Some(direct) => WorkloadId::of_owner(namespace, clues.guess_above(direct).as_ref().unwrap_or(direct)),
        None => WorkloadId { namespace: namespace.as_str().into(), kind: "Pod".into(), name: name.as_str().into() },
    }
}
