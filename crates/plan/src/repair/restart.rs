//! The restart of one workload, as a state machine with no I/O and no clock.
//!
//! ```text
//! Planning --> Asking* --> DryRun --> Rehearsing* --> Claiming* --> Confirming* --> Restarting
//!    |                                                                                  |
//!    +---- it has the mark of this restart ----> Watching <-----------------------------+
//!                                                 |  ^  |
//!            Replacing, EndingTrial or Holding <--+--+  +--> ReadingVerdicts --> Closing --> Done
//! ```
//!
//! Only a trial takes the steps with a star. It writes its claim and then lists the others', so of two that start at
//! once, at least one sees the other.

mod closing;
mod preparation;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::blocker::Selection;
use super::candidate::Target;
use super::change::Change;
use super::look::{Look, Pod};
use super::mark::{Limits, Mark, Terms};
use super::outcome::Outcome;
use super::steps::{Action, Observation, Progress, Purpose};
use super::watch::{Step, Watch};
use super::workload::next_pod;
use crate::fleet::{PreloadedPod, WorkloadId};
use crate::rollback::Hold;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The wait between two looks grows by one interval for this many pods.
const PODS_PER_INTERVAL: usize = 100;
/// How many intervals a follower waits between two looks.
const FOLLOWER_SLOWDOWN: u32 = 3;
/// How often in all a restart tries again after a conflict, or waits for a rival to give way.
const MAX_RETRIES: u8 = 5;

/// What a [`Restart`] is for.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// It restarts a target of a run, or resumes its restart. `proven` are the changes that need no trial.
    Run { target: &'a Target, selection: Selection, limits: Limits, proven: &'a BTreeSet<Change> },
    /// It sees a marked workload's restart to its end, by the limits of whoever made it. It restarts nothing.
    Follower(&'a WorkloadId),
}

/// The step whose observation a [`Restart`] waits for.
enum Phase {
    Planning { after: Duration },
    Asking,
    DryRun,
    Rehearsing(Value),
    Claiming(Value),
    Confirming { after: Duration },
    Restarting(Value),
    Watching { after: Duration },
    Replacing(Box<Pod>),
    EndingTrial(Value),
    Holding(Vec<Hold>),
    ReadingVerdicts(Arc<PreloadedPod>),
    Closing { patch: Value, purpose: Purpose, outcome: Outcome },
    Done(Outcome),
}

/// The restart of one workload.
pub struct Restart<'a> {
    role: Role<'a>,
    phase: Phase,
    /// The last look, with the workload as our last write left it.
    look: Box<Look>,
    /// The mark that the workload had when it was planned for.
    earlier_mark: Option<Mark>,
    /// The mark of this restart. This and `terms` are empty until planning ends.
    mark: Mark,
    terms: Terms,
    /// It is set once the workload is restarted.
    watch: Option<Watch<'a>>,
    retries: u8,
}

impl<'a> Role<'a> {
    /// The workload.
    pub fn id(self) -> &'a WorkloadId {
        match self {
            Self::Run { target, .. } => &target.id,
            Self::Follower(id) => id,
        }
    }
}

impl<'a> Restart<'a> {
    /// A restart that has read nothing yet.
    pub fn new(role: Role<'a>) -> Self {
        Self {
            role,
            phase: Phase::Planning { after: Duration::ZERO },
            look: Box::default(),
            earlier_mark: None,
            mark: Mark::default(),
            terms: Terms::default(),
            watch: None,
            retries: 0,
        }
    }

