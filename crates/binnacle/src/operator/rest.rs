//! Lets a loop that goes over all pods leave out turns while nothing changes.
//!
//! The larger the cluster, the more turns it leaves out, so its work at rest is the same at any size. It never stops
//! altogether, since some of what it reads is not watched, and some of its rules wait for time to pass.

use binnacle_daemon::watch;
use binnacle_plan::Settings;

/// So many turns after a change are all taken. What follows from a change can take a while to show.
const TURNS_TO_SETTLE: usize = 3;
/// Every node writes its status now and then, which changes nothing for pods.
const RESTLESS_KINDS: [&str; 1] = ["nodes"];

/// Decides which turns of one loop are taken.
pub struct Rest {
    /// How many objects a turn at rest may go over, on average.
    objects_per_turn: usize,
    /// How many objects the last pass went over.
    objects: usize,
    /// The watches' count of changes at the last turn.
    changes: u64,
    quiet_turns: usize,
}

impl Rest {
    /// A loop that takes every turn until it has told of a pass over more than so many objects.
    pub fn with_budget(objects_per_turn: usize) -> Self {
        Self { objects_per_turn, objects: 0, changes: 0, quiet_turns: 0 }
    }

    /// The same for a loop that reads all pods. Only rollback watches those, so without it the loop never rests.
    pub fn over_pods(objects_per_turn: usize, settings: &Settings) -> Self {
        Self::with_budget(if settings.rollback { objects_per_turn } else { usize::MAX })
    }

    /// Notes that a pass went over so many objects, and left no work undone.
    pub fn went_over(&mut self, objects: usize) {
        self.objects = objects;
    }

    /// Makes the loop take every turn, until it tells of another pass.
    pub fn stay_awake(&mut self) {
        self.objects = 0;
    }

    /// Counts a turn, and says whether to take it.
    pub fn is_due(&mut self) -> bool {
        self.is_due_after(watch::changes_except(&RESTLESS_KINDS))
    }

    fn is_due_after(&mut self, changes: u64) -> bool {
        self.quiet_turns = if changes == self.changes { self.quiet_turns + 1 } else { 0 };
        self.changes = changes;
        let turns_per_pass = self.objects.div_ceil(self.objects_per_turn).max(1);
        self.quiet_turns < TURNS_TO_SETTLE || self.quiet_turns.is_multiple_of(turns_per_pass)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(objects: usize) -> Rest {
        let mut rest = Rest::with_budget(100);
        rest.went_over(objects);
        assert!((0..TURNS_TO_SETTLE).all(|_| rest.is_due_after(1)));
        rest
    }

    #[test]
    fn the_work_at_rest_is_the_same_at_any_size() {
        for objects in [100, 1000, 50_000] {
            let mut rest = settled(objects);
            assert_eq!((0..1000).filter(|_| rest.is_due_after(1)).count() * objects, 1000 * 100);
        }
    }

    #[test]
    fn no_turn_is_left_out_while_no_pod_is_watched() {
        let mut rest = Rest::over_pods(100, &Settings { rollback: false, ..Settings::default() });
        rest.went_over(50_000);
        assert!((0..10).all(|_| rest.is_due_after(1)));
    }

    #[test]
    fn a_change_or_work_left_undone_ends_the_rest() {
        let mut rest = settled(50_000);
        assert!(!rest.is_due_after(1) && rest.is_due_after(2));
        let mut rest = settled(50_000);
        rest.stay_awake();
        assert!(rest.is_due_after(1));
    }
}
