//! The only code that writes to cgroups, sysctls and resctrl, and the only code that audits.
//!
//! For each desired value, `reconcile` reads the file and asks `decide` what is to be done. `write` then carries out
//! the changes: it saves each file's original value and the write that it is about to make, writes the file, and adds an
//! audit record. If the agent is killed in between, `recovery` reads the file at the next start to see whether the write
//! happened, so a change is neither lost nor invented.

pub mod audit;
mod conflicts;
mod decide;
mod error;
mod eviction;
mod failures;
mod order;
mod originals;
mod quirks;
mod reconcile;
mod recovery;
mod state;
mod state_folder;
mod systemd;
mod write;

pub use self::error::Error;
pub use self::eviction::{EvictionMode, NotEvicted};
pub use self::order::{Passes, PlannedWrite, Transition, in_order};
pub use self::originals::{ORIGINALS_FILE, has_leftovers};
pub use self::recovery::Options;
pub use self::state::Executor;
