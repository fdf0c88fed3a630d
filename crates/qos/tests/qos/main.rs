//! The guard without root. Real cgroups are in the agent's kernel tests.
#![allow(clippy::unwrap_used)]

mod config;
#[cfg(target_os = "linux")]
mod eviction;
mod latency;
mod properties;
#[cfg(target_os = "linux")]
mod recovery;
#[cfg(target_os = "linux")]
mod suppression;
#[cfg(target_os = "linux")]
mod tree;
#[cfg(target_os = "linux")]
mod trees;
