//! The ways in which a restart ends, and the words for each.

use std::time::Duration;

use super::blockers::Blocker;
use crate::fleet::{Assessment, WorkloadId};

/// How the restart of one workload ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its new pods are ready and as intended.
    Fixed,
    /// It was not touched.
    LeftAlone(SkipReason),
    /// Its new pods are ready, and still need a restart.
    NotFixed(RemainingProblem),
    /// It may be broken, so nothing else should be restarted.
    Failed(Failure),
}

impl Outcome {
    /// Whether a restart may have begun, and was not seen to succeed.
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self, Self::NotFixed(_) | Self::Failed(_))
    }
}

/// What is wrong with a workload's pods after its restart.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is still {}: {}", .0.state.name(), .0.detail)]
pub struct RemainingProblem(pub Assessment);

/// Why a workload was left alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    /// It was deleted after the survey.
    #[error("it is gone")]
    Gone,
    /// A new pod would get something other than what the survey found.
    #[error("it has changed since the plan was made")]
    PlanChanged,
    /// A blocker has appeared since the survey.
    #[error("{0}")]
    Blocked(Blocker),
    /// A new pod could not be created, as when a quota is full.
    #[error("a dry-run pod was refused: {0}")]
    DryRunRejected(String),
    /// The pod that the dry run returned could not be read.
    #[error("{0}")]
    DryRunUnreadable(String),
    /// A new pod would need a restart too.
    #[error("a dry-run pod came back {} ({}); is the operator running?", .0.state.name(), .0.detail)]
    DryRunNotFixed(Assessment),
    /// Someone else wrote to it between the plan and the restart.
    #[error("it is changing; try again")]
    Conflict,
    /// The API server refused the restart.
    #[error("{0}")]
    RestartRejected(String),
}

/// Why a restart failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The workload was restarted, and did not become ready.
    #[error(
        "{workload} did not become ready: {cause}. To undo the restart: `{}`. Its next pods are injected all the same, so mend the config or opt out too",
        undo_command(.workload)
    )]
    Rollout { workload: WorkloadId, cause: RolloutFailure },
    /// A step could not be performed, as when the API server does not answer.
    #[error("{0}")]
    Error(String),
}

/// Why a rollout did not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RolloutFailure {
    /// The workload was deleted meanwhile.
    #[error("it was deleted")]
    Deleted,
    /// The time ran out. `last_error` is set if the last attempt to read the workload failed.
    #[error("after {} s, {}", .timeout.as_secs(), .last_error.as_deref().unwrap_or("its rollout has not finished"))]
    TimedOut { timeout: Duration, last_error: Option<String> },
}

fn undo_command(workload: &WorkloadId) -> String {
    format!("kubectl -n {} rollout undo {}", workload.namespace, workload.kubectl_name())
}
