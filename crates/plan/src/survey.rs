//! What a survey of the cluster comes to: a [`Row`] for each workload, which a [`Tally`] adds up.
//!
//! The tally gives each policy its status, and says which workloads its repair restarts.

mod agenda;
mod parts;
mod row;
mod tally;
#[cfg(test)]
mod tests;

pub use self::agenda::{Lane, Outcomes};
pub use self::row::Row;
pub use self::tally::{PolicySummary, Summary, Tally};
