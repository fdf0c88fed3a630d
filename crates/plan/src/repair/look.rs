//! One reading of a workload that is being repaired.

use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::argo;
use super::candidate::{Candidate, Findings};
use super::change::Change;
use super::workload::{desired_pods, is_rolled_out};
use crate::fleet::{Assessment, Evidence, PreloadedPod, assess};
use crate::health::{Failure, PodHealth};
use crate::pod::{Owner, Plan, PodJson, UnreadablePod};
use crate::rollback::Hold;

/// A workload, with all that decides how its repair goes on.
#[derive(Debug, Default)]
pub struct Look {
    pub workload: Value,
    /// Its pods that are neither finished nor terminating. They must be read after the workload.
    pub pods: Vec<Pod>,
    /// The plan for its template.
    pub plan: Plan,
    /// All the holds of the cluster.
    pub holds: Vec<Hold>,
    /// Whether the operator replaces the failing pods that a hold covers.
    pub has_rollback: bool,
}

/// What a repair reads of a pod.
#[derive(Clone, Debug)]
pub struct Pod {
    pub identity: Identity,
    pub(super) owner: Option<Owner>,
    pub(super) health: PodHealth,
    pub(super) evidence: Arc<Evidence>,
    /// The time of the restart that its template had.
    pub(super) restarted_at: String,
    /// What it shows of the preload library, if it has that.
    pub(super) preloaded: Option<Arc<PreloadedPod>>,
}

/// What tells one version of a pod from any other.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub name: String,
    pub uid: String,
    pub resource_version: String,
}

impl Pod {
    /// Reads a pod. `text` is what `pod` was read from.
    pub fn read(pod: &PodJson<'_>, text: &str) -> Result<Self, UnreadablePod> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Identity,
        }
        let evidence = Evidence::of(pod)?;
        let preloaded = PreloadedPod::of(text, &evidence).map(Arc::new);
        Ok(Self {
            identity: serde_json::from_str::<Object>(text).map(|object| object.metadata).unwrap_or_default(),
            owner: pod.metadata.owner_references.first().cloned(),
            health: PodHealth::read(text),
            evidence: evidence.into(),
            restarted_at: pod.metadata.annotations.get(keys::RESTARTED_AT).unwrap_or_default().into(),
            preloaded,
        })
    }

    /// Whether it forecasts that an agent will not load.
    pub(super) fn will_stand_down(&self) -> bool {
        self.preloaded.as_ref().is_some_and(|pod| pod.is_forecast_to_stand_down())
    }

    /// Whether admission gave it a change.
    pub(super) fn got(&self, change: &Change) -> bool {
        self.was_withheld(change) == Some(false)
    }

    /// Whether admission withheld a change from it or gave it. `None` if it did neither.
    pub(super) fn was_withheld(&self, change: &Change) -> Option<bool> {
        let mut records = self.health.records().iter();
        let record =
            records.find(|each| each.source.injection == change.injection && each.source.digest == change.digest);
        record.map(|record| record.is_withheld)
    }
}

impl Look {
    /// How the pods compare with the plan.
    pub(super) fn assessment(&self) -> Assessment {
        assess(&self.plan, self.pods.iter().map(|pod| &*pod.evidence))
    }

    /// What a survey would make of the workload at this time.
    pub(super) fn candidate(&self, now: Timestamp) -> Candidate {
        let evidence: Vec<_> = self.pods.iter().map(|pod| pod.evidence.clone()).collect();
        let failures = self.pods.iter().filter_map(|pod| self.failure_of(pod, now));
        let findings = Findings {
            state: self.assessment().state,
            plan: &self.plan,
            evidence: &evidence,
            failure: failures.filter(|failure| !failure.suspects.is_empty()).map(|failure| failure.cause).min(),
            holds: &self.holds,
        };
        Candidate::new(Some(&self.workload), findings)
    }

    /// How one of the pods fails at this time, if it does.
    pub(super) fn failure_of(&self, pod: &Pod, now: Timestamp) -> Option<Failure> {
        pod.health.failure_beside(self.pods.iter().map(|sibling| &sibling.health), now)
    }

    /// The pod whose verdicts stand for the workload's, if any has the preload library.
    pub(super) fn pod_to_read(&self) -> Option<Arc<PreloadedPod>> {
        let mut best = None;
        for pod in self.pods.iter().filter_map(|pod| pod.preloaded.clone()) {
            if pod.has_better_log_than(best.as_deref()) {
                best = Some(pod);
            }
        }
        best
    }

    /// Whether the rollout is over, and every pod serves.
    pub(super) fn is_up(&self) -> bool {
        // A Rollout's status says that it has restarted as soon as its last old pod is told to go.
        let lacks_new_pods = argo::is_rollout(&self.workload)
            && ((self.pods.len() as u64) < desired_pods(&self.workload)
                || !self.pods.iter().all(|pod| self.is_from_restart(pod)));
        is_rolled_out(&self.workload) && !lacks_new_pods && self.pods.iter().all(|pod| pod.health.serves())
    }

    /// Whether a pod was made after the workload's last restart.
    pub(super) fn is_from_restart(&self, pod: &Pod) -> bool {
        if argo::is_rollout(&self.workload) {
            return argo::restart_at(&self.workload).is_none_or(|asked| pod.health.created() >= asked);
        }
        pod.restarted_at == self.workload["spec"]["template"]["metadata"]["annotations"][keys::RESTARTED_AT].text()
    }
}
