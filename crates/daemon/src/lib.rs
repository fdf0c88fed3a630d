//! What every long-running binnacle process needs. Nothing here knows of injection or collectors.
//!
//! - Talking to Kubernetes: [`api`], [`watch`], [`lease`] and [`forward`].
//! - Serving: [`server`] and [`tls`].
//! - Scheduling work: [`queue`] and [`heavy`].
//! - The life of the process: [`readiness`], [`log`] and [`shutdown`].

pub mod api;
mod client;
#[cfg(test)]
mod fake;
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
