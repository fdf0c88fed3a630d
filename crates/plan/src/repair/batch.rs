//! How many workloads are restarted at a time, and when to stop.

use super::outcome::Outcome;

/// The progress of restarting a list of workloads, in order.
///
/// They go one at a time until one is fixed, which shows that the change is sound. After a failure no more start.
#[derive(Debug)]
pub struct Batch {
    driver: Driver,
    total: usize,
    started: usize,
    running: usize,
    fixed: usize,
    is_stopped: bool,
}

/// Who runs a batch.
#[derive(Clone, Copy, Debug)]
enum Driver {
    User { parallel: usize },
    Policy,
}

impl Batch {
    /// A batch of `binnacle repair`, which has up to `parallel` restarts under way.
    pub fn for_user(total: usize, parallel: usize) -> Self {
        Self::new(Driver::User { parallel }, total)
    }

    /// A batch of a policy. Nobody watches it, so it goes one at a time, and also stops if a restart does not help.
    pub fn for_policy(total: usize) -> Self {
        Self::new(Driver::Policy, total)
    }

    fn new(driver: Driver, total: usize) -> Self {
        Self { driver, total, started: 0, running: 0, fixed: 0, is_stopped: false }
    }

    /// The index of the next workload, if it may start now. It counts as under way until [`Batch::finish`].
    pub fn start_next(&mut self) -> Option<usize> {
        let limit = match self.driver {
            Driver::User { parallel } if self.fixed > 0 => parallel,
            Driver::User { .. } | Driver::Policy => 1,
        };
        if self.is_stopped || self.started == self.total || self.running >= limit {
            return None;
        }
        let index = self.started;
        self.started += 1;
        self.running += 1;
        Some(index)
    }

    /// Takes the outcome of one of the restarts that are under way.
    pub fn finish(&mut self, outcome: &Outcome) {
        self.running = self.running.saturating_sub(1);
        match (outcome, self.driver) {
            (Outcome::Fixed, _) => self.fixed += 1,
            (Outcome::Failed(_), _) | (Outcome::NotFixed(_), Driver::Policy) => self.is_stopped = true,
            (Outcome::LeftAlone(_), _) | (Outcome::NotFixed(_), Driver::User { .. }) => {}
        }
    }

    /// The number of workloads fixed so far.
    pub fn fixed(&self) -> usize {
        self.fixed
    }

    /// Whether an outcome has stopped the batch.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }
}
