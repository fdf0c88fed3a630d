//! Waits for something that other processes bring about.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Repeats a check until it passes. After so many seconds, it fails with the check's last error.
pub async fn eventually<T>(seconds: u64, mut check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        match check().await {
            Err(_) if Instant::now() < deadline => sleep(POLL_INTERVAL).await,
            outcome => return outcome,
        }
    }
}
