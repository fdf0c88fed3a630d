//! Decides which workloads to restart, and when.
//!
//! A survey makes a [`Candidate`] of each workload. A [`Batch`] says which of the chosen ones may start. A [`Restart`]
//! takes one of them to an [`Outcome`]: its caller does each [`Action`], and reports an [`Observation`] and the time.
//!
//! ```text
//! Plan ----> DryRun ----> Restart ----> ReadWorkload ----> ReadPods ----> Unmark ----> Fixed
//!  |           |            |           (until rolled out)    |
//!  +-----------+------------+                |                +--> NotFixed
//!              +--> LeftAlone                +--> Failed
//! ```
//!
//! The write that restarts a workload also marks it, and the mark comes off only once the new pods are as intended.
//! A marked workload is not restarted for the same plan again unless it is named, so not even a crash causes a loop.

mod batch;
mod blockers;
mod candidate;
mod outcome;
#[cfg(test)]
mod tests;
mod workload;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::batch::Batch;
pub use self::blockers::{Blocker, Blockers, Selection};
pub use self::candidate::Candidate;
pub use self::outcome::{Failure, Outcome, RemainingProblem, RolloutFailure, SkipReason};
pub use self::workload::{next_pod, restart_patch, unmark_patch};
use crate::fleet::{Assessment, Evidence, WorkloadId, assess};
use crate::pod::Plan;

