//! The operator's Prometheus metrics, and the endpoint that serves them.

mod endpoint;
mod registry;
mod telemetry;

pub use self::endpoint::Endpoint;
pub use self::registry::Metrics;
pub use self::telemetry::TelemetryTotals;
