//! binnacle as a user installs it, on one real node. `just test-node` starts the node; the tests take turns on it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod availability;
mod chart;
mod check;
mod cluster;
mod install;
mod migrate;
mod profiles;
mod qos;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