/// How long a rollout may take, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What the caller of a [`Restart`] must do next. Any action may also end in [`Observation::Error`].
#[derive(Debug)]
pub enum Action<'a> {
    /// Read the workload and plan its template. Report `Planned` or `Gone`.
    Plan,
    /// Create the workload's [`next_pod`] as a dry run. Report `Pods` or `Rejected`.
    DryRun { workload: &'a Value },
    /// Apply [`restart_patch`]. Report `Written`, `Conflict` or `Rejected`.
    Restart { workload: &'a Value },
    /// Wait, and then read the workload. Report `Workload` or `Gone`.
    ReadWorkload { after: Duration },
    /// List the workload's running pods. Report `Pods`.
    ReadPods { workload: &'a Value },
    /// Apply [`unmark_patch`]. Report `Written`.
    Unmark,
    /// Stop, as the restart is over.
    Finish(&'a Outcome),
}

/// What came of an [`Action`].
#[derive(Debug)]
pub enum Observation {
    /// The workload, and the plan for its template.
    Planned { workload: Value, plan: Box<Plan> },
    /// The workload, with the status of its rollout.
    Workload(Value),
    /// The workload does not exist.
    Gone,
    /// What the pods, or the pod of a dry run, were given.
    Pods(Vec<Arc<Evidence>>),
    /// The write was made.
    Written,
    /// The write was not made, because the workload changed after it was read.
    Conflict,
    /// The write was not made, for this reason.
    Rejected(String),
    /// The action failed with this message. A write may or may not have been made.
    Error(String),
}

/// The step whose observation a [`Restart`] waits for.
enum Phase {
    Planning,
    DryRun,
    Restarting,
    RollingOut { since: Instant, delay: Duration },
    Verifying,
    Unmarking,
    Done(Outcome),
}

/// The restart of one workload, as a state machine with no I/O and no clock.
pub struct Restart<'a> {
    id: &'a WorkloadId,
    candidate: &'a Candidate,
    selection: Selection,
    timeout: Duration,
    phase: Phase,
    /// The workload as it was before the restart. This and `plan` are empty until planning ends.
    workload: Value,
    plan: Plan,
}

impl<'a> Restart<'a> {
    /// Begins the restart of a workload that a survey found. Its rollout may take up to `timeout`.
    pub fn new(id: &'a WorkloadId, candidate: &'a Candidate, selection: Selection, timeout: Duration) -> Self {
        Self { id, candidate, selection, timeout, phase: Phase::Planning, workload: Value::Null, plan: Plan::default() }
    }

    /// What to do next. It changes only through [`Restart::observe`].
    pub fn action(&self) -> Action<'_> {
        let workload = &self.workload;
        match &self.phase {
            Phase::Planning => Action::Plan,
            Phase::DryRun => Action::DryRun { workload },
            Phase::Restarting => Action::Restart { workload },
            Phase::RollingOut { delay, .. } => Action::ReadWorkload { after: *delay },
            Phase::Verifying => Action::ReadPods { workload },
            Phase::Unmarking => Action::Unmark,
            Phase::Done(outcome) => Action::Finish(outcome),
        }
    }

    /// Takes the result of the last action, which ended at `now`.
    pub fn observe(&mut self, observation: Observation, now: Instant) {
        self.phase = match (&self.phase, observation) {
            (Phase::Done(_), _) => return,

            (Phase::Planning, Observation::Planned { workload, plan }) => {
                self.workload = workload;
                self.plan = *plan;
                self.after_planning()
            }
            (Phase::Planning, Observation::Gone) => leave_alone(SkipReason::Gone),

            (Phase::DryRun, Observation::Pods(pods)) => match self.problem_of(&pods) {
                Some(problem) => leave_alone(SkipReason::DryRunNotFixed(problem)),
                None => Phase::Restarting,
            },
            (Phase::DryRun, Observation::Rejected(cause)) => leave_alone(SkipReason::DryRunRejected(cause)),
            (Phase::DryRun, Observation::Error(message)) => leave_alone(SkipReason::DryRunUnreadable(message)),

            (Phase::Restarting, Observation::Written) => Phase::RollingOut { since: now, delay: Duration::ZERO },
            (Phase::Restarting, Observation::Conflict) => leave_alone(SkipReason::Conflict),
            (Phase::Restarting, Observation::Rejected(cause)) => leave_alone(SkipReason::RestartRejected(cause)),

            (Phase::RollingOut { .. }, Observation::Workload(live)) if workload::is_rolled_out(&live) => {
                Phase::Verifying
            }
            (Phase::RollingOut { since, .. }, Observation::Workload(_)) => self.keep_waiting(*since, now, None),
            (Phase::RollingOut { since, .. }, Observation::Error(message)) => {
                self.keep_waiting(*since, now, Some(message))
            }
            (Phase::RollingOut { .. }, Observation::Gone) => self.fail_rollout(RolloutFailure::Deleted),

            (Phase::Verifying, Observation::Pods(pods)) => match self.problem_of(&pods) {
                Some(problem) => Phase::Done(Outcome::NotFixed(RemainingProblem(problem))),
                None => Phase::Unmarking,
            },

            (Phase::Unmarking, Observation::Written) => Phase::Done(Outcome::Fixed),

            (_, Observation::Error(message)) => fail(Failure::Error(message)),
            _ => fail(Failure::Error(format!("the restart of {} got the answer to another step", self.id))),
        };
    }

    /// Time has passed since the survey, so what it found is checked again.
    fn after_planning(&self) -> Phase {
        let intent = workload::intent(&self.plan);
        if intent != self.candidate.intent {
            return leave_alone(SkipReason::PlanChanged);
        }
        match Blockers::of(&self.workload, &intent).when(self.selection) {
            Some(blocker) => leave_alone(SkipReason::Blocked(blocker)),
            None => Phase::DryRun,
        }
    }

    /// Why these pods would still need a restart, if they would.
    fn problem_of(&self, pods: &[Arc<Evidence>]) -> Option<Assessment> {
        let assessment = assess(&self.plan, pods.iter().map(Arc::as_ref));
        assessment.state.needs_restart().then_some(assessment)
    }

    fn keep_waiting(&self, since: Instant, now: Instant, last_error: Option<String>) -> Phase {
        if now.saturating_duration_since(since) < self.timeout {
            Phase::RollingOut { since, delay: POLL_INTERVAL }
        } else {
            self.fail_rollout(RolloutFailure::TimedOut { timeout: self.timeout, last_error })
        }
    }

    fn fail_rollout(&self, cause: RolloutFailure) -> Phase {
        fail(Failure::Rollout { workload: self.id.clone(), cause })
    }
}

fn leave_alone(reason: SkipReason) -> Phase {
    Phase::Done(Outcome::LeftAlone(reason))
}

fn fail(failure: Failure) -> Phase {
    Phase::Done(Outcome::Failed(failure))
}
