//! Control groups: what a path says of its container and pod, and where the hierarchies are.

mod identity;
mod mounts;

pub use self::identity::{Identity, Qos};
pub use self::mounts::{Hierarchy, Mounts};
