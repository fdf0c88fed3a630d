//! Judges a restarted workload, look by look, until it has stayed up or has failed.

use std::collections::BTreeSet;
use std::time::Duration;

use binnacle_api::hold::Cause;
use binnacle_api::{NoteCode, Reason};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::argo;
use super::change::{Change, intent};
use super::look::{Look, Pod};
use super::mark::{Limits, Mark};
use super::outcome::{Blame, Failure, Outcome, Service};
use super::recovery::{Recovery, elapsed, holds_on, service};
use super::steps::Progress;
use super::workload::{desired_pods, is_observed};
use crate::RolloutKind;
use crate::fleet::{WorkloadId, assess};
use crate::health::{self, PROVING_TIME};
use crate::pod::Plan;
use crate::rollback::Hold;

/// How long a pod must have been unready for that to count against a change which is then taken from it.
const OPT_OUT_PATIENCE: Duration = Duration::from_secs(30);

/// What a look calls for.
#[derive(Debug)]
pub enum Step {
    /// Another look.
    Wait,
    /// The deletion of an old pod that keeps the rollout from starting.
    Replace(Box<Pod>),
    /// The end of the workload's trial, so that a rollout which goes on keeps no other workload waiting.
    EndTrial,
    /// These holds, and then the wait for the service.
    Hold(Vec<Hold>),
    /// The end of the restart.
    End(Outcome),
}

/// What is remembered between the looks at a restarted workload. Losing it only makes the wait longer.
pub struct Watch<'a> {
    id: &'a WorkloadId,
    intent: String,
    changes: Vec<Change>,
    limits: Limits,
    last_look: Option<Timestamp>,
    /// The time that has gone by while the workload was not up.
    waited: Duration,
    /// For how long it has been up without a break, if it is.
    soaked: Option<Duration>,
    /// Whether the restart was made by someone else, so that its pods may have been up for a while.
    is_resumed: bool,
    /// The names of the pods that were deleted to let the rollout go on.
    replaced: BTreeSet<String>,
    recovery: Option<Recovery>,
}

impl<'a> Watch<'a> {
    /// Begins to watch a restart with this intent.
    pub fn new(id: &'a WorkloadId, intent: String, changes: Vec<Change>, limits: Limits, is_resumed: bool) -> Self {
        let (waited, replaced) = (Duration::ZERO, BTreeSet::new());
        Self {
            id,
            intent,
            changes,
            limits,
            last_look: None,
            waited,
            soaked: None,
            is_resumed,
            replaced,
            recovery: None,
        }
    }

    /// What it is waiting for.
    pub fn progress(&self) -> Progress {
        match (&self.recovery, self.soaked) {
            (Some(recovery), _) => Progress::Recovering(recovery.seen.clone()),
            (None, Some(_)) => Progress::Soaking(self.limits.soak),
            (None, None) => Progress::RollingOut,
        }
    }

    /// Judges a look that was taken at `now`.
    pub fn judge(&mut self, look: &Look, now: Timestamp) -> Step {
        self.count_time(look, now);
        let superseded = || Step::End(Outcome::Superseded(service(look, now)));
        if self.changes.iter().any(|change| change.is_replaced_in(&look.plan)) {
            return superseded();
        }
        if self.recovery.is_none() {
            let hold = holds_on(self.id, &self.changes, look).find(|hold| hold.is_in_force());
            self.recovery = hold.map(|hold| Recovery::new(hold.message.clone(), now));
        }
        if let Some(recovery) = &self.recovery {
            let failure = recovery.result(self.id, &self.changes, look, now);
            return failure.map_or(Step::Wait, |failure| Step::End(Outcome::Failed(failure)));
        }
        // A failure counts before a change of plan, so that opting the workload out cannot hide it.
        if let Some(step) = self.judge_failures(look, now) {
            return step;
        }
        if is_conclusive(&look.plan) && intent(&look.plan) != self.intent {
            let overdue = self.judge_overdue(look, OPT_OUT_PATIENCE, now);
            return overdue.unwrap_or_else(|| Step::End(Outcome::Superseded(service(look, now))));
        }
        match self.soaked {
            Some(soaked) => self.judge_soak(look, soaked, now),
            None => self.judge_rollout(look, now),
        }
    }

    /// Takes note that a look has failed, and gives the outcome once the time has run out.
    pub fn miss(&mut self, error: &str, now: Timestamp) -> Option<Outcome> {
        self.waited += self.last_look.replace(now).map_or(Duration::ZERO, |last| elapsed(last, now));
        let timeout = self.limits.timeout;
        (self.waited >= timeout)
            .then(|| Outcome::Error(format!("restarted, but not seen to be up in {timeout:?}: {error}")))
    }

    /// Takes note that a hold could not be created.
    pub fn fail_to_hold(&mut self, error: String) {
        if let Some(recovery) = &mut self.recovery {
            recovery.hold_error = Some(error);
        }
    }

