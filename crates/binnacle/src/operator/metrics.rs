//! The operator's Prometheus metrics, and the endpoint that serves them.

mod endpoint;
mod registry;

pub use self::endpoint::Endpoint;
pub use self::registry::Metrics;
