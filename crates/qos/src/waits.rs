//! How long pods have waited for a CPU, and for whom.
//!
//! The agent's BPF program gives a [`Reading`] on each tick, and [`Files`] gives a poorer one where that cannot run.
//! `latencyProtection` acts on the readings, and a [`History`] of them answers `binnacle neighbours` and the metrics.

mod files;
mod history;
mod reading;
mod report;

pub use self::files::Files;
pub use self::history::{History, Totals};
pub use self::reading::{BUCKETS, Blame, PodName, Reading, Waits, bound_of};
