//! Chooses a sampling clock that keeps step with nothing.
//!
//! A clock of 20 Hz ticks at the same two points of every 100 ms period of a CPU quota. A throttled pod that runs at one
//! of them is counted many times over, and the others not at all. So the clock ticks a little faster than was asked for,
//! at a period that drifts evenly through such cycles. The BPF program skips the surplus of ticks at random, which favours
//! no point of any cycle and leaves the frequency as it was asked for.

const SECOND: u64 = 1_000_000_000;
/// In nanoseconds: the kernel's usual ticks, the period of a CPU quota, and the timers of programs.
const COMMON_CYCLES: [u64; 5] = [1_000_000, 4_000_000, 10_000_000, 100_000_000, SECOND];
/// The tick is between these shares of the period that was asked for. A shorter one skips more, which adds noise.
const SHORTEST: f64 = 0.90;
const LONGEST: f64 = 0.98;
/// A prime, so that few candidates are round numbers.
const CANDIDATES: u32 = 211;
/// A pattern that repeats only after more ticks than this is fine enough to be harmless.
const MAX_PATTERN_LENGTH: u32 = 32;

/// How a CPU's clock is set for a frequency.
pub struct Clock {
    /// The time between two ticks.
    pub tick_nanos: u64,
    /// How many of every 2^32 ticks take no sample.
    pub skipped_ticks: u32,
}

impl Clock {
    /// A clock that gives `frequency` samples a second on average.
    pub fn new(frequency: u32) -> Self {
        let period = SECOND / u64::from(frequency);
        let candidate = |index| {
            let share = SHORTEST + (LONGEST - SHORTEST) * f64::from(index) / f64::from(CANDIDATES);
            (period as f64 * share) as u64
        };
        // A program's own loop may well run at the frequency that was asked for.
        let cost =
            |tick: &u64| COMMON_CYCLES.iter().chain([&period]).map(|cycle| resonance(*tick, *cycle)).sum::<f64>();
        let tick_nanos = (0..CANDIDATES).map(candidate).min_by_key(|tick| cost(tick) as u64).unwrap_or(period);
        Self { tick_nanos, skipped_ticks: (((period - tick_nanos) << 32) / period) as u32 }
    }
}

/// How close two periods are to keeping step: large if a few of the longer one are nearly a whole number of the shorter.
fn resonance(one: u64, other: u64) -> f64 {
    let ratio = one.max(other) as f64 / one.min(other) as f64;
    let of_pattern = |length: u32| {
        let multiple = ratio * f64::from(length);
        1.0 / (f64::from(length) * (multiple - multiple.round()).abs())
    };
    (1..=MAX_PATTERN_LENGTH).map(of_pattern).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_frequency_covers_a_quotas_period_evenly_and_keeps_its_rate() {
        for frequency in (1..=1000).chain([2000, 5000, 10_000]) {
            let Clock { tick_nanos, skipped_ticks } = Clock::new(frequency);
            let rate = SECOND as f64 / tick_nanos as f64 * (1.0 - f64::from(skipped_ticks) / 2f64.powi(32));
            assert!((rate / f64::from(frequency) - 1.0).abs() < 1e-4, "{frequency} Hz gives {rate}");

            // Each tenth of a cycle stands for a pod that runs only then.
            let ticks = (20 * u64::from(frequency)).max(400);
            for cycle in [100_000_000, SECOND, SECOND / u64::from(frequency)] {
                let mut tenths = [0; 10];
                for tick in 0..ticks {
                    tenths[(tick * tick_nanos % cycle * 10 / cycle) as usize] += 1;
                }
                let is_fair = |count: &u64| (0.85..=1.15).contains(&(*count as f64 * 10.0 / ticks as f64));
                assert!(tenths.iter().all(is_fair), "{frequency} Hz in a cycle of {cycle} ns: {tenths:?}");
            }
        }
    }
}
