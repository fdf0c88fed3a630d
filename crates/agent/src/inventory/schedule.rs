//! When to look at a container again. Programs change mostly soon after they start, so every delay grows with age.

use std::time::{Duration, Instant};

use super::telemetry;

const SECOND: Duration = Duration::from_secs(1);
/// From this age on, a process is checked only when its telemetry is.
const REST_SECONDS: u64 = 60;
const MAX_UNSETTLED_DELAY: Duration = Duration::from_secs(120);
const MAX_SETTLED_DELAY: Duration = Duration::from_secs(3600);
const MAX_SEARCH_DELAY: Duration = Duration::from_secs(600);

/// Points in time that all containers share, so that the agent wakes once for all of them.
#[derive(Clone, Copy)]
pub struct Grid {
    pub origin: Instant,
}

impl Grid {
    /// The first whole number of periods from the origin that is after `now`.
    pub fn next(self, now: Instant, period: Duration) -> Instant {
        let into_period = (now - self.origin).as_nanos() % period.as_nanos().max(1);
        now + period - Duration::from_nanos(into_period as u64)
    }
}

/// How often to check that a main process of this age is still the same.
pub fn check_period(age: Duration) -> Duration {
    match age.as_secs() {
        0..10 => SECOND,
        10..REST_SECONDS => 5 * SECOND,
        _ => telemetry::INTERVAL,
    }
}

/// Whether a main process of this age is checked at the slowest pace.
pub fn is_at_rest(age: Duration) -> bool {
    age.as_secs() >= REST_SECONDS
}

/// How long to wait before identifying a main process of this age again, if it stays the same.
pub fn identify_delay(age: Duration, is_settled: bool) -> Duration {
    if is_settled { age.saturating_mul(3).min(MAX_SETTLED_DELAY) } else { (age / 3).min(MAX_UNSETTLED_DELAY) }
}

/// How long to wait before walking `/proc` again for a container that has been missing for this long.
pub fn search_delay(missing_for: Duration) -> Duration {
    missing_for.clamp(SECOND, MAX_SEARCH_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_from_different_times_meet_on_the_grid() {
        let origin = Instant::now();
        for (now_millis, period, next) in [(0, 30, 30), (29_999, 30, 30), (30_001, 30, 60), (26_500, 5, 30)] {
            let found = Grid { origin }.next(origin + Duration::from_millis(now_millis), period * SECOND);
            assert_eq!(found, origin + next * SECOND, "{now_millis}");
        }
    }

    #[test]
    fn delays_grow_with_age_up_to_a_bound() {
        for (age, unsettled, settled, search) in [(0, 0, 0, 1), (30, 10, 90, 30), (86_400, 120, 3600, 600)] {
            let age = age * SECOND;
            let delays = [identify_delay(age, false), identify_delay(age, true), search_delay(age)];
            assert_eq!(delays.map(|delay| delay.as_secs()), [unsettled, settled, search]);
        }
    }
}
