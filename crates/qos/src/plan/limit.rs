//! From a noisy budget to a limit that seldom changes. It has no clock: it is given one budget each tick.

use std::collections::VecDeque;

/// Shares of the node's CPUs. A difference within the dead band changes nothing.
const DEAD_BAND: f64 = 0.02;
const WIDEST_BAND: f64 = 0.25;
const LARGEST_RAISE: f64 = 0.1;
/// A drop of this many times the usual change between ticks is a step and not noise.
const STEP: f64 = 3.0;
/// The usual change is averaged over about this many ticks.
const NOISE_TICKS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    First,
    Cut,
    /// The budget has been a little lower, on average, for the hold time.
    Trim,
    /// It has been higher on every tick of the hold time.
    Raise,
    /// The floor has risen.
    Floor,
}

#[derive(Default)]
pub struct Limiter {
    limit: Option<f64>,
    /// Newest first, back to the last cut.
    budgets: VecDeque<f64>,
    noise: f64,
    ticks: usize,
}

impl Limiter {
    /// All in cores. Gives the limit, and why if it has changed.
    pub fn next(&mut self, budget: f64, floor: f64, capacity: f64, hold_ticks: usize) -> (f64, Option<Move>) {
        let (budget, dead_band) = (budget.max(floor), DEAD_BAND * capacity);
        let step = (STEP * self.noise).clamp(2.0 * dead_band, WIDEST_BAND * capacity);
        if let Some(last) = self.budgets.front() {
            self.ticks = (self.ticks + 1).min(NOISE_TICKS);
            // Clipped, so that one step does not pass for noise afterwards.
            self.noise += ((budget - last).abs().min(step) - self.noise) / self.ticks.max(4) as f64;
        }
        self.budgets.push_front(budget);
        self.budgets.truncate(hold_ticks.max(1));
        let mean = self.budgets.iter().sum::<f64>() / self.budgets.len() as f64;
        let is_held = self.budgets.len() >= hold_ticks;
        let (limit, change) = match self.limit {
            None => (budget, Some(Move::First)),
            Some(limit) if limit < floor => (floor, Some(Move::Floor)),
            Some(limit) if budget < limit - step => (budget, Some(Move::Cut)),
            Some(limit) if is_held && mean < limit - dead_band.max(self.noise) => (mean, Some(Move::Trim)),
            Some(limit) if is_held && self.budgets.iter().all(|budget| *budget > limit + dead_band) => {
                (mean.min(limit + LARGEST_RAISE * capacity), Some(Move::Raise))
            }
            Some(limit) => (limit, None),
        };
        if change == Some(Move::Cut) {
            self.budgets.truncate(1);
        }
        // A mean of values at the floor can round to just under it.
        (*self.limit.insert(limit.max(floor)), change)
    }
}
