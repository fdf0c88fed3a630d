//! Which workloads are restarted together, and when to stop.

use std::collections::{BTreeSet, VecDeque};

use super::blocker::Blocker;
use super::candidate::Target;
use super::change::Change;
use super::outcome::{Outcome, SkipReason};

/// How many workloads a wave has at most, unless the user says otherwise.
pub const DEFAULT_PARALLEL: u8 = 3;

/// The progress of one run through its targets.
///
/// A workload goes alone if it is the first, or if it gets a change that no workload has stayed up with in this run.
#[derive(Debug)]
pub struct Waves {
    queue: VecDeque<Target>,
    parallel: usize,
    /// Whether a restart that does no harm and no good stops the run.
    stops_if_not_cured: bool,
    proven: BTreeSet<Change>,
    has_repaired_any: bool,
    is_stopped: bool,
}

impl Waves {
    /// A run of `binnacle repair`, whose waves have up to `parallel` workloads.
    pub fn for_user(mut targets: Vec<Target>, parallel: u8) -> Self {
        // A workload that an earlier restart may have left down goes first, so that no second one joins it.
        targets.sort_by(|a, b| (a.earlier.is_none(), a.earlier, &a.id).cmp(&(b.earlier.is_none(), b.earlier, &b.id)));
        Self {
            queue: targets.into(),
            parallel: parallel.into(),
            stops_if_not_cured: false,
            proven: BTreeSet::new(),
            has_repaired_any: false,
            is_stopped: false,
        }
    }

    /// A run of a policy. Nobody watches it, so it also stops if a restart does not help.
    pub fn for_policy(targets: Vec<Target>) -> Self {
        Self { stops_if_not_cured: true, ..Self::for_user(targets, DEFAULT_PARALLEL) }
    }

    /// Takes the next wave, which is empty once the run is over. Its outcomes must be given to [`Self::finish`].
    pub fn next_wave(&mut self) -> Vec<Target> {
        if self.is_stopped {
            return Vec::new();
        }
        let is_proven =
            |target: &&Target| self.has_repaired_any && target.changes.iter().all(|it| self.proven.contains(it));
        let next = || self.queue.iter().take(self.parallel);
        let size = match next().take_while(|target| target.is_unfinished()).count() {
            0 => next().take_while(is_proven).count().max(1),
            unfinished => unfinished,
        };
        self.queue.drain(..size.min(self.queue.len())).collect()
    }

    /// Takes the outcome of one target of the wave.
    pub fn finish(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Repaired(changes) => {
                self.has_repaired_any = true;
                self.proven.extend(changes.iter().cloned());
            }
            Outcome::NotCured(_) => self.is_stopped |= self.stops_if_not_cured,
            Outcome::LeftAlone(SkipReason::Blocked(Blocker::Stopped(_)))
            | Outcome::AgentBroken(_)
            | Outcome::Behind(_)
            | Outcome::Superseded(_)
            | Outcome::Failed(_)
            | Outcome::Error(_) => self.is_stopped = true,
            Outcome::LeftAlone(_) | Outcome::Unproven(_) => {}
        }
    }

    /// The changes that need no trial.
    pub fn proven(&self) -> &BTreeSet<Change> {
        &self.proven
    }

    /// Whether an outcome has stopped the run.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }
}