    /// What to do next. It changes only through [`Restart::observe`].
    pub fn action(&self) -> Action<'_> {
        let workload = &self.look.workload;
        match &self.phase {
            Phase::Planning { after } | Phase::Watching { after } => Action::Look { after: *after },
            Phase::Asking => Action::ListMarks { after: Duration::ZERO },
            Phase::Confirming { after } => Action::ListMarks { after: *after },
            Phase::DryRun => {
                let owner = self.look.pods.first().and_then(|pod| pod.owner.as_ref());
                Action::DryRun { pod: next_pod(workload, owner) }
            }
            Phase::Claiming(patch) | Phase::EndingTrial(patch) => {
                Action::Patch { workload, patch, purpose: &Purpose::Mark }
            }
            Phase::Rehearsing(patch) => Action::Patch { workload, patch, purpose: &Purpose::DryRun },
            Phase::Restarting(patch) => Action::Patch { workload, patch, purpose: &Purpose::Restart },
            Phase::Closing { patch, purpose, .. } => Action::Patch { workload, patch, purpose },
            Phase::Replacing(pod) => Action::DeletePod(pod),
            Phase::Holding(holds) => Action::CreateHolds(holds),
            Phase::ReadingVerdicts(pod) => Action::ReadVerdicts(pod),
            Phase::Done(outcome) => Action::Finish(outcome),
        }
    }

    /// What it is waiting for, if the workload has been restarted and the outcome is still open.
    pub fn progress(&self) -> Option<Progress> {
        self.watch.as_ref().filter(|_| matches!(self.phase, Phase::Watching { .. })).map(Watch::progress)
    }

    /// Takes the result of the last action, which ended at `now`.
    pub fn observe(&mut self, observation: Observation, now: Timestamp) {
        let phase = std::mem::replace(&mut self.phase, Phase::Asking);
        self.phase = match (phase, observation) {
            (done @ Phase::Done(_), _) => done,
            (Phase::Closing { outcome, .. }, observation) => self.after_closing(outcome, observation),
            (phase, observation) if self.watch.is_some() => self.observe_rollout(phase, observation, now),
            (phase, observation) => self.observe_preparation(phase, observation, now),
        };
    }

    fn observe_rollout(&mut self, phase: Phase, observation: Observation, now: Timestamp) -> Phase {
        let next_look = Phase::Watching { after: self.poll_interval() };
        let Some(watch) = &mut self.watch else { return next_look };
        match (phase, observation) {
            (Phase::Watching { .. }, Observation::Looked(look)) => {
                self.look = look;
                return self.judge(now);
            }
            (Phase::Watching { .. }, Observation::Gone) => {
                return Phase::Done(Outcome::Unproven("it was deleted".into()));
            }
            (Phase::Watching { .. }, Observation::Error(error)) => {
                return watch.miss(&error, now).map_or(next_look, Phase::Done);
            }
            (Phase::Replacing(pod), Observation::Rejected(cause)) => {
                let name = &pod.identity.name;
                return Phase::Done(Outcome::Error(format!(
                    "restarted, but it waits until pod {name} is deleted: {cause}"
                )));
            }
            (Phase::Replacing(pod), Observation::Conflict | Observation::Error(_)) => watch.fail_to_replace(&pod),
            (Phase::Holding(_), Observation::Error(error)) => watch.fail_to_hold(error),
            (Phase::ReadingVerdicts(_), Observation::Verdicts(verdicts)) => {
                return self.close(Outcome::of_verdicts(&self.terms.changes, &verdicts));
            }
            // The next look shows what came of any other write.
            _ => {}
        }
        next_look
    }

    fn begin_watch(&mut self, is_resumed: bool) {
        let intent = self.mark.intent.clone().unwrap_or_default();
        self.watch =
            Some(Watch::new(self.role.id(), intent, self.terms.changes.clone(), self.terms.limits, is_resumed));
    }

    fn judge(&mut self, now: Timestamp) -> Phase {
        match self.watch.as_mut().map_or(Step::Wait, |watch| watch.judge(&self.look, now)) {
            Step::Wait => Phase::Watching { after: self.poll_interval() },
            Step::Replace(pod) => Phase::Replacing(pod),
            Step::EndTrial => {
                let mark = Mark::of(&self.look.workload).unwrap_or_default();
                Phase::EndingTrial(mark.without_trial().patch(&self.look.workload))
            }
            Step::Hold(holds) => Phase::Holding(holds),
            Step::End(outcome) => match (&outcome, self.look.pod_to_read()) {
                (Outcome::Repaired(_), Some(pod)) => Phase::ReadingVerdicts(pod),
                _ => self.close(outcome),
            },
        }
    }

    fn may_retry(&mut self) -> bool {
        self.retries = self.retries.saturating_add(1);
        self.retries <= MAX_RETRIES
    }

    fn poll_interval(&self) -> Duration {
        let intervals = u32::try_from(1 + self.look.pods.len() / PODS_PER_INTERVAL).unwrap_or(u32::MAX);
        let slowdown = if matches!(self.role, Role::Follower(_)) { FOLLOWER_SLOWDOWN } else { 1 };
        POLL_INTERVAL * intervals * slowdown
    }
}
