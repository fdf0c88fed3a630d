//! The guard without root. Real cgroups are in the agent's kernel tests.
#![allow(clippy::unwrap_used)]

mod config;
mod properties;
#[cfg(target_os = "linux")]
mod trees;
