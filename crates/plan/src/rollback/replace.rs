//! Which pods may be deleted.

use binnacle_api::json::Lenient;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::hold::Hold;
use crate::health::{Controller, PROVING_TIME, Phase, PodHealth};

/// The time that every replica is given to see a hold. A replica whose watch is broken asks the API server instead.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(3);
/// A Job's `backoffLimit` if it states none.
const DEFAULT_BACKOFF_LIMIT: u64 = 6;

/// Whether a pod of a hold's workload is to be deleted now. One that serves never is.
pub fn may_replace(hold: &Hold, pod: &PodHealth, now: Timestamp) -> bool {
    let is_idle = match pod.controller() {
        Controller::Job => pod.phase() == Phase::Waiting,
        Controller::Replicas | Controller::None => matches!(pod.phase(), Phase::Waiting | Phase::Running),
    };
    // A pod that came after the hold, and has the injection, shows that admission did not obey. The next may have it too,
    // so each such pod is left for twice as long as it came late. That ends after a few, and needs no counter.
    let has_waited = now.duration_since(pod.created()) >= lateness(hold, pod) * 2;
    is_idle && has_waited && now.duration_since(hold.created) >= SETTLING_TIME && awaits_replacement(hold, pod, now)
}

/// Whether a pod fails with a hold's injection, and is one that a controller would replace.
pub(super) fn awaits_replacement(hold: &Hold, pod: &PodHealth, now: Timestamp) -> bool {
    hold.spec.is_in_force()
        && pod.controller() != Controller::None
        && matches!(pod.phase(), Phase::Waiting | Phase::Running | Phase::Serving)
        && lateness(hold, pod) < PROVING_TIME
        && fails_with(hold, pod, now)
}

/// Whether a pod has a hold's injection, and fails in a way that this may cause.
pub(super) fn fails_with(hold: &Hold, pod: &PodHealth, now: Timestamp) -> bool {
    // What an injection adds may be what a node has no room for. That makes no hold, but a repair that times out does.
    pod.records().iter().any(|record| hold.is_about(record))
        && pod
            .failure(now)
            .is_some_and(|failure| failure.suspects.contains(&hold.spec.injection) || failure.is_unschedulable())
}

/// How long after a hold a pod came. It is negative for one that came before.
fn lateness(hold: &Hold, pod: &PodHealth) -> SignedDuration {
    pod.created().duration_since(hold.created)
}

/// Whether a Job would go on after so many of its pods were deleted, each of which it counts as a failure.
pub fn job_can_spare(job: &Value, pods: usize) -> bool {
    let (spec, status) = (&job["spec"], &job["status"]);
    // These rules may fail the Job, or one of its indexes, at once.
    if !spec["podFailurePolicy"].is_null() || !spec["backoffLimitPerIndex"].is_null() {
        return false;
    }
    let counted = ["failed", "terminating"].map(|key| status[key].as_u64().unwrap_or(0));
    let uncounted = (status["uncountedTerminatedPods"]["failed"].items().len() + pods) as u64;
    let failures = counted.into_iter().fold(uncounted, u64::saturating_add);
    failures <= spec["backoffLimit"].as_u64().unwrap_or(DEFAULT_BACKOFF_LIMIT)
}
