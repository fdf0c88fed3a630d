//! Whether a pod serves, whether it fails, and which of its injections may be the cause.
//!
//! ```text
//! a pod's JSON --> input --> record: what it was given --+
//!                       \--> signs: what its status shows +--> PodHealth + the time --> Failure
//! ```
//!
//! All of it comes from the pod and the times in its status. So whoever reads a pod, and whenever they began to look,
//! they come to the same result.

mod container;
mod failure;
#[cfg(test)]
pub(crate) mod fixtures;
mod input;
mod owner;
mod pod;
mod record;
mod signs;
#[cfg(test)]
mod tests;

pub use self::failure::{Failure, PROVING_TIME};
pub use self::owner::Controller;
pub use self::pod::{Phase, PodHealth};
pub use self::record::{Record, Source};
