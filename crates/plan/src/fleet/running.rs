//! What a survey keeps of the pods of one workload. It does not grow with their number.

use std::sync::Arc;

use binnacle_api::Injection;
use binnacle_api::hold::Cause;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::evidence::Evidence;
use super::telemetry::Readings;
use super::verdicts::Verdicts;
use crate::health::{Failure, PodHealth};
use crate::rollback::Hold;

/// The pods of one workload that are neither finished nor terminating.
#[derive(Debug, Default)]
pub struct Running {
    /// How many there are.
    pub count: usize,
    /// Each distinct evidence once. It is shared between workloads, since most have the same.
    pub evidence: Vec<Arc<Evidence>>,
    /// What the preload library has said in them.
    pub verdicts: Verdicts,
    /// What their nodes say of their telemetry.
    pub telemetry: Readings,
    /// A failure that a hold has found to happen without its injection too.
    pub(super) own_fault: Option<OwnFault>,
    /// For each distinct evidence, the pod whose failure is the plainest.
    suspects: Vec<Suspect>,
    /// The time to get ready that the slowest of them earns the others.
    patience: SignedDuration,
}

/// How an application fails, with or without an injection.
#[derive(Debug)]
pub(super) struct OwnFault {
    /// The injection that was cleared.
    pub injection: Injection,
    pub failure: Failure,
}

/// A pod that fails, unless it is only as slow to start as its siblings, not all of which may have been seen.
#[derive(Debug)]
struct Suspect {
    evidence: Arc<Evidence>,
    health: PodHealth,
    failure: Failure,
    seen: Timestamp,
}

/// A pod that fails, perhaps because of an injection. It is part of the output of `status -o json`.
#[derive(Clone, Debug, Serialize)]
pub struct FailingPod {
    /// The pod's name.
    pub pod: String,
    /// The container that fails. It is empty if the pod fails as a whole.
    pub container: String,
    /// The kind of failure.
    pub cause: Cause,
    /// The image that fails, or else that of the first suspect.
    pub image: String,
    /// What was seen, for a person to read.
    pub message: String,
    /// The injections that may be the cause.
    pub suspects: Vec<Injection>,
    /// What the user can do about it.
    pub remedy: &'static str,
    #[serde(skip)]
    pub(super) evidence: Arc<Evidence>,
}

impl Running {
    /// Adds a pod as it is at the time `now`. `holds` are the cluster's, of which the cleared ones excuse failures.
    pub fn add(&mut self, evidence: Arc<Evidence>, health: PodHealth, holds: &[Hold], now: Timestamp) {
        self.count += 1;
        self.patience = self.patience.max(health.patience());
        if !self.evidence.contains(&evidence) {
            self.evidence.push(evidence.clone());
        }
        let Some(failure) = health.failure(now) else { return };
        if failure.suspects.is_empty() || is_cleared(&health, &failure, holds) {
            if self.own_fault.is_none() {
                self.own_fault =
                    cleared_injection(&health, &failure, holds).map(|injection| OwnFault { injection, failure });
            }
            return;
        }
        let suspect = Suspect { evidence, health, failure, seen: now };
        match self.suspects.iter_mut().find(|known| known.evidence == suspect.evidence) {
            Some(known) if suspect.is_plainer_than(known) => *known = suspect,
            Some(_) => {}
            None => self.suspects.push(suspect),
        }
    }

    /// The pods that fail, one for each distinct evidence.
    pub fn failures(&self) -> Vec<FailingPod> {
        let has_had_time = |each: &&Suspect| each.health.failure_with_patience(self.patience, each.seen).is_some();
        self.suspects.iter().filter(has_had_time).map(FailingPod::of).collect()
    }
}

/// Whether holds have found that the workload fails without each of the suspects too.
fn is_cleared(pod: &PodHealth, failure: &Failure, holds: &[Hold]) -> bool {
    let called_for = Hold::of_failure(pod.workload(), pod, failure);
    let has_been_cleared = |new: &Hold| holds.iter().any(|hold| hold.name == new.name && !hold.spec.is_in_force());
    called_for.len() == failure.suspects.len() && called_for.iter().all(has_been_cleared)
}

/// The injection of a pod that a hold has cleared of a failure of the same sort.
fn cleared_injection(pod: &PodHealth, failure: &Failure, holds: &[Hold]) -> Option<Injection> {
    let excuses = |hold: &&Hold| {
        !hold.spec.is_in_force()
            && hold.spec.cause.is_in_added_container() == failure.cause.is_in_added_container()
            && hold.workload().as_ref() == Some(pod.workload())
            && pod.records().iter().any(|record| hold.is_for_application(record))
    };
    holds.iter().find(excuses).map(|hold| hold.spec.injection)
}

impl Suspect {
    /// A pod that is not ready may only be slow, and the less so the longer it has waited.
    fn is_plainer_than(&self, other: &Self) -> bool {
        let doubt = |failure: &Failure| (failure.cause == Cause::NeverReady, failure.at);
        doubt(&self.failure) < doubt(&other.failure)
    }
}

impl FailingPod {
    fn of(suspect: &Suspect) -> Self {
        let Failure { container, cause, image, preload_image, message, suspects, .. } = suspect.failure.clone();
        let remedy = suspects.first().map_or("", |first| cause.advice(*first, preload_image.is_some()));
        let pod = suspect.health.name().unwrap_or_default().into();
        Self { pod, container, cause, image, message, suspects, remedy, evidence: suspect.evidence.clone() }
    }
}
