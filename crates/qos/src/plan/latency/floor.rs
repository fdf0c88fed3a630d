//! Keeps batch pods alive while others want every CPU.
//!
//! An idle cgroup then gets well under 1%, and its probes fail. So the pods get a small weight instead. What a weight is
//! worth depends on which services are busy, so it is found by what the pods get with it.

use std::ops::RangeInclusive;

/// The weight is aimed at this many times the floor.
const AIM: f64 = 1.5;
/// On one tick, it grows by at least the first factor and at most the second.
const GROWTH: RangeInclusive<f64> = 2.0..=32.0;
/// Idle pods get a weight after starving for so many ticks in a row. One such tick is a burst, and fails no probe for good.
const STARVED_TICKS: u32 = 2;
/// The weight is lowered once the pods get more than this many times the floor.
const ROOMY: f64 = 3.0;
/// That has to last for so many ticks. They double with each return to idle, so that bursts of load cause few writes.
const ROOMY_TICKS: RangeInclusive<u32> = 10..=640;

/// What some batch pods had on one tick.
pub struct Supply {
    /// The cores that they used, or that nothing used.
    pub cores: f64,
    /// The cores that they are to have.
    pub floor: f64,
    /// Whether they may have wanted more. Pods that sleep beside other batch work do not starve.
    pub may_want_more: bool,
    /// From the kernel's least weight to that of the heaviest of them.
    pub weights: RangeInclusive<u64>,
}

/// The weight of each of some batch pods, while they need one.
#[derive(Default)]
pub struct Floor {
    weight: Option<u64>,
    why: Option<String>,
    starved_ticks: u32,
    roomy_ticks: u32,
    /// How often the pods have lately gone back to being idle.
    returns: u32,
}

impl Floor {
    /// The weight, or `None` if the pods can be idle.
    pub fn weight(&self) -> Option<u64> {
        self.weight
    }

    /// Why there is a weight, if there is.
    pub fn why(&self) -> Option<&str> {
        self.why.as_deref()
    }

    /// Takes one tick. If the weight moves, it says why.
    pub fn advance(&mut self, supply: &Supply) -> Option<String> {
        let Supply { cores, floor, .. } = *supply;
        // A starved thread's wait shows only when it ends, so a tick with no sign of one does not start the count anew.
        self.starved_ticks = if cores < floor { self.starved_ticks.saturating_add(1) } else { 0 };
        self.roomy_ticks = if cores > ROOMY * floor { self.roomy_ticks.saturating_add(1) } else { 0 };
        if self.weight.is_none() && self.roomy_ticks > *ROOMY_TICKS.end() {
            self.returns = 0;
        }

        let weight = self.next_weight(supply);
        if weight == self.weight {
            return None;
        }
        self.returns += u32::from(weight.is_none());
        let comparison = if cores < floor { "under" } else { "well over" };
        let news = format!("{cores:.2} cores were left for batch pods, {comparison} their floor of {floor:.2}");
        self.why = weight.map(|_| news.clone());
        self.weight = weight;
        Some(news)
    }

    fn next_weight(&self, supply: &Supply) -> Option<u64> {
        let (least, most) = (*supply.weights.start(), *supply.weights.end());
        let scaled = |weight: u64, factor: f64| (weight as f64 * factor) as u64;
        let factor = AIM * supply.floor / supply.cores;
        let is_starved = supply.may_want_more && self.starved_ticks >= STARVED_TICKS;
        let roomy_ticks_needed = ROOMY_TICKS.start().saturating_mul(2u32.saturating_pow(self.returns));
        let is_roomy = self.roomy_ticks >= roomy_ticks_needed.min(*ROOMY_TICKS.end());
        match self.weight {
            _ if most < least => None,
            weight if is_starved => {
                Some(scaled(weight.unwrap_or(least), factor.clamp(*GROWTH.start(), *GROWTH.end())).min(most))
            }
            Some(weight) if is_roomy => Some(scaled(weight, factor)).filter(|weight| *weight > least),
            weight => weight,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn supply(cores: f64) -> Supply {
        Supply { cores, floor: 0.1, may_want_more: true, weights: 2..=4096 }
    }

    /// Two CPUs with a floor of 5%. `services` is the weight of those that want all of the CPUs, or 0.
    fn run(floor: &mut Floor, services: u64, ticks: usize) -> (f64, usize) {
        let cores = |floor: &Floor| {
            let weight = floor.weight().unwrap_or(3);
            2.0 * weight as f64 / (weight + services) as f64
        };
        let moves = (0..ticks).filter(|_| floor.advance(&supply(cores(floor))).is_some()).count();
        (cores(floor), moves)
    }

    #[test]
    fn the_floor_is_reached_in_three_ticks_is_kept_without_a_write_and_ends_with_the_load() {
        for services in [100, 1024, 20_000] {
            let mut floor = Floor::default();
            assert_eq!(run(&mut floor, 0, 20), (2.0, 0));
            let (cores, _) = run(&mut floor, services, 3);
            assert!((0.1..=0.3).contains(&cores), "{services}: {cores}");
            assert_eq!(run(&mut floor, services, 100).1, 0);
            run(&mut floor, 0, 13);
            assert_eq!(floor.weight(), None);
        }
    }

    #[test]
    fn an_hour_of_bursts_causes_few_writes() {
        for (burst, most_moves) in [(1, 0), (3, 6)] {
            let mut floor = Floor::default();
            let moves: usize = (0..200).map(|_| run(&mut floor, 1024, burst).1 + run(&mut floor, 0, 15).1).sum();
            assert!(moves <= most_moves, "{moves}");
        }
    }

    #[test]
    fn pods_get_no_more_than_their_own_weight_and_none_if_they_sleep_or_have_no_floor() {
        for (supply, expected) in [
            (Supply { weights: 2..=100, ..supply(0.0) }, Some(100)),
            (Supply { may_want_more: false, ..supply(0.0) }, None),
            (Supply { floor: 0.0, ..supply(0.0) }, None),
        ] {
            let mut floor = Floor::default();
            (0..9).for_each(|_| drop(floor.advance(&supply)));
            assert_eq!(floor.weight(), expected);
        }
    }
}
