//! From a noisy budget to a limit that seldom changes. It has no clock: it is given one budget each tick.

use std::collections::VecDeque;

/// A difference within this share of the CPUs changes nothing.
const DEAD_BAND: f64 = 0.02;
/// A drop of this share of the CPUs is a step, however noisy the budget is.
const SURE_STEP: f64 = 0.25;
/// The limit rises by at most this share of the CPUs in one tick.
const MAX_RAISE: f64 = 0.1;
/// A drop of this many times the noise is a step.
const STEP_OVER_NOISE: f64 = 3.0;
/// The noise is averaged over about this many ticks.
const NOISE_TICKS: usize = 30;
/// The first ticks count as one in this many, so that a single change does not set the noise.
const MIN_NOISE_TICKS: usize = 4;

/// Why the limit has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// There was no limit.
    First,
    /// The budget has dropped by a step.
    Cut,
    /// The budget has been a little lower, on average, for the hold time.
    Trim,
    /// The budget has been higher on every tick of the hold time.
    Raise,
    /// The floor has risen above the limit.
    Floor,
}

/// The limit for one tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// The limit, in cores.
    pub cores: f64,
    /// Why it has changed, if it has.
    pub change: Option<Move>,
}

/// Smooths budgets into limits: it cuts at once, and raises slowly.
#[derive(Default)]
pub struct Limiter {
    limit: Option<f64>,
    /// The budgets of the hold time, newest first, back to the last cut.
    budgets: VecDeque<f64>,
    /// The usual change of the budget between two ticks.
    noise: f64,
    /// How many changes the noise is averaged over so far.
    noise_ticks: usize,
}

impl Limiter {
    /// Takes one tick's budget, and gives the limit. The budget, the floor and the capacity are in cores.
    pub fn next(&mut self, budget: f64, floor: f64, capacity: f64, hold_ticks: usize) -> Limit {
        let budget = budget.max(floor);
        let dead_band = DEAD_BAND * capacity;
        let step = (STEP_OVER_NOISE * self.noise).clamp(2.0 * dead_band, SURE_STEP * capacity);
        self.update_noise(budget, step);
        self.budgets.push_front(budget);
        self.budgets.truncate(hold_ticks.max(1));

        let mean = self.budgets.iter().sum::<f64>() / self.budgets.len() as f64;
        let is_hold_over = self.budgets.len() >= hold_ticks;
        let (cores, change) = match self.limit {
            None => (budget, Some(Move::First)),
            Some(limit) if limit < floor => (floor, Some(Move::Floor)),
            Some(limit) if budget < limit - step => (budget, Some(Move::Cut)),
            Some(limit) if is_hold_over && mean < limit - dead_band.max(self.noise) => (mean, Some(Move::Trim)),
            Some(limit) if is_hold_over && self.budgets.iter().all(|budget| *budget > limit + dead_band) => {
                (mean.min(limit + MAX_RAISE * capacity), Some(Move::Raise))
            }
            Some(limit) => (limit, None),
        };
        if change == Some(Move::Cut) {
            self.budgets.truncate(1);
        }
        // A mean of values at the floor can round to just under it.
        let cores = cores.max(floor);
        self.limit = Some(cores);
        Limit { cores, change }
    }

    fn update_noise(&mut self, budget: f64, step: f64) {
        let Some(last_budget) = self.budgets.front() else { return };
        // The change is clipped, so that one step does not pass for noise afterwards.
        let change = (budget - last_budget).abs().min(step);
        self.noise_ticks = (self.noise_ticks + 1).min(NOISE_TICKS);
        self.noise += (change - self.noise) / self.noise_ticks.max(MIN_NOISE_TICKS) as f64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_cut_at_once_and_trimmed_or_raised_only_after_the_hold() {
        // There are 100 CPUs, a floor of 5, and a hold of three ticks.
        for (budgets, cores, change) in [
            (&[50.0][..], 50.0, Some(Move::First)),
            (&[-7.0], 5.0, Some(Move::First)),
            (&[50.0, 45.0], 45.0, Some(Move::Cut)),
            (&[50.0, 47.0], 50.0, None),
            (&[50.0, 47.0, 47.0, 47.0], 47.0, Some(Move::Trim)),
            (&[50.0, 49.0, 49.0, 49.0], 50.0, None),
            (&[50.0, 90.0, 90.0], 50.0, None),
            (&[50.0, 90.0, 90.0, 90.0], 60.0, Some(Move::Raise)),
            (&[50.0, 53.0, 53.0, 53.0], 53.0, Some(Move::Raise)),
            (&[50.0, 90.0, 51.0, 90.0], 50.0, None),
        ] {
            let mut limiter = Limiter::default();
            let limits: Vec<Limit> = budgets.iter().map(|budget| limiter.next(*budget, 5.0, 100.0, 3)).collect();
            assert_eq!(limits.last(), Some(&Limit { cores, change }), "{budgets:?}");
        }
    }

    #[test]
    fn a_higher_floor_raises_the_limit_at_once() {
        let mut limiter = Limiter::default();
        limiter.next(0.0, 5.0, 100.0, 3);
        assert_eq!(limiter.next(0.0, 6.0, 100.0, 3), Limit { cores: 6.0, change: Some(Move::Floor) });
    }
}
