//! Whether running pods have what a new pod of their workload would get, and whether that works.
//!
//! ```text
//! the pod template --> Plan ------------------------+
//!                                                   +--> assess --+
//!                  +--> Evidence: what it has ------+             |
//! each running pod +--> PodHealth: whether it fails --------------+--> diagnose --> a State, and why
//!                  +--> Verdicts: whether its agents loaded ------+
//! ```

mod assessment;
mod coverage;
mod diagnosis;
mod evidence;
#[cfg(test)]
pub(crate) mod fixtures;
mod holds;
mod id;
mod preloaded;
mod running;
mod staleness;
mod state;
mod telemetry;
#[cfg(test)]
mod tests;
mod untemplated;
mod verdicts;

pub use self::assessment::{Assessment, assess, injections};
pub use self::coverage::{Coverage, Verdict};
pub use self::diagnosis::{Diagnosis, diagnose};
pub use self::evidence::Evidence;
pub use self::holds::{hold_names, obey_recorded_holds};
pub use self::id::WorkloadId;
pub use self::preloaded::{PreloadedContainer, PreloadedPod};
pub use self::running::{FailingPod, Running};
pub use self::staleness::changed_variables;
pub use self::state::{State, Totals};
pub use self::telemetry::{Cause, Proof, Readings};
pub use self::untemplated::{adopt_fresh_injections, without_injections};
pub use self::verdicts::{MissingVerdict, ReadVerdict, Source, Verdicts};
