//! Keeps the last minute of readings, and each pod's totals.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::reading::{PodName, Reading, Waits};

/// Readings are merged into slots of this length, so that the memory does not depend on the tick.
const SLOT_TIME: Duration = Duration::from_secs(5);
const SLOTS: usize = 12;

/// What is remembered of a node's waits.
#[derive(Debug, Default)]
pub struct History {
    /// Oldest first.
    slots: VecDeque<Reading>,
    /// The totals of the pods that still exist.
    pub totals: BTreeMap<PodName, Totals>,
}

/// All that has been measured of one pod.
#[derive(Debug, Default)]
pub struct Totals {
    /// Its own waits, without their culprits.
    pub waits: Waits,
    /// The time that other pods have waited for it.
    pub caused: Duration,
}

impl History {
    /// Takes the next reading.
    pub fn add(&mut self, reading: &Reading) {
        match self.slots.back_mut() {
            Some(newest) if newest.time < SLOT_TIME => newest.add(reading),
            _ => self.slots.push_back(reading.clone()),
        }
        if self.slots.len() > SLOTS {
            self.slots.pop_front();
        }
        for (pod, waits) in &reading.pods {
            self.totals.entry(pod.clone()).or_default().waits.add_without_culprits(waits);
            for (culprit, blame) in &waits.culprits {
                self.totals.entry(culprit.clone()).or_default().caused += blame.time;
            }
        }
    }

    /// The readings of about the last minute, as one.
    pub fn last_minute(&self) -> Reading {
        let mut sum = Reading::default();
        for slot in &self.slots {
            sum.add(slot);
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use binnacle_api::neighbours::Cause;

    use super::*;
    use crate::testing::reading;

    #[test]
    fn a_minute_is_kept_and_the_totals_go_on() {
        let mut history = History::default();
        for _ in 0..100 {
            history.add(&reading(&[("ns/a", "ns/b", 10)]));
        }
        let minute = history.last_minute();
        assert_eq!(minute.time, Duration::from_secs(60));
        assert_eq!(minute.pods["ns/a"].culprits["ns/b"].time, Duration::from_millis(600));
        assert_eq!(history.totals["ns/a"].waits.time_for(Cause::Neighbours), Duration::from_secs(1));
        assert_eq!(history.totals["ns/b"].caused, Duration::from_secs(1));
    }
}
