//! What every long-running binnacle process needs. Nothing here knows of injection or collectors.

pub mod api;
mod client;
pub mod forward;
pub mod heavy;
pub mod lease;
pub mod log;
pub mod queue;
pub mod readiness;
pub mod server;
pub mod shutdown;
pub mod tls;
pub mod watch;
