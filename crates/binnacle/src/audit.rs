//! The audit log: one line on standard error for each write to the cluster, whatever the log level.

mod change;
mod journal;
mod note;

pub use self::change::Change;
pub use self::journal::Journal;
