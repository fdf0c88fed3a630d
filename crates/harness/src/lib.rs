//! Real programs for tests: a throwaway control plane on loopback, operators beside it, and a runner for cases.

pub mod bench;
pub mod cases;
mod cluster;
mod control_plane;
pub mod demo;
pub mod node;
mod operator;
mod ready;
mod usage;

use std::time::Duration;

pub use cluster::{Cluster, objects};
pub use control_plane::ControlPlane;
pub use operator::Operator;
pub use ready::ReadyMarker;
pub use usage::Usage;

/// Repeats a check until it passes, or fails with its last error.
pub async fn eventually<T>(seconds: u64, mut check: impl AsyncFnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let deadline = tokio::time::Instant::now() + Duration::from_secs(seconds);
    loop {
        match check().await {
            Err(_) if tokio::time::Instant::now() < deadline => tokio::time::sleep(Duration::from_millis(100)).await,
            outcome => return outcome,
        }
    }
}
