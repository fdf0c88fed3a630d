//! The workload of a pod, and what happens if the pod is deleted. Both are told from the pod alone.

use super::input::{Owner, Pod};
use crate::RolloutKind;
use crate::fleet::WorkloadId;

/// The longest name of a ReplicaSet. One of this length may hold only a part of its Deployment's name.
const MAX_NAME_LENGTH: usize = 253;
/// How long after its scheduled time a CronJob's Job may still make pods, in minutes.
const MAX_JOB_MINUTES: i64 = 30 * 24 * 60;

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
        match owner(pod).filter(|owner| owner.controller) {
            Some(owner) if is_job(owner) => Self::Job,
            // Tools name a ConfigMap or a Pod as controller, only to have the pod deleted along with it.
            Some(owner) if owner.api_version == "v1" && owner.kind != "ReplicationController" => Self::None,
            Some(_) if !pod.runs_to_completion() => Self::Replicas,
            _ => Self::None,
        }
    }
}

/// The pod's Deployment or CronJob, or else its direct owner, or else the pod itself.
pub fn workload(pod: &Pod<'_>) -> WorkloadId {
    let id = |kind: &str, name: &str| WorkloadId {
        namespace: pod.metadata.namespace.clone(),
        kind: kind.into(),
        name: name.into(),
    };
    let Some(owner) = owner(pod) else { return id("Pod", &pod.metadata.name) };
    if let Some(name) = deployment(pod, owner) {
        return id("Deployment", name);
    }
    if let Some(name) = cron_job(pod, owner) {
        return id("CronJob", name);
    }
    // Other projects have kinds of these names too.
    if owner.api_version != "apps/v1" && RolloutKind::named(&owner.kind).is_some() {
        let group = owner.api_version.split('/').next().unwrap_or_default();
        return id(&format!("{}.{group}", owner.kind), &owner.name);
    }
    id(&owner.kind, &owner.name)
}

/// A Node owns the mirror of each static pod, and is no workload.
fn owner<'p>(pod: &'p Pod<'_>) -> Option<&'p Owner> {
    pod.metadata.owner_references.first().filter(|owner| owner.kind != "Node")
}

fn is_job(owner: &Owner) -> bool {
    owner.kind == "Job" && owner.api_version == "batch/v1"
}

/// A Deployment names each ReplicaSet after itself and the hash of the template.
fn deployment<'o>(pod: &Pod<'_>, owner: &'o Owner) -> Option<&'o str> {
    if owner.kind != "ReplicaSet" || owner.name.len() >= MAX_NAME_LENGTH {
        return None;
    }
    owner.name.strip_suffix(pod.metadata.labels.pod_template_hash.as_deref()?)?.strip_suffix('-')
}

/// A CronJob names each Job after itself and the scheduled time, in minutes since 1970.
fn cron_job<'o>(pod: &Pod<'_>, owner: &'o Owner) -> Option<&'o str> {
    let (name, scheduled) = owner.name.rsplit_once('-').filter(|_| is_job(owner))?;
    let minutes_late = pod.created().as_second() / 60 - i64::from(scheduled.parse::<u32>().ok()?);
    // The controller's clock may be a little ahead of the API server's.
    (-1..=MAX_JOB_MINUTES).contains(&minutes_late).then_some(name)
}
