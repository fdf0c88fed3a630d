//! Bounds the share of time that some optional work takes, while letting it come in bursts.

use std::time::{Duration, Instant};

/// A token bucket of working time.
pub struct TimeBudget {
    burst: Duration,
    refill_ratio: u32,
    /// The moment at which the bucket is full again.
    full_at: Instant,
}

impl TimeBudget {
    /// A budget that starts with `burst` and never holds more. It gains a second in every `refill_ratio` seconds.
    pub fn new(burst: Duration, refill_ratio: u32) -> Self {
        Self { burst, refill_ratio, full_at: Instant::now() }
    }

    /// Whether the work must pause.
    pub fn is_spent(&self) -> bool {
        self.full_at > Instant::now() + self.burst * self.refill_ratio
    }

    /// Whether it is as good as new.
    pub fn is_full(&self) -> bool {
        self.full_at <= Instant::now()
    }

    /// Records work that was done. It may have taken more than was left.
    pub fn spend(&mut self, time: Duration) {
        self.full_at = self.full_at.max(Instant::now()) + time * self.refill_ratio;
    }
}
