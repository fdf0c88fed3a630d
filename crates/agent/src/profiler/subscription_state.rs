//! The part of a subscription that the shared threads work on.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use binnacle_profiler::process::ProcessView;
use binnacle_profiler::profile::{Hit, KernelNames, Namer, Recording, Trace};
use binnacle_profiler::sample::Sample;

use super::bpf::Layouts;
use super::dwarf::Helper;
use super::options::Options;

/// Where one subscription's samples go, and how many did not get there.
pub struct SubscriptionState {
    /// The samples of the profile that is being gathered.
    pub recording: Arc<Recording>,
    /// What its BPF program is told of interpreters.
    pub layouts: Layouts,
    /// Its share of the queue between the reader and the unwinder.
    pub queue: QueueShare,
    /// The samples that found no room in their profile.
    pub profile_full: AtomicU64,
    /// The ticks that found no room in the queue.
    pub queue_full: AtomicU64,
    /// The times of ticks are rounded down to a multiple of this.
    pub tick_step_nanos: u64,
}

impl SubscriptionState {
    /// The state of a subscription with no samples yet.
    pub fn new(options: &Options, layouts: Layouts, kernel_names: Box<dyn KernelNames>) -> Self {
        let limits = options.limits;
        let namer = Namer::new(Box::new(Helper::new(limits.dwarf)), Box::new(Helper::new(limits.dwarf)), kernel_names);
        Self {
            recording: Recording::new(limits.profile_bytes, namer).into(),
            layouts,
            queue: QueueShare::new(limits.queue_bytes),
            profile_full: AtomicU64::new(0),
            queue_full: AtomicU64::new(0),
            tick_step_nanos: options.tick_step_nanos,
        }
    }

    /// Counts a sample in the recording, or else as lost.
    pub fn count(&self, sample: &Sample, view: &ProcessView, trace: Trace) {
        // A wait keeps its own time, from which its start can be told.
        let step = if sample.spent.is_wait() { 1 } else { self.tick_step_nanos };
        let time = sample.time - sample.time % step;
        let (thread, labels) = (&sample.thread_name, &sample.labels);
        let is_counted =
            self.recording.add(Hit { process: &view.process, thread, labels, trace, spent: sample.spent, time });
        if !is_counted {
            self.profile_full.fetch_add(1, Relaxed);
        }
    }
}

/// Bounds the bytes that one subscription has in the unwinder's queue. Only the reader reserves them.
pub struct QueueShare {
    max_bytes: usize,
    bytes: AtomicUsize,
}

impl QueueShare {
    fn new(max_bytes: usize) -> Self {
        Self { max_bytes, bytes: AtomicUsize::new(0) }
    }

    /// Makes room for a sample. False if the share is used up.
    pub fn reserve(&self, bytes: usize) -> bool {
        if self.bytes.load(Relaxed) > self.max_bytes {
            return false;
        }
        self.bytes.fetch_add(bytes, Relaxed);
        true
    }

    /// Gives back the room of a sample that has left the queue.
    pub fn release(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_passed_by_one_sample_at_most() {
        let share = QueueShare::new(100);
        assert_eq!([60, 60, 1, 1].map(|bytes| share.reserve(bytes)), [true, true, false, false]);
        share.release(60);
        assert!(share.reserve(1));
    }
}
