//! The ways in which a restart ends, and the words for each.

use std::fmt;
use std::mem::discriminant;

use binnacle_api::Injection;

use super::blocker::Blocker;
use super::change::Change;
use crate::fleet::{Assessment, ReadVerdict, Verdicts, WorkloadId};

/// How the restart of one workload ended. Its text follows the workload's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Outcome {
    /// Its new pods are as intended and have stayed up, which shows that these changes are sound.
    #[error("repaired")]
    Repaired(Vec<Change>),
    /// It came to no harm, and shows nothing about the change, for this reason.
    #[error("restarted, but {0}")]
    Unproven(String),
    /// It is up, and its agent stood down for an error of its own, as it would in every other workload.
    #[error("restarted, but {}", .0.verdict)]
    AgentBroken(ReadVerdict),
    /// It was not touched.
    #[error("left alone: {0}")]
    LeftAlone(SkipReason),
    /// It was not touched, and can have its turn when this workload's trial is over.
    #[error("waits for {0}, which is trying the same change")]
    Behind(WorkloadId),
    /// Its new pods are up, and still need a restart.
    #[error("restarted, but it is still {}: {}", .0.state.name(), .0.detail)]
    NotCured(Assessment),
    /// What it was restarted for is not what a new pod would get, or not what its new pods got.
    #[error("restarted, but what it should get has changed meanwhile, so it needs another repair; {0}")]
    Superseded(Service),
    /// Its rollout failed.
    #[error("{0}")]
    Failed(Failure),
    /// A step could not be performed, as when the API server does not answer.
    #[error("{0}")]
    Error(String),
}

/// Why a workload was left alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    /// It was deleted after the survey.
    #[error("it is gone")]
    Gone,
    /// Someone else has repaired it.
    #[error("it needs no restart any more")]
    NothingToDo,
    /// A new pod would get something other than what the survey found.
    #[error("it has changed since the plan was made")]
    PlanChanged,
    /// A blocker has appeared since the survey.
    #[error("{0}")]
    Blocked(Blocker),
    /// A new pod could not be created, as when a quota is full.
    #[error("a dry-run pod was refused: {0}")]
    DryRunRejected(String),
    /// A new pod would need a restart too.
    #[error("a dry-run pod came back {} ({}); is the operator running?", .0.state.name(), .0.detail)]
    DryRunNotCured(Assessment),
    /// Someone else kept writing to it.
    #[error("it is changing; try again")]
    Conflict,
    /// The API server refused to write it.
    #[error("{0}")]
    Rejected(String),
}

/// A rollout that failed, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What was seen.
    pub seen: String,
    pub blame: Blame,
    pub service: Service,
}

/// Whether the change is held to account for a failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blame {
    /// A hold withholds it, and this command ends the hold.
    Withheld { retry: String },
    /// It should be withheld, and no hold is known to exist, for this reason.
    NotWithheld(String),
    /// A pod has failed without it too.
    Cleared,
    /// Nothing points to it.
    Elsewhere,
}

/// How a workload is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    /// The number of its pods that serve, and are not failing.
    pub serving: u64,
    pub desired: u64,
    /// Whether its rollout is over too, with no pod left that fails.
    pub is_up: bool,
    /// A command that replaces its failing pods, if the operator's rollback is off and that would help.
    pub remedy: Option<String>,
}

impl Outcome {
    /// The outcome for a workload that has stayed up with these changes, by whether their agents were loaded.
    pub(super) fn of_verdicts(changes: &[Change], verdicts: &Verdicts) -> Self {
        let is_changed = |language| changes.iter().any(|change| change.injection == Injection::Agent(language));
        let relevant = verdicts.iter().filter(|read| is_changed(read.verdict.injection));
        let stand_downs = relevant.filter_map(|read| Some((read.verdict.stand_down()?.cause == "AgentError", read)));
        match stand_downs.max() {
            Some((true, read)) => Self::AgentBroken(read.clone()),
            Some((false, read)) => Self::Unproven(read.verdict.to_string()),
            None => Self::Repaired(changes.to_vec()),
        }
    }

    /// Whether it tells nothing new after an earlier one. A server's messages may differ each time, so they do not count.
    pub fn repeats(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Repaired(_), _) => false,
            (Self::LeftAlone(a), Self::LeftAlone(b)) => discriminant(a) == discriminant(b),
            (Self::Failed(a), Self::Failed(b)) => {
                discriminant(&a.blame) == discriminant(&b.blame) && a.service == b.service
            }
            (Self::Error(_), Self::Error(_)) => true,
            _ => self == earlier,
        }
    }
}

impl Service {
    /// Whether fewer pods serve than should.
    pub fn is_down(&self) -> bool {
        self.serving < self.desired
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "failed after its restart: {}. ", self.seen)?;
        match &self.blame {
            Blame::Withheld { retry } => write!(
                f,
                "The change is withheld from it, and stopped for all others, until you mend its config or image or run `{retry}`"
            ),
            Blame::NotWithheld(why) => write!(f, "The change could not be withheld: {why}"),
            Blame::Cleared => f.write_str("It fails without the change too, so nothing is withheld"),
            Blame::Elsewhere => f.write_str("Nothing points to the change, so nothing is withheld"),
        }?;
        write!(f, "; {}", self.service)
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { serving, desired, .. } = self;
        if self.is_up {
            f.write_str("the service is back")?;
        } else if !self.is_down() {
            f.write_str("the service is up, but its rollout has not finished")?;
        } else {
            write!(f, "the service is NOT back: {serving} of {desired} pods serve")?;
        }
        match &self.remedy {
            Some(command) => write!(f, ". The operator's rollback is off, so replace the failing pods: `{command}`"),
            None => Ok(()),
        }
    }
}
