//! The waits of a node's pods over one stretch of time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::neighbours::Cause;

/// The number of buckets in a histogram of waits.
pub const BUCKETS: usize = 16;
const FIRST_BOUND: Duration = Duration::from_nanos(1 << 14);

/// A pod as `namespace/name`, or its UID if that is not known.
pub type PodName = Arc<str>;

/// The waits that have ended in some time.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// That time.
    pub time: Duration,
    /// The pods that have waited.
    pub pods: BTreeMap<PodName, Waits>,
}

/// The waits of one pod's threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Waits {
    by_cause: [Duration; Cause::ALL.len()],
    /// The number of waits in each bucket. Without BPF, all are 0.
    pub histogram: [u64; BUCKETS],
    /// The pods that it has waited for.
    pub culprits: BTreeMap<PodName, Blame>,
}

/// One pod's waits for one other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Blame {
    /// Their time together.
    pub time: Duration,
    /// How many of them took a quarter of a millisecond or more. A waking thread that preempts at once takes far less.
    pub long_waits: u64,
}

/// The time that the waits in a bucket stay under. The last bucket has no bound.
pub fn bound_of(bucket: usize) -> Option<Duration> {
    (bucket < BUCKETS - 1).then(|| FIRST_BOUND * (1 << bucket))
}

impl Reading {
    /// Extends this by the reading that follows it.
    pub fn add(&mut self, later: &Self) {
        self.time += later.time;
        for (pod, waits) in &later.pods {
            let sum = self.pods.entry(pod.clone()).or_default();
            sum.add_without_culprits(waits);
            for (culprit, blame) in &waits.culprits {
                sum.culprits.entry(culprit.clone()).or_default().add(*blame);
            }
        }
    }
}

impl Waits {
    /// The time that it has waited for one cause.
    pub fn time_for(&self, cause: Cause) -> Duration {
        self.by_cause[cause as usize]
    }

    /// Adds to the time for one cause.
    pub fn charge(&mut self, cause: Cause, time: Duration) {
        self.by_cause[cause as usize] = self.time_for(cause).saturating_add(time);
    }

    /// The time that it has waited for any cause.
    pub fn time(&self) -> Duration {
        self.by_cause.into_iter().fold(Duration::ZERO, Duration::saturating_add)
    }

    /// The cause that it has waited for longest.
    pub fn main_cause(&self) -> Cause {
        Cause::ALL.into_iter().max_by_key(|cause| self.time_for(*cause)).unwrap_or_default()
    }

    /// Whether other pods are to blame for its wait.
    ///
    /// Any pod is in another's way now and then, so it takes a tenth of the wait. A pod that mostly waits for its limit uses
    /// all of that limit, and would get no more done with no neighbour at all.
    pub fn has_culprits(&self) -> bool {
        self.main_cause() != Cause::Limit && self.time_for(Cause::Neighbours) >= self.time() / 10
    }

    /// The number of waits.
    pub fn count(&self) -> u64 {
        self.histogram.iter().sum()
    }

    /// Adds the times and the histogram of other waits.
    pub(super) fn add_without_culprits(&mut self, other: &Self) {
        for cause in Cause::ALL {
            self.charge(cause, other.time_for(cause));
        }
        for (sum, count) in self.histogram.iter_mut().zip(other.histogram) {
            *sum += count;
        }
    }
}

impl Blame {
    /// Adds other waits to these.
    pub fn add(&mut self, other: Self) {
        self.time = self.time.saturating_add(other.time);
        self.long_waits += other.long_waits;
    }
}
