//! The agent on the real kernel. It samples only processes and cgroups that these tests made.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod filters;
mod native;
mod otlp;
mod outputs;
mod runtimes;
mod support;
