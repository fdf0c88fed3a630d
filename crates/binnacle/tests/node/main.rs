//! binnacle as a user installs it, on one real node. `just test-node` starts the node; the tests take turns on it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod availability;
mod chart;
mod check;
mod cluster;
mod gateway;
mod install;
mod inventory;
mod migrate;
mod neighbours;
mod profiles;
mod qos;
mod rollback;
mod runtimes;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
mod why;