    /// Takes note that a pod is still there, so that its deletion is tried again.
    pub fn fail_to_replace(&mut self, pod: &Pod) {
        self.replaced.remove(&pod.identity.name);
    }

    /// The soak goes by our own clock, since a cluster's may differ. Only a resumed one has to trust the pods' times.
    fn count_time(&mut self, look: &Look, now: Timestamp) {
        let step = self.last_look.replace(now).map(|last| elapsed(last, now));
        if self.soaked.is_none() {
            self.waited += step.unwrap_or_default();
        }
        self.soaked = match (self.soaked, step) {
            _ if !look.is_up() => None,
            (Some(soaked), Some(step)) => Some(soaked + step),
            (_, None) if self.is_resumed => {
                Some(look.pods.iter().map(|pod| uptime(pod, now)).min().unwrap_or_default())
            }
            _ => Some(Duration::ZERO),
        };
    }

    fn new_pods<'l>(&self, look: &'l Look) -> impl Iterator<Item = &'l Pod> {
        // A StatefulSet may make a deleted pod again from its old template.
        look.pods.iter().filter(|pod| look.is_from_restart(pod) || self.replaced.contains(&pod.identity.name))
    }

    fn judge_failures(&mut self, look: &Look, now: Timestamp) -> Option<Step> {
        let failing = self.new_pods(look).filter_map(|pod| Some((pod, look.failure_of(pod, now)?)));
        if let Some((pod, failure)) = failing.min_by_key(|(_, failure)| failure.suspects.is_empty()) {
            let mut holds = self.holds_for(pod, &failure);
            // A sidecar adds to a pod's requests, and an agent's init container can raise them. Either can keep the pod
            // from the very room that its forerunner left.
            if failure.is_unschedulable() && failure.message.contains("Insufficient") && service(look, now).is_down() {
                holds = self.holds_on_changes(pod, failure.cause, &failure.message);
            }
            return Some(self.fail(failure.message, holds, look, now));
        }
        // A mark may be found days later. By then, a restart that the pod has long outlived says nothing.
        let long_ago = self.limits.timeout.saturating_add(self.limits.soak).max(PROVING_TIME.unsigned_abs());
        let pod = self.new_pods(look).find(|pod| pod.health.restarts() > 0 && uptime(pod, now) < long_ago)?;
        let seen = format!("a container of pod {} has restarted", pod.identity.name);
        let holds = self.holds_on_changes(pod, Cause::Crash, &seen);
        Some(self.fail(seen, holds, look, now))
    }

    /// Blames the change for a pod that is unready at this age, if the pod's status gives any ground for that.
    fn judge_overdue(&mut self, look: &Look, age: Duration, now: Timestamp) -> Option<Step> {
        let is_overdue = |pod: &&Pod| !pod.health.serves() && elapsed(pod.health.created(), now) >= age;
        let accuse = |pod: &Pod| {
            let seen = format!("pod {} did not get ready", pod.identity.name);
            match coming_failure(pod, now) {
                Some(failure) => Some((self.holds_for(pod, &failure), failure.message)),
                None if pod.health.phase() == health::Phase::Running => {
                    Some((self.holds_on_changes(pod, Cause::NeverReady, &seen), seen))
                }
                None => None,
            }
        };
        let (holds, seen) =
            self.new_pods(look).filter(is_overdue).filter_map(accuse).find(|(holds, _)| !holds.is_empty())?;
        Some(self.fail(seen, holds, look, now))
    }

    fn judge_rollout(&mut self, look: &Look, now: Timestamp) -> Step {
        let timeout = self.limits.timeout;
        if self.waited >= timeout {
            // The newest pod of a slow rollout is unready too, and has had no chance yet.
            let seen = format!("its rollout has not finished in {timeout:?}");
            return self
                .judge_overdue(look, timeout / 2, now)
                .unwrap_or_else(|| self.fail(seen, Vec::new(), look, now));
        }
        if let Some(pod) = self.pod_in_the_way(look, now) {
            self.replaced.insert(pod.identity.name.clone());
            return Step::Replace(pod.clone().into());
        }
        let is_on_trial = Mark::of(&look.workload).is_some_and(|mark| !mark.trial.is_empty());
        if is_on_trial && self.needs_no_trial(look, now) { Step::EndTrial } else { Step::Wait }
    }

    /// Whether an unfinished rollout has proved the change, or is stuck harmlessly before the change comes into play.
    fn needs_no_trial(&self, look: &Look, now: Timestamp) -> bool {
        let soak = self.limits.soak.max(Limits::default().soak);
        let has_proved = |pod: &Pod| {
            uptime(pod, now) >= soak && !pod.will_stand_down() && self.changes.iter().all(|change| pod.got(change))
        };
        let waits_for_its_own = |pod: &Pod| {
            pod.health.phase() == health::Phase::Waiting
                && coming_failure(pod, now).is_none_or(|failure| failure.suspects.is_empty())
        };
        let is_stuck = !service(look, now).is_down() && self.new_pods(look).all(waits_for_its_own);
        self.waited >= Limits::default().soak && (is_stuck || self.new_pods(look).any(has_proved))
    }

    /// A StatefulSet replaces no pod until all are ready, so one that is down with an earlier injection stays for good.
    /// A Rollout, too, evicts no pod while it has too few that are ready.
    fn pod_in_the_way<'l>(&self, look: &'l Look, now: Timestamp) -> Option<&'l Pod> {
        let waits_for_all =
            RolloutKind::named(&self.id.kind) == Some(RolloutKind::StatefulSet) || argo::is_rollout(&look.workload);
        if !waits_for_all || !is_observed(&look.workload) {
            return None;
        }
        // One that is merely unready may recover by itself, so it goes only if no other is out of service.
        let is_only_one_out = look.pods.len() as u64 == desired_pods(&look.workload)
            && look.pods.iter().filter(|pod| !pod.health.serves()).count() == 1;
        let is_stuck = |pod: &&Pod| !pod.health.serves() && (is_only_one_out || look.failure_of(pod, now).is_some());
        look.pods.iter().filter(is_stuck).find(|pod| {
            let is_old = !look.is_from_restart(pod) && !self.replaced.contains(&pod.identity.name);
            let is_injected = pod.health.records().iter().any(|record| !record.is_withheld);
            is_old && is_injected && assess(&look.plan, [&*pod.evidence]).state.needs_restart()
        })
    }

    fn judge_soak(&self, look: &Look, soaked: Duration, now: Timestamp) -> Step {
        let any_change = |rule: &dyn Fn(&Pod, &Change) -> bool| {
            look.pods.iter().any(|pod| self.changes.iter().any(|change| rule(pod, change)))
        };
        let assessment = look.assessment();
        let outcome = if look.pods.is_empty() {
            Outcome::Unproven("it has no pods".into())
        } else if any_change(&|pod, change| pod.was_withheld(change) == Some(true)) {
            // The hold has been lifted since, so the workload may have another try.
            Outcome::Superseded(service(look, now))
        } else if assessment.state.needs_restart() || any_change(&|pod, change| !pod.evidence.has(change.injection)) {
            Outcome::NotCured(assessment)
        } else if soaked < self.limits.soak {
            return Step::Wait;
        } else {
            Outcome::Repaired(self.changes.clone())
        };
        Step::End(outcome)
    }

    /// The holds that a failure calls for, as far as it points to the changes of this restart.
    fn holds_for(&self, pod: &Pod, failure: &health::Failure) -> Vec<Hold> {
        let mut holds = Hold::of_failure(self.id, &pod.health, failure);
        holds.retain(|hold| {
            self.changes.iter().any(|change| change.injection == hold.spec.injection && pod.got(change))
        });
        holds
    }

    fn holds_on_changes(&self, pod: &Pod, cause: Cause, seen: &str) -> Vec<Hold> {
        let given = self.changes.iter().filter(|change| pod.got(change));
        given.filter_map(|change| Hold::of_pod(self.id, &pod.health, change.injection, cause, seen.into())).collect()
    }

    /// Ends the wait for a rollout that has failed. Without holds, nobody will bring the service back.
    fn fail(&mut self, seen: String, mut holds: Vec<Hold>, look: &Look, now: Timestamp) -> Step {
        holds.retain(|hold| !look.holds.iter().any(|known| known.name == hold.name && !known.spec.is_in_force()));
        if !holds.is_empty() {
            self.recovery = Some(Recovery::new(seen, now));
            return Step::Hold(holds);
        }
        let is_cleared = holds_on(self.id, &self.changes, look).any(|hold| !hold.is_in_force());
        let blame = if is_cleared { Blame::Cleared } else { Blame::Elsewhere };
        Step::End(Outcome::Failed(Failure { seen, blame, service: Service { is_up: false, ..service(look, now) } }))
    }
}

/// Whether a plan says what a new pod should get. A quota may be full only because the rollout has added a pod.
fn is_conclusive(plan: &Plan) -> bool {
    let is_unread =
        plan.notes.iter().any(|note| matches!(note.code, NoteCode::NamespaceNotRead | NoteCode::PoliciesNotRead));
    !is_unread && !plan.refusals().any(|each| matches!(each.reason, Reason::LookupFailed | Reason::ResourceQuota))
}

/// The failure that a pod's status will count as, if it stays as it is.
fn coming_failure(pod: &Pod, now: Timestamp) -> Option<health::Failure> {
    pod.health.failure(now.checked_add(SignedDuration::from_mins(5)).ok()?)
}

/// How long a pod has served with no restart.
fn uptime(pod: &Pod, now: Timestamp) -> Duration {
    pod.health.ready_since().map_or(Duration::ZERO, |since| elapsed(since.max(pod.health.created()), now))
}
