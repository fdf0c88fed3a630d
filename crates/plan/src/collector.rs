//! What follows from an OpenTelemetryCollector: its config, its ports and its container.
//!
//! ```text
//! config --> listeners, health --> ports --> probe --> container
//!    |                               `-----> defaults
//!    `-----> rights
//! ```

pub mod config;
pub mod container;
pub mod correction;
pub mod defaults;
pub mod hash;
pub mod health;
pub mod listeners;
pub mod ports;
mod probe;
pub mod rights;
pub mod upgrade;
pub mod variables;
pub mod view;
