//! Decides when a process's mappings are read again.

use std::time::{Duration, Instant};

use crate::time_budget::TimeBudget;

/// A starting program maps its libraries in a burst, and a JIT compiler changes its mappings for ever. So a process may
/// cost this much CPU at once in reads, and gains a second more in so many.
const BURST: Duration = Duration::from_millis(50);
const REFILL_RATIO: u32 = 2000;
const FIRST_BACKOFF: Duration = Duration::from_millis(10);
/// Mappings are read again after this long in any case.
const MAX_AGE: Duration = Duration::from_secs(120);

/// What a sample says of its process's mappings.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// The kernel's count of pages of code. It leaves out code that is also writable.
    pub executable_pages: u64,
    /// Whether an address lay in no known mapping. More often than new code, that means a failed unwind.
    pub has_unknown_address: bool,
    /// Whether the process generates code. Its count of pages then changes all the time, and means little by itself.
    pub generates_code: bool,
}

/// When one process's mappings were read, and at what cost.
pub struct Rereads {
    last_attempt: Option<Instant>,
    /// The count of pages at the last read that succeeded.
    executable_pages: Option<u64>,
    /// The time that must pass before an unknown address alone causes a read.
    backoff: Duration,
    budget: TimeBudget,
}

impl Rereads {
    /// The state of a process whose mappings have not been read.
    pub fn new() -> Self {
        let budget = TimeBudget::new(BURST, REFILL_RATIO);
        Self { last_attempt: None, executable_pages: None, backoff: Duration::ZERO, budget }
    }

    /// Makes a read due, with a whole budget and no backoff.
    pub fn renew(&mut self) {
        *self = Self { last_attempt: self.last_attempt, ..Self::new() };
    }

    /// Records that the mappings have changed, though the count of pages has not.
    pub fn note_change(&mut self) {
        self.executable_pages = None;
    }

    /// Whether a read has been tried.
    pub fn was_attempted(&self) -> bool {
        self.last_attempt.is_some()
    }

    /// Whether to read the mappings now.
    pub fn is_due(&self, evidence: Evidence, now: Instant) -> bool {
        let age = self.last_attempt.map_or(MAX_AGE, |attempt| now - attempt);
        let is_suspect = evidence.has_unknown_address && age >= self.backoff;
        (self.has_changed(evidence) || is_suspect || age >= MAX_AGE) && !self.budget.is_spent()
    }

    /// Records an attempt that took so much CPU time.
    pub fn record(&mut self, evidence: Evidence, succeeded: bool, cost: Duration, now: Instant) {
        if !self.has_changed(evidence) {
            self.backoff = (self.backoff * 2).clamp(FIRST_BACKOFF, MAX_AGE);
        }
        if succeeded {
            self.executable_pages = Some(evidence.executable_pages);
        }
        self.last_attempt = Some(now);
        self.budget.spend(cost);
    }

    fn has_changed(&self, evidence: Evidence) -> bool {
        let count_matters = !evidence.generates_code || evidence.has_unknown_address;
        self.executable_pages.is_none_or(|pages| pages != evidence.executable_pages && count_matters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAME: Evidence = Evidence { executable_pages: 1, has_unknown_address: false, generates_code: false };
    const CHANGED: Evidence = Evidence { executable_pages: 2, ..SAME };
    const SUSPECT: Evidence = Evidence { has_unknown_address: true, ..SAME };

    #[test]
    fn a_change_is_read_at_once_and_a_suspicion_ever_more_rarely() {
        let start = Instant::now();
        let mut rereads = Rereads::new();
        for (millis, evidence, is_due) in [
            (0, SAME, true),
            (1, SAME, false),
            (2, SUSPECT, true),
            (11, SUSPECT, false),
            (12, SUSPECT, true),
            (31, SUSPECT, false),
            (32, SUSPECT, true),
            (120_031, SAME, false),
            (120_032, SAME, true),
            (120_033, CHANGED, true),
            (120_034, CHANGED, false),
            (120_035, Evidence { generates_code: true, ..SAME }, false),
            (120_036, Evidence { generates_code: true, ..SUSPECT }, true),
        ] {
            let now = start + Duration::from_millis(millis);
            assert_eq!(rereads.is_due(evidence, now), is_due, "at {millis} ms");
            if is_due {
                rereads.record(evidence, true, Duration::ZERO, now);
            }
        }
    }

    #[test]
    fn a_failed_read_is_tried_again_until_the_budget_is_spent() {
        let (mut rereads, now) = (Rereads::new(), Instant::now());
        rereads.record(SAME, false, BURST / 2, now);
        assert!(rereads.is_due(SAME, now));
        rereads.record(SAME, false, BURST * 100, now);
        assert!(!rereads.is_due(SAME, now));
        rereads.renew();
        assert!(rereads.is_due(SAME, now) && rereads.was_attempted());
    }
}
