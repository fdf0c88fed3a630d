//! Whether running pods have what a new pod of their workload would get.
//!
//! ```text
//! each running pod --> Evidence --+
//!                                 +--> assess --> a State, and why
//! the pod template --> Plan ------+
//! ```

mod assessment;
mod coverage;
mod evidence;
#[cfg(test)]
pub(crate) mod fixtures;
mod id;
mod state;
#[cfg(test)]
mod tests;

pub use self::assessment::{Assessment, assess, injections};
pub use self::coverage::{Coverage, Verdict};
pub use self::evidence::Evidence;
pub use self::id::WorkloadId;
pub use self::state::{State, Totals};
