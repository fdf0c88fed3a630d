//! Step 3: adding the sidecar, or one language's agent for one container, to a draft.
//!
//! Containers, volumes and mounts enter a draft only through `add`, and variables of the pod's own containers only
//! through `env`. Those fit each addition to the pod and its namespace, or refuse it. A refusal may leave the draft
//! half changed, so the caller works on a copy.

mod add;
mod agents;
mod attributes;
mod env;
mod references;
mod security;
mod sidecar;
mod sizing;

pub use self::agents::{Job, add_agent};
pub use self::sidecar::{add_sidecar, remove_sidecar};
