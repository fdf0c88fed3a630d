//! Decides which workloads to restart, and when.
//!
//! A survey makes a [`Candidate`] of each workload, and a [`Target`] of each that is to be restarted. [`Waves`] says
//! which targets go next. A [`Restart`] takes one of them to an [`Outcome`]: its caller does each [`Action`], and
//! reports an [`Observation`] and the time.
//!
//! Nothing that matters is kept in memory, so a run may be killed at any step, and several may run at once:
//!
//! - The write that restarts a workload also gives it a [`Mark`]. Whoever finds a mark watches that restart to its end,
//!   and does not make another.
//! - The first workload to get a [`Change`] is its trial, and says so in its mark. No other trial of that change starts
//!   meanwhile.
//! - A failure leaves a hold, which stops the change for every workload.

mod argo;
mod blocker;
mod candidate;
mod change;
mod look;
mod mark;
mod outcome;
mod recovery;
mod restart;
mod steps;
#[cfg(test)]
mod tests;
mod watch;
mod waves;
mod workload;

pub use self::blocker::{Blocker, Selection};
pub use self::candidate::{Candidate, EarlierRestart, Findings, Target};
pub use self::change::Change;
pub use self::look::{Identity, Look, Pod};
pub use self::mark::{Limits, Mark};
pub use self::outcome::{Blame, Failure, Outcome, Service, SkipReason};
pub use self::restart::{Restart, Role};
pub use self::steps::{Action, Observation, Progress, Purpose};
pub use self::waves::{DEFAULT_PARALLEL, Waves};
pub use self::workload::next_pod;
