//! What a restart and its caller say to each other.

use std::time::Duration;

use serde_json::Value;

use super::look::{Look, Pod};
use super::mark::Mark;
use super::outcome::Outcome;
use crate::fleet::{Evidence, PreloadedPod, Verdicts, WorkloadId};
use crate::rollback::Hold;

/// What the caller must do next. Any action may also end in [`Observation::Error`].
#[derive(Debug)]
pub enum Action<'a> {
    /// Wait, and then read the workload, its pods, its plan and the holds. Report `Looked` or `Gone`.
    Look { after: Duration },
    /// Wait, list the marked workloads, and only then the holds. Report `Marks`.
    ListMarks { after: Duration },
    /// Create this pod as a dry run. Report `Admitted` or `Rejected`.
    DryRun { pod: Value },
    /// Send a merge patch for the workload. Report `Patched`, `Conflict` or `Rejected`.
    Patch { workload: &'a Value, patch: &'a Value, purpose: &'a Purpose },
    /// Delete a pod, unless it has changed. Report `Done`, `Conflict` or `Rejected`.
    DeletePod(&'a Pod),
    /// Create these holds, unless they exist. Report `Done`.
    CreateHolds(&'a [Hold]),
    /// Read the pod's forecasts and, if that is allowed, its log. Report `Verdicts`.
    ReadVerdicts(&'a PreloadedPod),
    /// Stop, as the restart is over.
    Finish(&'a Outcome),
}

/// What a patch is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is only tried, as a dry run.
    DryRun,
    /// It changes only the mark.
    Mark,
    /// It restarts the workload, which calls for an audit record.
    Restart,
    /// It ends a repair that succeeded, which calls for an Event with this message.
    Repaired(String),
}

/// What came of an [`Action`].
#[derive(Debug)]
pub enum Observation {
    /// The workload as it is.
    Looked(Box<Look>),
    /// The workload does not exist.
    Gone,
    /// The marks of all workloads that can be seen, and all holds.
    Marks { marks: Vec<(WorkloadId, Mark)>, holds: Vec<Hold> },
    /// What the pod of a dry run was given.
    Admitted(Evidence),
    /// What the preload library has said in a pod.
    Verdicts(Verdicts),
    /// The workload after the patch.
    Patched(Value),
    /// The write was made.
    Done,
    /// The write was not made, because the object changed after it was read.
    Conflict,
    /// The write was not made, for this reason.
    Rejected(String),
    /// The action failed with this message. A write may or may not have been made.
    Error(String),
}

/// What a restart that has begun is waiting for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Progress {
    /// The workload's controller is replacing its pods.
    #[error("rolling out")]
    RollingOut,
    /// The new pods are up, and must stay so for this long.
    #[error("up, and must stay so for {0:?}")]
    Soaking(Duration),
    /// This was seen, and the operator's rollback is to replace the pods.
    #[error("{0}; waiting for the service to come back")]
    Recovering(String),
}
