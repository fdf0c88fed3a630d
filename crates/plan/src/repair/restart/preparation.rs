//! The steps up to the write that restarts a workload, or to finding that it has been made.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{POLL_INTERVAL, Phase, Restart, Role};
use crate::fleet::{WorkloadId, assess};
use crate::repair::argo;
use crate::repair::blocker::Blocker;
use crate::repair::mark::{Limits, Mark, Terms};
use crate::repair::outcome::{Outcome, SkipReason};
use crate::repair::recovery::service;
use crate::repair::steps::Observation;
use crate::rollback::Hold;

/// How much longer a follower soaks, so that the author of a restart ends it if the author still runs.
const FOLLOWER_GRACE: Duration = Duration::from_secs(5);

impl Restart<'_> {
    pub(super) fn observe_preparation(&mut self, phase: Phase, observation: Observation, now: Timestamp) -> Phase {
        match (phase, observation) {
            (Phase::Planning { .. }, Observation::Looked(look)) => {
                self.look = look;
                self.plan(now)
            }
            (Phase::Planning { .. }, Observation::Gone) => leave_alone(SkipReason::Gone),

            (Phase::Asking, Observation::Marks { marks, .. }) => match self.first_rival(&marks) {
                Some(rival) => self.withdraw(Outcome::Behind(rival)),
                None => Phase::DryRun,
            },

            (Phase::DryRun, Observation::Admitted(evidence)) => match assess(&self.look.plan, [&evidence]) {
                problem if problem.state.needs_restart() => leave_alone(SkipReason::DryRunNotCured(problem)),
                _ if self.mark.trial.is_empty() => Phase::Restarting(self.restart_patch(now)),
                // A workload whose restart is always refused must not get a claim each time.
                _ => Phase::Rehearsing(self.restart_patch(now)),
            },
            (Phase::DryRun, Observation::Rejected(cause)) => leave_alone(SkipReason::DryRunRejected(cause)),

            (Phase::Rehearsing(_), Observation::Patched(_)) => {
                let claim = Mark { trial: self.mark.trial.clone(), ..self.earlier_mark.clone().unwrap_or_default() };
                Phase::Claiming(claim.patch(&self.look.workload))
            }
            (Phase::Claiming(_), Observation::Patched(workload)) => {
                self.look.workload = workload;
                Phase::Confirming { after: Duration::ZERO }
            }
            (Phase::Confirming { .. }, Observation::Marks { marks, holds }) => self.confirm(&marks, &holds, now),

            (Phase::Restarting(_), Observation::Patched(_)) => {
                self.begin_watch(false);
                Phase::Watching { after: Duration::ZERO }
            }
            (_, Observation::Conflict) if self.may_retry() => Phase::Planning { after: POLL_INTERVAL },
            (_, Observation::Conflict) => leave_alone(SkipReason::Conflict),
            (_, Observation::Rejected(cause)) => self.withdraw(Outcome::LeftAlone(SkipReason::Rejected(cause))),
            (_, Observation::Error(message)) => Phase::Done(Outcome::Error(message)),
            _ => Phase::Done(Outcome::Error("it got the answer to another step".into())),
        }
    }

    /// Time has passed since the survey, so all that it found is checked again.
    fn plan(&mut self, now: Timestamp) -> Phase {
        self.earlier_mark = Mark::of(&self.look.workload);
        let Role::Run { target, selection, limits, proven } = self.role else { return self.resume(None, now) };
        let candidate = self.look.candidate(now);
        if candidate.is_unfinished() {
            return self.resume(Some(limits), now);
        }
        if let Some(blocker) = candidate.blocker(selection) {
            return leave_alone(SkipReason::Blocked(blocker.clone()));
        }
        if candidate.intent != target.intent {
            // An interrupted restart whose change has been withheld since must still be reported as failed.
            return if target.is_unfinished() {
                self.resume(Some(limits), now)
            } else {
                leave_alone(SkipReason::PlanChanged)
            };
        }
        if !candidate.is_due(selection) {
            return leave_alone(SkipReason::NothingToDo);
        }
        let found = self.look.assessment();
        let trial = candidate.changes.iter().filter(|change| !proven.contains(change)).cloned().collect();
        self.mark = Mark { intent: Some(candidate.intent), trial };
        let reason = format!("it was {}: {}", found.state.name(), found.detail);
        self.terms = Terms { changes: candidate.changes, limits, reason };
        if self.mark.trial.is_empty() { Phase::DryRun } else { Phase::Asking }
    }

    /// Takes up the restart that marked the workload. Without limits of its own, it goes by those of that restart.
    fn resume(&mut self, limits: Option<Limits>, now: Timestamp) -> Phase {
        let Some(mark) = self.earlier_mark.clone() else { return leave_alone(SkipReason::NothingToDo) };
        if mark.intent.is_none() {
            return self.close(Outcome::Superseded(service(&self.look, now)));
        }
        self.mark = mark;
        self.terms = Terms::of(&self.look.workload, &self.look.plan);
        let Limits { timeout, soak } = self.terms.limits;
        self.terms.limits = limits.unwrap_or(Limits { timeout, soak: soak.saturating_add(FOLLOWER_GRACE) });
        self.begin_watch(true);
        self.judge(now)
    }

    /// The first other workload that is the trial of a change that this one is to try.
    fn first_rival(&self, marks: &[(WorkloadId, Mark)]) -> Option<WorkloadId> {
        let shares_change = |mark: &Mark| mark.trial.iter().any(|change| self.mark.trial.contains(change));
        marks.iter().filter(|(id, mark)| id != self.role.id() && shares_change(mark)).map(|(id, _)| id).min().cloned()
    }

    /// A trial that fails gets its hold before it ends, so one of the two lists shows it.
    fn confirm(&mut self, marks: &[(WorkloadId, Mark)], holds: &[Hold], now: Timestamp) -> Phase {
        if let Some(blocker) = Blocker::of_holds(&self.terms.changes, &self.look.plan, holds) {
            return self.withdraw(Outcome::LeftAlone(SkipReason::Blocked(blocker)));
        }
        match self.first_rival(marks) {
            None => Phase::Restarting(self.restart_patch(now)),
            // If two claims see each other, the later name gives way.
            Some(rival) if rival > *self.role.id() && self.may_retry() => {
                Phase::Confirming { after: POLL_INTERVAL / 2 }
            }
            Some(rival) => self.withdraw(Outcome::Behind(rival)),
        }
    }

    fn restart_patch(&self, now: Timestamp) -> Value {
        let created = self.look.pods.iter().map(|pod| pod.health.created());
        let time = if argo::is_rollout(&self.look.workload) { argo::restart_time(now, created) } else { now };
        self.mark.restart_patch(&self.look.workload, &self.terms, &time.to_string())
    }
}

fn leave_alone(reason: SkipReason) -> Phase {
    Phase::Done(Outcome::LeftAlone(reason))
}
