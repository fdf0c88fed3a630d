//! What a survey of the cluster comes to: a [`Row`] for each workload, which a [`Tally`] adds up to a [`Summary`].
//!
//! The summary gives each policy its status, and says which workloads its repair restarts.

mod row;
mod tally;
#[cfg(test)]
mod tests;

pub use self::row::Row;
pub use self::tally::{Summary, Tally};
