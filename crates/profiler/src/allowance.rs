//! Bounds the share of time that some optional work takes, while letting it come in bursts.

use std::time::{Duration, Instant};

pub struct Allowance {
    burst: Duration,
    earned_in: u32,
    /// From then on a whole burst is saved up again.
    recovered_at: Instant,
}

impl Allowance {
    /// It starts with `burst`, never saves more, and earns a second in `earned_in`.
    pub fn new(burst: Duration, earned_in: u32) -> Self {
        Self { burst, earned_in, recovered_at: Instant::now() }
    }

    pub fn is_spent(&self) -> bool {
        self.recovered_at > Instant::now() + self.burst * self.earned_in
    }

    pub fn spend(&mut self, time: Duration) {
        self.recovered_at = self.recovered_at.max(Instant::now()) + time * self.earned_in;
    }
}
