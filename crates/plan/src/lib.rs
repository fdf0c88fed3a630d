//! Pure functions that decide what binnacle does, and say why. No I/O, clock or randomness.
//!
//! ```text
//! pod JSON + facts + settings --> pod::plan --> one JSON patch + a decision for each request
//! workload + auto-annotation  --> annotate  --> the annotations to add and remove
//! a plan + running pods       --> fleet     --> current, missed, stale, unwanted or refused
//! those states + the time     --> repair    --> which workload to restart next, and how that ended
//! all workloads + policies    --> survey    --> each policy's status, and the workloads that it repairs
//! custom resource + settings  --> admission --> defaults, errors and warnings
//! custom resource + settings  --> render    --> the objects that it becomes
//! those + the live objects    --> reconcile --> what to write, and the status
//! another operator's objects  --> migrate   --> what would differ after taking over
//! ```

pub mod admission;
pub mod annotate;
pub mod collector;
#[cfg(test)]
mod fixtures;
pub mod fleet;
pub mod migrate;
pub mod names;
pub mod pod;
pub mod reconcile;
mod release;
pub mod render;
pub mod repair;
mod rollout_kind;
mod settings;
pub mod survey;

pub use rollout_kind::RolloutKind;
pub use settings::{KubeVersion, OPERAND_VERSION, Settings};
