//! Pure functions that decide what binnacle does, and say why. No I/O, clock or randomness.
//!
//! ```text
//! pod JSON + facts + settings --> pod::plan --> one JSON patch + a decision for each request
//! workload + auto-annotation  --> annotate  --> the annotations to add and remove
//! a plan + running pods       --> fleet     --> current, missed, stale, unwanted or refused
//! a pod's status + the time   --> health    --> whether it fails, and which injections may be the cause
//! those + the holds           --> rollback  --> what to withhold, and which pods to replace
//! all states + the time       --> repair    --> which workload to restart next, and how that ended
//! all workloads + policies    --> survey    --> each policy's status, and the workloads that it repairs
//! plans, holds and settings   --> review    --> what a team may be told of them
//! nodes' reports + pods       --> inventory --> what is believed, and what is kept of it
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
pub mod health;
pub mod inventory;
pub mod migrate;
pub mod names;
pub mod pod;
mod pool;
pub mod reconcile;
mod release;
pub mod render;
pub mod repair;
pub mod review;
pub mod rollback;
mod rollout_kind;
mod settings;
pub mod survey;

pub use pool::Pool;
pub use rollout_kind::RolloutKind;
pub use settings::{KubeVersion, OPERAND_VERSION, Settings};
