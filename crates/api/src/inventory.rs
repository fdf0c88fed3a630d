//! What runs in containers, and whether it sends telemetry.
//!
//! ```text
//! binnacle-agent --> NodeReport --> the leader checks it against the pods --> WorkloadInventory --> admission
//!                        |                                                            |
//!                        +--> binnacle status                                         +--> binnacle discover
//! ```
//!
//! Both kinds are namespaced, so that a team can read its own. Neither holds the value of a variable or an argument.
//!
//! A doc comment on a type with a schema becomes a description in the CRD. Plain comments stay out of it.

mod finding;
pub mod report;
mod telemetry;
pub mod workload;

pub use self::finding::{Finding, KnownProgram, Libc, ProgramKind, Runtime, RuntimeLanguage, command_digest};
pub use self::telemetry::{Telemetry, TelemetryCause, TelemetryState};
