//! Step 2: the resources that the requests refer to, and the rules of the pod's namespace.
//!
//! Only ConfigMaps and claims are looked up later, since which of them matter shows as the pod is changed.

mod agents;
mod context;
mod limits;
mod preload;
mod resources;

pub use self::agents::{AgentRequest, agents};
pub use self::context::{Context, OwnVolume};
pub use self::limits::ResourceRules;
pub use self::preload::Preload;
pub use self::resources::collector;
