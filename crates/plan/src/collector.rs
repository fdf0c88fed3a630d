//! What follows from an OpenTelemetryCollector: its config, its ports and its container.

pub mod config;
pub mod container;
pub mod correction;
pub mod defaults;
pub mod health;
pub mod ports;
pub mod rights;
pub mod upgrade;
pub mod variables;
