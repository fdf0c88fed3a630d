//! Random numbers that are the same in every run.

/// A linear congruential generator.
pub struct Random {
    state: u64,
}

impl Default for Random {
    fn default() -> Self {
        Self { state: 1 }
    }
}

impl Random {
    /// The next number, from 0 to 1.
    pub fn fraction(&mut self) -> f64 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 11) as f64 / (1u64 << 53) as f64
    }
}
