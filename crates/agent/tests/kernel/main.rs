//! The agent on the real kernel. It samples and throttles only processes and cgroups that these tests made.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clock;
mod filters;
mod history;
mod inventory;
mod native;
mod off_cpu;
mod otlp;
mod outputs;
mod qos;
mod runtimes;
mod sessions;
mod support;
mod volumes;
