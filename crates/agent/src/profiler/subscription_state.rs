//! The part of a subscription that the shared threads work on.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use binnacle_profiler::profile::{Namer, Recording};

use super::bpf::Layouts;
use super::dwarf::Helper;
use super::options::Options;

/// Where one subscription's samples go, and how many did not get there.
pub struct SubscriptionState {
    /// The samples of the profile that is being gathered.
    pub recording: Arc<Recording>,
    /// Whether the recording keeps the time of each sample.
    pub keeps_times: bool,
    /// What its BPF program is told of interpreters.
    pub layouts: Layouts,
    /// Its share of the queue between the reader and the unwinder.
    pub queue: QueueShare,
    /// The samples that found no room in their profile.
    pub profile_full: AtomicU64,
}

impl SubscriptionState {
    /// The state of a subscription with no samples yet.
    pub fn new(options: &Options, layouts: Layouts) -> Self {
        let limits = options.limits;
        let namer = Namer::new(Box::new(Helper::new(limits.dwarf)), Box::new(Helper::new(limits.dwarf)));
        Self {
            recording: Recording::new(limits.profile_bytes, namer).into(),
            keeps_times: options.keeps_times,
            layouts,
            queue: QueueShare::new(limits.queue_bytes),
            profile_full: AtomicU64::new(0),
        }
    }
}

/// Bounds the bytes that one subscription has in the unwinder's queue. Only the reader reserves them.
pub struct QueueShare {
    max_bytes: usize,
    bytes: AtomicUsize,
    refused: AtomicU64,
}

impl QueueShare {
    fn new(max_bytes: usize) -> Self {
        Self { max_bytes, bytes: AtomicUsize::new(0), refused: AtomicU64::new(0) }
    }

    /// Makes room for a sample. If the share is used up, it counts the sample as lost and gives false.
    pub fn reserve(&self, bytes: usize) -> bool {
        if self.bytes.load(Relaxed) > self.max_bytes {
            self.refused.fetch_add(1, Relaxed);
            return false;
        }
        self.bytes.fetch_add(bytes, Relaxed);
        true
    }

    /// Gives back the room of a sample that has left the queue.
    pub fn release(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
    }

    /// The number of samples that found no room.
    pub fn refused(&self) -> u64 {
        self.refused.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_passed_by_one_sample_at_most_and_counts_the_rest() {
        let share = QueueShare::new(100);
        assert_eq!([60, 60, 1, 1].map(|bytes| share.reserve(bytes)), [true, true, false, false]);
        share.release(60);
        assert!(share.reserve(1));
        assert_eq!(share.refused(), 2);
    }
}
