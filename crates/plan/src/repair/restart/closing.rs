//! What becomes of a workload's mark when its restart ends.

use super::{POLL_INTERVAL, Phase, Restart};
use crate::fleet::Source;
use crate::repair::mark::Mark;
use crate::repair::outcome::{Blame, Failure, Outcome};
use crate::repair::steps::{Observation, Purpose};

impl Restart<'_> {
    /// Ends without a restart, and takes back any claim.
    pub(super) fn withdraw(&self, outcome: Outcome) -> Phase {
        self.end_with(self.earlier_mark.clone().map(Mark::without_trial), outcome)
    }

    /// Ends a restart. The mark stays on a workload that is not up, or that must not be restarted for the same again.
    pub(super) fn close(&self, outcome: Outcome) -> Phase {
        let found = Mark::of(&self.look.workload);
        // Someone else has ended this restart, and may have begun another.
        if found.as_ref().is_none_or(|found| found.intent != self.mark.intent) {
            return Phase::Done(outcome);
        }
        let mark = match &outcome {
            // While there is no hold, only the trial keeps the change from other workloads.
            Outcome::Failed(Failure { blame: Blame::NotWithheld(_), .. }) => found,
            Outcome::Failed(Failure { blame: Blame::Withheld { .. }, service, .. }) if service.is_up => None,
            Outcome::Failed(_) | Outcome::NotCured(_) => found.map(Mark::without_trial),
            // The leader reads no logs, so it would take a mark that only a log accounts for as a repair.
            Outcome::AgentBroken(read) if read.source == Source::Forecast => found.map(Mark::without_trial),
            Outcome::Superseded(service) if !service.is_up => Some(Mark::default()),
            _ => None,
        };
        self.end_with(mark, outcome)
    }

    /// Gives the workload this mark, unless it has it, and ends.
    fn end_with(&self, mark: Option<Mark>, outcome: Outcome) -> Phase {
        let workload = &self.look.workload;
        if Mark::of(workload) == mark {
            return Phase::Done(outcome);
        }
        let patch = mark.map_or_else(|| Mark::removal_patch(workload), |mark| mark.patch(workload));
        let purpose = match &outcome {
            Outcome::Repaired(_) => Purpose::Repaired(format!("restarted, and has stayed up; {}", self.terms.reason)),
            _ => Purpose::Mark,
        };
        Phase::Closing { patch, purpose, outcome }
    }

    /// The outcome stands even if the mark could not be written. The leader follows up on any that is left.
    pub(super) fn after_closing(&mut self, outcome: Outcome, observation: Observation) -> Phase {
        let is_worth_repeating = matches!(observation, Observation::Conflict | Observation::Error(_));
        if is_worth_repeating && self.watch.is_some() && self.may_retry() {
            return Phase::Watching { after: POLL_INTERVAL };
        }
        Phase::Done(outcome)
    }
}
