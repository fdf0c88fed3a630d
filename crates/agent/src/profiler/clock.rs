//! Chooses a sampling clock that keeps step with nothing.
//!
//! A clock of 20 Hz ticks at the same two points of every 100 ms period of a CPU quota. A throttled pod that runs at one
//! of them is counted many times over, and the others not at all. So the clock ticks a little faster than was asked for,
//! at a period that drifts evenly through such cycles. The BPF program skips the surplus of ticks at random, which favours
//! no point of any cycle and leaves the frequency as it was asked for.
//!
//! The CPUs must not keep step with each other either. A sample on one CPU wakes the agent, which may then run on another.
//! If that one's tick always came just afterwards, it would find the agent there, and miss the program that it displaced.

const SECOND: u64 = 1_000_000_000;
/// In nanoseconds: the kernel's usual ticks, the period of a CPU quota, and the timers of programs.
const COMMON_CYCLES: [u64; 5] = [1_000_000, 4_000_000, 10_000_000, 100_000_000, SECOND];
/// The tick is between these shares of the period that was asked for. A shorter one skips more, which adds noise.
const SHORTEST: f64 = 0.90;
const LONGEST: f64 = 0.98;
/// A prime, so that few candidates are round numbers.
const CANDIDATES: u32 = 211;
/// A pattern that repeats only after more ticks than this is fine enough to be harmless.
const MAX_PATTERN_LENGTH: u32 = 64;
/// The CPUs take turns among this many different ticks. More would leave some with a tick close to a common cycle.
const DIFFERENT_TICKS: usize = 8;
/// All candidates are close to each other, so at full weight their resonance would drown that with the common cycles.
const WEIGHT_OF_OTHER_CPUS: f64 = 0.1;

/// How the CPUs' clocks are set for a frequency.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The times between two ticks.
    ticks: [u64; DIFFERENT_TICKS],
    /// For each of them, how many of every 2^32 ticks take no sample. `profile.c` has an array of this length.
    pub skipped_ticks: [u32; DIFFERENT_TICKS],
}

/// A time between two ticks that could be chosen.
struct Candidate {
    tick: u64,
    /// Its resonance with the cycles so far, added up.
    cost: f64,
}

impl Clock {
    /// A clock that gives `frequency` samples a second on average.
    pub fn new(frequency: u32) -> Self {
        let period = SECOND / u64::from(frequency);
        let candidate = |index| {
            let share = SHORTEST + (LONGEST - SHORTEST) * f64::from(index) / f64::from(CANDIDATES);
            let tick = (period as f64 * share) as u64;
            // A program's own loop may well run at the frequency that was asked for.
            let cost = COMMON_CYCLES.iter().chain([&period]).map(|cycle| resonance(tick, *cycle)).sum();
            Candidate { tick, cost }
        };
        let mut candidates: Vec<Candidate> = (0..CANDIDATES).map(candidate).collect();
        let ticks = std::array::from_fn(|_| {
            let best = candidates.iter().min_by(|one, other| one.cost.total_cmp(&other.cost));
            let chosen = best.map_or(period, |candidate| candidate.tick);
            // Each tick that is chosen is one more cycle for the later ones to avoid.
            for candidate in &mut candidates {
                candidate.cost += WEIGHT_OF_OTHER_CPUS * resonance(candidate.tick, chosen);
            }
            chosen
        });
        Self { ticks, skipped_ticks: ticks.map(|tick| (((period - tick) << 32) / period) as u32) }
    }

    /// The time between two ticks of a CPU.
    pub fn tick_nanos(&self, cpu: u32) -> u64 {
        self.ticks[cpu as usize % DIFFERENT_TICKS]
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

    fn frequencies() -> impl Iterator<Item = u32> {
        (1..=1000).chain([2000, 5000, 10_000])
    }

    /// How many of so many ticks fall in each tenth of a cycle, over a fair share.
    fn shares_of_tenths(tick: u64, ticks: u64, cycle: u64) -> [f64; 10] {
        let mut tenths = [0.0; 10];
        for index in 0..ticks {
            tenths[(index * tick % cycle * 10 / cycle) as usize] += 10.0 / ticks as f64;
        }
        tenths
    }

    #[test]
    fn every_cpu_covers_a_quotas_period_evenly_and_keeps_its_rate() {
        for frequency in frequencies() {
            let clock = Clock::new(frequency);
            let period = SECOND / u64::from(frequency);
            for (tick, skipped) in clock.ticks.into_iter().zip(clock.skipped_ticks) {
                let rate = SECOND as f64 / tick as f64 * (1.0 - f64::from(skipped) / 2f64.powi(32));
                assert!((rate / f64::from(frequency) - 1.0).abs() < 1e-4, "{frequency} Hz gives {rate}");

                // Each tenth of a cycle stands for a pod that runs only then.
                for cycle in [100_000_000, SECOND, period] {
                    let shares = shares_of_tenths(tick, (20 * u64::from(frequency)).max(400), cycle);
                    let is_fair = shares.iter().all(|share| (0.85..=1.15).contains(share));
                    assert!(is_fair, "{frequency} Hz, a tick of {tick} ns in a cycle of {cycle} ns: {shares:?}");
                }
            }
        }
    }

    #[test]
    fn a_cpus_ticks_fall_evenly_between_those_of_its_neighbours() {
        for frequency in frequencies() {
            let clock = Clock::new(frequency);
            for cpu in 1..DIFFERENT_TICKS as u32 {
                let shares = shares_of_tenths(clock.tick_nanos(cpu), 1000, clock.tick_nanos(cpu - 1));
                let is_fair = shares.iter().all(|share| (0.7..=1.3).contains(share));
                assert!(is_fair, "{frequency} Hz on CPU {cpu}: {shares:?}");
            }
        }
    }
}
