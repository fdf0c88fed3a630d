//! Why a workload must not be restarted.

use std::sync::Arc;

use serde_json::Value;

use super::argo;
use super::change::Change;
use super::workload::{desired_pods, is_rolled_out};
use crate::fleet::{Evidence, WorkloadId};
use crate::pod::facts::KNATIVE;
use crate::pod::{Owner, Plan};
use crate::rollback::Hold;

/// How a workload was picked for a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Without being named: by a `repair` that names no workload, or by a policy.
    InBulk,
    /// By a user who named it, perhaps among others.
    ByName,
}

/// A reason not to restart a workload.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    /// It is a bare pod, or another controller makes its pods itself.
    #[error(
        "only a Deployment, StatefulSet or DaemonSet can be restarted, or an Argo Rollout; \
         replace its pods in the way that their owner provides"
    )]
    UnsupportedKind,
    /// Its pods run to their end, and deleting one would count as a failure.
    #[error("a Job cannot be restarted; let it finish, and the next one gets the change")]
    Job,
    /// Knative would undo a change to the Deployment of a revision.
    #[error("Knative never restarts a revision; make a new one, as with `kn service update`, or delete its pods")]
    Knative,
    /// It is a Rollout that is known only by its ReplicaSet.
    #[error("the Rollout or its workloadRef cannot be read; use `kubectl argo rollouts restart`")]
    UnreadRollout,
    /// It is a Rollout with two revisions, and new pods could spoil the comparison between them.
    #[error("it is in an update; promote it, or go back to its stable revision")]
    InUpdate,
    /// Its controller would not act on the restart.
    #[error("it is paused")]
    Paused,
    /// Its controller replaces only the pods that someone deletes.
    #[error("its strategy is OnDelete")]
    OnDelete,
    /// Its controller would replace only some of the pods.
    #[error("its rollout is partitioned")]
    Partitioned,
    /// It will have no new pods.
    #[error("it is being deleted")]
    Terminating,
    /// A change that it would get has failed, as this says.
    #[error("the change is stopped, because {0}; mend its config or image, or see `binnacle retry`")]
    Stopped(String),
    /// Its controller stops all the old pods before it starts a new one.
    #[error("its strategy is Recreate, which means downtime; name it to restart it")]
    Recreate,
    /// It is a Rollout with one replica, whose controller evicts that pod before it makes the next.
    #[error("Argo would evict its only pod, which means downtime; name it to restart it")]
    OnlyPod,
    /// It still has the mark of a restart for the same plan.
    #[error("an earlier restart did not cure it; name it to try again")]
    Uncured,
    /// The Instrumentation or collector that its pods came from was deleted, and `"true"` finds another.
    #[error("{gone} is gone, and a restart would put it on {fallback}; name it to restart it")]
    ResourceGone { gone: String, fallback: String },
    /// It could not show whether a change is sound, and a restart might take its last pods.
    #[error("it is not ready, or is in a rollout; name it to restart it")]
    Unready,
}

impl Blocker {
    /// Whether it keeps a workload that was picked in this way from being restarted.
    pub fn applies_to(&self, selection: Selection) -> bool {
        let is_lifted_by_name =
            matches!(self, Self::Recreate | Self::OnlyPod | Self::Uncured | Self::ResourceGone { .. } | Self::Unready);
        selection == Selection::InBulk || !is_lifted_by_name
    }

    /// Why a workload of this kind is not restarted, if it is known only by its pods or their direct owner.
    pub(super) fn of_kind(id: &WorkloadId) -> Self {
        match id.kind.as_str() {
            _ if id.runs_jobs() => Self::Job,
            "Rollout" => Self::UnreadRollout,
            _ => Self::UnsupportedKind,
        }
    }

    /// Why a workload's controller would not replace its pods, if it would not.
    pub(super) fn of_controller(workload: &Value) -> Option<Self> {
        let update_strategy = &workload["spec"]["updateStrategy"];
        let partition = update_strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
        if workload["spec"]["paused"] == true {
            Some(Self::Paused)
        } else if argo::is_rollout(workload) && argo::is_in_update(workload) {
            Some(Self::InUpdate)
        } else if Owner::above("Deployment", &workload["metadata"]).is_some_and(|owner| owner.is(KNATIVE, "Revision")) {
            Some(Self::Knative)
        } else if update_strategy["type"] == "OnDelete" {
            Some(Self::OnDelete)
        } else if partition > 0 {
            Some(Self::Partitioned)
        } else if !workload["metadata"]["deletionTimestamp"].is_null() {
            Some(Self::Terminating)
        } else {
            None
        }
    }

    /// Why a restart would take a workload down, if it would. A Rollout that is down already has nothing to lose.
    pub(super) fn of_downtime(workload: &Value) -> Option<Self> {
        if workload["spec"]["strategy"]["type"] == "Recreate" {
            Some(Self::Recreate)
        } else if argo::is_rollout(workload) && desired_pods(workload) == 1 && is_rolled_out(workload) {
            Some(Self::OnlyPod)
        } else {
            None
        }
    }

    /// The blocker of changes that a hold is about, whichever workload it names.
    pub(super) fn of_holds(changes: &[Change], plan: &Plan, holds: &[Hold]) -> Option<Self> {
        let stops = |hold: &&Hold| changes.iter().any(|change| change.is_subject_of(hold, plan));
        let hold = holds.iter().filter(|hold| hold.spec.is_in_force()).find(stops)?;
        let place = hold.workload().map_or("several workloads".into(), |workload| workload.to_string());
        Some(Self::Stopped(format!("{} failed in {place} ({})", hold.spec.injection, hold.spec.cause.name())))
    }

    /// The blocker of changes that come only from the deletion of a resource.
    ///
    /// `"true"` means the only resource in the namespace. So if it finds another than the one there that a pod came
    /// from, that one is gone. A resource of another namespace can be left only by an edit, which is meant.
    pub(super) fn of_deletion(
        namespace: &str,
        changes: &[Change],
        plan: &Plan,
        pods: &[Arc<Evidence>],
    ) -> Option<Self> {
        let decisions = changes.iter().flat_map(|change| change.decisions(plan));
        decisions.filter(|decision| decision.requested_by.value.eq_ignore_ascii_case("true")).find_map(|decision| {
            let fallback = decision.resource.as_deref()?;
            let (_, gone) = pods.iter().flat_map(|pod| pod.resources()).find(|(injection, resource)| {
                let is_local = resource.split_once('/').is_some_and(|(its, _)| its == namespace);
                *injection == decision.injection && is_local && *resource != fallback
            })?;
            Some(Self::ResourceGone { gone: gone.into(), fallback: fallback.into() })
        })
    }
}
