//! The wait for a service to come back, once a change has failed in it.

use std::time::Duration;

use binnacle_api::hold;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::change::Change;
use super::look::{Look, Pod};
use super::outcome::{Blame, Failure, Service};
use super::workload::desired_pods;
use crate::fleet::WorkloadId;

/// How long the operator's rollback gets to replace the failing pods, and to check the blame.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a pod that has restarted must serve to count as serving. With no probe, it is ready between crashes.
const STEADY_TIME: SignedDuration = SignedDuration::from_secs(30);
/// The most pods that a remedy names.
const MAX_NAMED_PODS: usize = 20;

/// A failure for which a hold was asked for or found.
pub struct Recovery {
    /// What was seen.
    pub seen: String,
    /// Why the hold could not be created, if it could not.
    pub hold_error: Option<String>,
    since: Timestamp,
}

impl Recovery {
    /// Begins the wait.
    pub fn new(seen: String, now: Timestamp) -> Self {
        Self { seen, hold_error: None, since: now }
    }

    /// What has become of the failure, or `None` while that is still worth waiting for.
    pub fn result(&self, id: &WorkloadId, changes: &[Change], look: &Look, now: Timestamp) -> Option<Failure> {
        let blames: Vec<hold::Blame> = holds_on(id, changes, look).map(|hold| hold.blame).collect();
        let is_held = blames.iter().any(|blame| *blame != hold::Blame::Cleared);
        let runs_without = look.pods.iter().any(|pod| changes.iter().any(|it| pod.was_withheld(it) == Some(true)));
        let blame = if !is_held && !blames.is_empty() {
            Blame::Cleared
        } else if is_held || runs_without {
            Blame::Withheld { retry: format!("binnacle retry -n {} {}", id.namespace, id.kubectl_name()) }
        } else {
            Blame::NotWithheld(self.hold_error.clone().unwrap_or("its hold has been deleted".into()))
        };

        let mut service = service(look, now);
        // A worker with no probe is ready at once, so only the operator's check shows that it runs without the change.
        let is_settled = service.is_up && !(runs_without && blames.contains(&hold::Blame::Suspected));
        let is_in_time = elapsed(self.since, now) < RECOVERY_TIMEOUT;
        if look.has_rollback && blame != Blame::Cleared && !is_settled && is_in_time {
            return None;
        }
        if is_held && !look.has_rollback {
            service.remedy = deletion_command(id, changes, look, now);
        }
        Some(Failure { seen: self.seen.clone(), blame, service })
    }
}

/// The holds that keep one of the changes from a workload, or did until they were cleared.
pub fn holds_on<'a>(id: &'a WorkloadId, changes: &'a [Change], look: &'a Look) -> impl Iterator<Item = &'a hold::Spec> {
    let own = look.holds.iter().filter(|hold| {
        changes.iter().any(|change| change.is_subject_of(hold, &look.plan)) && hold.workload().as_ref() == Some(id)
    });
    // The plan knows whether the workload is exempt from a hold for all.
    let obeyed = changes.iter().flat_map(|change| change.decisions(&look.plan)).filter_map(|each| each.hold.as_ref());
    own.map(|hold| &hold.spec).chain(obeyed.map(|hold| &hold.spec).filter(|hold| hold.workload.is_none()))
}

/// How a workload is doing.
pub fn service(look: &Look, now: Timestamp) -> Service {
    let serving = look.pods.iter().filter(|pod| is_steady(pod, look, now)).count();
    Service {
        serving: serving as u64,
        desired: desired_pods(&look.workload),
        is_up: look.is_up() && serving == look.pods.len(),
        remedy: None,
    }
}

/// The time from one instant to another, or zero if a clock has gone back.
pub fn elapsed(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

fn is_steady(pod: &Pod, look: &Look, now: Timestamp) -> bool {
    let has_settled = pod.health.restarts() == 0 || pod.health.has_served_for(STEADY_TIME, now);
    pod.health.serves() && has_settled && look.failure_of(pod, now).is_none()
}

/// The command that deletes the pods which fail with one of the changes, if there are any.
fn deletion_command(id: &WorkloadId, changes: &[Change], look: &Look, now: Timestamp) -> Option<String> {
    let failing = look.pods.iter().filter(|pod| !is_steady(pod, look, now) && changes.iter().any(|it| pod.got(it)));
    let names: Vec<&str> = failing.take(MAX_NAMED_PODS).map(|pod| pod.identity.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("kubectl -n {} delete pod {}", id.namespace, names.join(" ")))
}
