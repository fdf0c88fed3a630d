//! Whether an injection was to blame, as the pods that came without it show.

use binnacle_api::hold::{Blame, Cause};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::hold::Hold;
use super::view::{Case, View};
use crate::health::{Controller, Failure, PROVING_TIME, PodHealth};

/// How long a pod must serve without the injection to confirm that the injection made the application fail.
const CONFIRMING_TIME: SignedDuration = SignedDuration::from_secs(30);

/// The blame that a hold should have.
pub fn judge(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> Blame {
    let is_open = match hold.spec.blame {
        Blame::Suspected => true,
        // An application may take minutes to crash. But what happens after days says nothing of the injection.
        Blame::Confirmed => view.age(hold) < PROVING_TIME * 2,
        Blame::Cleared => false,
    };
    if !is_open {
        return hold.spec.blame;
    }
    let (cause, slowest) = (hold.spec.cause, case.slowest());
    let mut fails_alike = false;
    for pod in case.witnesses(hold) {
        match pod.failure_beside(slowest, view.now) {
            Some(failure) if is_alike(cause, &failure, view.now) => {
                fails_alike |= !has_other_suspect(case, pod, &failure);
            }
            // The pod got past the point at which the added container stopped it, whatever becomes of it later.
            _ if cause.is_in_added_container() && pod.has_started() => return Blame::Confirmed,
            None if runs_well(pod, view.now) => return Blame::Confirmed,
            Some(_) | None => {}
        }
    }
    if fails_alike { Blame::Cleared } else { hold.spec.blame }
}

fn runs_well(pod: &PodHealth, now: Timestamp) -> bool {
    // A pod that has restarted may be between two crashes, and a Job's may yet fail at its end.
    let is_steady = pod.restarts() == 0 && pod.controller() != Controller::Job;
    pod.is_proven(now) || (is_steady && pod.has_served_for(CONFIRMING_TIME, now))
}

/// Whether a failure without the injection explains the one that was seen with it.
fn is_alike(held_for: Cause, failure: &Failure, now: Timestamp) -> bool {
    match held_for {
        _ if failure.is_unschedulable() => false,
        // The application's image cannot be pulled either, so a registry or the network is down.
        Cause::ImagePull => failure.cause == Cause::ImagePull,
        Cause::AddedContainerFailed => false,
        Cause::NeverReady => true,
        // A pod that only starts slowly does not excuse an agent that crashed it.
        Cause::Crash | Cause::OutOfMemory => {
            matches!(failure.cause, Cause::Crash | Cause::OutOfMemory) || now.duration_since(failure.at) >= PROVING_TIME
        }
    }
}

/// Whether another injection of the pod may be the cause, and has not been cleared.
fn has_other_suspect(case: &Case<'_>, pod: &PodHealth, failure: &Failure) -> bool {
    let is_cleared = |other: &Hold| case.holds.iter().any(|hold| hold.name == other.name && !hold.spec.is_in_force());
    !Hold::of_failure(pod.workload(), pod, failure).iter().all(is_cleared)
}
