//! Waits for the API server to take up a change.

use std::time::Duration;

use anyhow::{Result, anyhow};
use backon::{ConstantBuilder, Retryable};
use tokio::time::Instant;

const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Repeats an attempt until it succeeds or the time is up. `what` completes "waited 30 s for".
pub async fn wait_for<F: Future<Output = Result<()>>>(what: &str, attempt: impl FnMut() -> F) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    attempt
        .retry(ConstantBuilder::new().with_delay(POLL_INTERVAL).without_max_times())
        .when(|_| Instant::now() <= deadline)
        .await
        .map_err(|error| anyhow!("waited {} s for {what}: {error}", TIMEOUT.as_secs()))
}
