//! When an export that failed is tried again.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::time::Instant;

use super::outcome::{Failure, Outcome};

/// The delays between attempts: 0.5 to 1 s at first, doubling up to 15 to 30 s.
///
/// The jitter lengthens a delay by up to as much again, so that the nodes do not all come back at once.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(15))
    .with_jitter()
    .without_max_times();

/// Repeats `attempt` until it succeeds, fails permanently, or could next start only after the deadline.
pub async fn until<F: Future<Output = Outcome>>(deadline: Instant, attempt: impl FnMut() -> F) -> Outcome {
    let time_left = || deadline.saturating_duration_since(Instant::now());
    attempt
        .retry(BACKOFF)
        .adjust(|failure, backoff| delay_before_retry(failure, backoff?, time_left()))
        .notify(|failure, delay| {
            let cause = failure.cause();
            tracing::warn!(cause, retry_in_seconds = delay.as_secs_f32(), "a profile was not delivered");
        })
        .await
}

/// How long to wait before the next attempt, or `None` to give up. The endpoint can lengthen the back-off only.
fn delay_before_retry(failure: &Failure, backoff: Duration, time_left: Duration) -> Option<Duration> {
    let Failure::Retryable { retry_after, .. } = failure else { return None };
    let delay = backoff.max(retry_after.unwrap_or_default());
    (delay <= time_left).then_some(delay)
}

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;

    use super::*;

    #[test]
    fn the_back_off_doubles_up_to_half_a_minute_and_does_not_end() {
        let mut delays = BACKOFF.build();
        for longest in [1, 2, 4, 8, 16, 30, 30, 30].map(Duration::from_secs) {
            let delay = delays.next().unwrap();
            assert!((longest / 2..=longest).contains(&delay), "{delay:?} for {longest:?}");
        }
        assert!(delays.nth(1000).is_some());
    }

    #[test]
    fn the_longer_of_the_two_waits_is_taken_if_there_is_time_for_it() {
        let seconds = Duration::from_secs;
        let retryable =
            |asked: Option<u64>| Failure::Retryable { cause: String::new(), retry_after: asked.map(seconds) };
        for (failure, time_left, delay) in [
            (retryable(None), 300, Some(4)),
            (retryable(Some(1)), 300, Some(4)),
            (retryable(Some(60)), 300, Some(60)),
            (retryable(Some(u64::MAX)), 300, None),
            (retryable(None), 4, Some(4)),
            (retryable(None), 3, None),
            (Failure::Permanent { cause: String::new() }, 300, None),
        ] {
            assert_eq!(delay_before_retry(&failure, seconds(4), seconds(time_left)), delay.map(seconds), "{failure:?}");
        }
    }
}
