//! Control groups: what a path says of its container and pod, and where the hierarchies are.

mod identity;
mod membership;
mod mounts;

pub use self::identity::{Identity, Qos, pod_uid};
pub use self::membership::{MalformedLine, most_specific_path, paths_in};
pub use self::mounts::{Hierarchy, Mounts};
