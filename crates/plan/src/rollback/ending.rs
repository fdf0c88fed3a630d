//! When the hold of one workload is deleted.

use binnacle_api::hold::{Blame, Cause};
use k8s_openapi::jiff::SignedDuration;

use super::action::Ending;
use super::hold::Hold;
use super::replace::{awaits_replacement, fails_with};
use super::room;
use super::view::{Case, View};
use crate::health::{Controller, PROVING_TIME, PodHealth, Record};

/// The age before which a hold outlasts its resource, so that deleting that and creating it again lifts nothing.
const ORPHAN_AGE: SignedDuration = SignedDuration::from_hours(1);
/// The age from which a hold whose workload has no pods is deleted, if it is cleared or room is short.
const IDLE_AGE: SignedDuration = SignedDuration::from_hours(24);
/// How long the pods must serve with an injection to lift a suspicion that was never put to the test.
const RECOVERY_TIME: SignedDuration = SignedDuration::from_hours(1);
/// The time in which a controller replaces the pods that were deleted for a new hold.
const REPLACING_TIME: SignedDuration = SignedDuration::from_mins(1);

/// Why a hold has ended, if it has.
pub fn ending(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> Option<Ending> {
    let pods = || case.pods.iter();
    if view.is_outdated(&hold.spec) {
        // A StatefulSet's pod stays stuck after its cause is mended, so the hold stays until that pod is replaced.
        return (!pods().any(|pod| awaits_replacement(hold, pod, view.now))).then_some(Ending::InjectionChanged);
    }
    let is_orphan = view.has_lost_resource(&hold.spec) && view.age(hold) >= ORPHAN_AGE;
    if is_orphan && !pods().any(|pod| fails_with(hold, pod, view.now)) {
        Some(Ending::ResourceGone)
    } else if has_workload_changed(view, case, hold) {
        Some(Ending::WorkloadChanged)
    } else if case.pods.is_empty() && view.age(hold) >= IDLE_AGE && room::is_short(view) {
        Some(Ending::Abandoned)
    } else {
        match hold.spec.blame {
            Blame::Suspected if has_recovered(view, case, hold) => Some(Ending::Recovered),
            Blame::Cleared if has_served_its_purpose(view, case, hold) => Some(Ending::NoLongerNeeded),
            Blame::Cleared if is_worth_another_trial(view, case, hold) => Some(Ending::WorthAnotherTrial),
            _ => None,
        }
    }
}

/// Whether the workload's pods show that it has moved on. Its template cannot, since a webhook may rewrite images.
fn has_workload_changed(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> bool {
    let spec = &hold.spec;
    let is_comparable = |record: &Record| record.source.injection == spec.injection && !record.application.is_empty();
    let is_unchanged = |record: &Record| {
        hold.is_for_application(record)
            && (record.source.resource == spec.resource || record.source.digest == spec.digest)
    };
    let has_unchanged_pod = case.pods_with(is_unchanged).any(|pod| !pod.has_ended());
    // In a rollout, only the old pods are left between the deletion of a failing pod and its replacement.
    if has_unchanged_pod || (spec.blame == Blame::Suspected && view.age(hold) < REPLACING_TIME) {
        return false;
    }
    let mut changed = case.pods_with(|record| is_comparable(record) && !is_unchanged(record));
    // After `rollout undo` there is no new pod, and the old ones run the other images.
    let mut with_other_images = case.pods_with(|record| is_comparable(record) && !hold.is_for_application(record));
    changed.any(|pod| pod.created() > hold.created)
        || (view.age(hold) >= PROVING_TIME && with_other_images.any(|pod| pod.serves()))
}

/// Whether the pods have long served with the injection. One that is Ready again at once is never replaced.
fn has_recovered(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> bool {
    let injected = Vec::from_iter(case.pods_with(|record| hold.is_about(record)).filter(|pod| !pod.has_ended()));
    view.age(hold) >= RECOVERY_TIME
        && case.witnesses(hold).next().is_none()
        && !injected.is_empty()
        && injected.iter().all(|pod| pod.has_served_for(RECOVERY_TIME, view.now))
}

/// Whether a cleared hold can go without the same trial beginning again.
fn has_served_its_purpose(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> bool {
    let pods = || case.pods_with(|record| hold.is_for_application(record));
    if pods().next().is_none() {
        return view.age(hold) >= IDLE_AGE;
    }
    // The registry is back, and an agent's image that still cannot be pulled is at fault after all.
    if hold.spec.cause == Cause::ImagePull && case.witnesses(hold).any(PodHealth::has_started) {
        return true;
    }
    // An application that is slow to get ready is so at every start.
    hold.spec.cause != Cause::NeverReady
        && pods().any(|pod| pod.created() >= hold.created && pod.is_proven(view.now))
        && case.witnesses(hold).all(|pod| pod.failure(view.now).is_none())
}

/// Whether a cleared hold keeps a pod down on the word of pods that are gone. Their own fault may have been mended.
///
/// A trial that is cleared leaves its pod in place, so only someone else's deletion of that pod leads to the next.
fn is_worth_another_trial(view: &View<'_>, case: &Case<'_>, hold: &Hold) -> bool {
    let is_new_failure = |pod: &&PodHealth| {
        pod.created() > hold.created
            && pod.controller() == Controller::Replicas
            && fails_with(hold, pod, view.now)
            && pod.failure(view.now).is_some_and(|failure| failure.is_early)
    };
    // A policy's repair would replace a slow starter's pod each time that it got ready, and so begin the next trial.
    hold.spec.cause != Cause::NeverReady
        && view.age(hold) >= PROVING_TIME
        && case.witnesses(hold).all(PodHealth::has_ended)
        && case.pods.iter().any(is_new_failure)
}
