//! What follows from an OpenTelemetryCollector: its config, its ports and its container.

pub mod config;
pub mod container;
pub mod ports;
pub mod rights;
pub mod upgrade;
