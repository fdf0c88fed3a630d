//! Step 4: whether the API server would admit the changed pod, and the kubelet would start it.
//!
//! Each part that was added must be valid alone, by the rules of `validity`. The rules here tie it to the rest of the
//! pod, since two parts may each be valid and still not go together.

mod conflicts;
mod difference;
mod injection;
mod mounts;
mod ports;
mod references;
mod size;
mod surroundings;

pub use self::difference::Difference;
pub use self::injection::injection;
pub use self::references::removal;
pub use self::size::{AddedSize, json_bytes};
