//! Step 2: the resources that the requests refer to, and the rules of the pod's namespace.
//!
//! Only ConfigMaps and claims are looked up later, since which of them matter shows as the pod is changed.

mod agents;
mod auto;
mod context;
mod earlier;
mod limits;
mod mismatch;
mod preload;
mod resources;
mod sightings;

pub use self::agents::{AgentRequest, agents};
pub use self::auto::complete as complete_auto;
pub use self::context::{Context, OwnVolume};
pub use self::limits::ResourceRules;
pub use self::preload::{Preload, is_loaded_by_library};
pub use self::resources::collector;
