//! One consumer's share of the sampler: its clock and filter, its counts, and its profiles.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use binnacle_profile::{Event, Profile};
use binnacle_profiler::process::SubscriptionId;
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::bpf::{Loaded, Program};
use super::options::Options;
use super::pipeline::Pipeline;
use super::subscription_state::SubscriptionState;

/// What has become of one subscription's samples since its start.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The samples that passed the filter.
    pub taken: u64,
    /// The time that the BPF program spent on them.
    pub in_kernel: Duration,
    /// The entries that the process table has at present.
    pub processes: usize,
    ring_full: u64,
    queue_full: u64,
    profile_full: u64,
    threads_full: u64,
    children_missed: u64,
}

/// The start of the profile that is being gathered.
struct ProfileStart {
    date: SystemTime,
    instant: Instant,
    counts: Counts,
}

enum Phase {
    Sampling,
    Stopped { at: Instant },
}

/// A consumer's handle on the sampler. Its sampling ends with [`Self::stop`], or when it is dropped.
pub struct Subscription {
    frequency: u32,
    event: Event,
    timeout: Duration,
    program: Mutex<Program>,
    id: SubscriptionId,
    state: Arc<SubscriptionState>,
    pipeline: Arc<Pipeline>,
    phase: Mutex<Phase>,
    profile_start: Mutex<ProfileStart>,
}

impl Subscription {
    pub(super) fn start(loaded: Loaded, pipeline: Arc<Pipeline>, options: &Options) -> Result<Self> {
        let Loaded { mut program, ring, layouts, kernel_names } = loaded;
        let state = Arc::new(SubscriptionState::new(options, layouts, kernel_names));
        pipeline.closer.add(&state.recording);
        // Until the reader has it, the ring keeps what the program sends.
        program.attach()?;
        let start = ProfileStart { date: SystemTime::now(), instant: Instant::now(), counts: Counts::default() };
        Ok(Self {
            frequency: options.frequency,
            event: options.event,
            timeout: options.limits.timeout,
            program: Mutex::new(program),
            id: pipeline.reader.add(ring, state.clone()),
            state,
            pipeline,
            phase: Mutex::new(Phase::Sampling),
            profile_start: Mutex::new(start),
        })
    }

    /// Samples a second on each CPU.
    pub fn frequency(&self) -> u32 {
        self.frequency
    }

    /// Which time it measures.
    pub fn event(&self) -> Event {
        self.event
    }

    /// Extends a filter by PID to more processes, and to their new children.
    pub fn add_roots(&self, pids: &[u32]) -> Result<()> {
        let missed = self.program.lock().add_roots(pids)?;
        warn_of_missed_children(missed);
        Ok(())
    }

    /// Replaces the pods of a filter by pod. They are given by the UIDs that their cgroups are named for.
    pub fn set_pods(&self, uids: &[String]) -> Result<()> {
        self.program.lock().set_pods(uids)
    }

    /// The counts so far.
    pub fn counts(&self) -> Counts {
        let in_kernel = self.program.lock().counters();
        Counts {
            taken: in_kernel.taken,
            in_kernel: Duration::from_nanos(in_kernel.nanoseconds),
            processes: self.pipeline.reader.processes(),
            ring_full: in_kernel.ring_full,
            queue_full: self.state.queue_full.load(Relaxed),
            profile_full: self.state.profile_full.load(Relaxed),
            threads_full: in_kernel.threads_full,
            children_missed: in_kernel.children_missed,
        }
    }

    /// Ends the sampling. This returns once every sample that was taken has been counted.
    pub async fn stop(self: &Arc<Self>) -> Result<()> {
        self.run_blocking(Self::stop_blocking).await?
    }

    /// The profile of what was sampled since the last call, with its names.
    pub async fn take(self: &Arc<Self>) -> Result<Profile> {
        self.run_blocking(Self::take_blocking).await?
    }

    /// Reading a process's files can hang, so it is kept off the async runtime and has a timeout.
    async fn run_blocking<T: Send + 'static>(self: &Arc<Self>, work: fn(&Self) -> T) -> Result<T> {
        let this = self.clone();
        let outcome = tokio::time::timeout(self.timeout, tokio::task::spawn_blocking(move || work(&this))).await;
        if outcome.is_err() {
            self.pipeline.mark_stuck();
        }
        Ok(outcome.context("the profiler is stuck, most likely on a filesystem that does not answer")??)
    }

    /// The phase stays locked meanwhile, so that a second caller waits too.
    fn stop_blocking(&self) -> Result<()> {
        let mut phase = self.phase.lock();
        if matches!(*phase, Phase::Stopped { .. }) {
            return Ok(());
        }
        *phase = Phase::Stopped { at: Instant::now() };
        let finished = self.program.lock().finish();
        // Nothing is sent on the channel, so this returns when it is closed.
        let _ = self.pipeline.reader.finish(self.id).recv();
        finished
    }

    fn take_blocking(&self) -> Result<Profile> {
        let unnamed = self.state.recording.take();
        self.pipeline.check_closing()?;
        let end = match *self.phase.lock() {
            Phase::Sampling => {
                self.pipeline.check_sampling()?;
                Instant::now()
            }
            Phase::Stopped { at } => at,
        };
        let counts = self.counts();
        let next_start = ProfileStart { date: SystemTime::now(), instant: end, counts };
        let start = std::mem::replace(&mut *self.profile_start.lock(), next_start);
        warn_of_missed_children(counts.children_missed.saturating_sub(start.counts.children_missed));
        let lost = [
            ("ring_full", counts.ring_full - start.counts.ring_full),
            ("queue_full", counts.queue_full - start.counts.queue_full),
            ("profile_full", counts.profile_full - start.counts.profile_full),
            ("threads_full", counts.threads_full - start.counts.threads_full),
        ];
        let mut profile = Profile {
            start_nanos: start.date.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
            duration_nanos: (end - start.instant).as_nanos() as u64,
            period_nanos: 1_000_000_000 / u64::from(self.frequency),
            event: self.event,
            lost: lost.map(|(cause, count)| (cause.into(), count)).into(),
            ..unnamed.name()
        };
        date_samples(&mut profile, monotonic_origin(), self.state.tick_step_nanos);
        Ok(profile)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if matches!(self.phase.get_mut(), Phase::Sampling) {
            self.program.get_mut().detach();
            // Nobody waits for the last samples.
            drop(self.pipeline.reader.finish(self.id));
        }
    }
}

fn warn_of_missed_children(count: u64) {
    if count > 0 {
        tracing::warn!(count, "there were too many child processes to follow, so some were not sampled");
    }
}

/// The moment at which the monotonic clock was at zero, in nanoseconds since the epoch.
fn monotonic_origin() -> u64 {
    let nanos = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default().as_nanos() as u64;
    nanos(ClockId::Realtime).wrapping_sub(nanos(ClockId::Monotonic))
}

/// Moves the samples' times from the monotonic clock to the calendar, and widens the profile's range to hold them all.
///
/// A sample that was still in the ring when one profile was taken is in the next, and so is older than its start.
/// One that is so by less than `step_nanos` was only rounded down.
fn date_samples(profile: &mut Profile, monotonic_origin: u64, step_nanos: u64) {
    let mut start = profile.start_nanos;
    let mut end = start + profile.duration_nanos;
    for time in profile.samples.iter_mut().flat_map(|sample| &mut sample.times) {
        *time = time.wrapping_add(monotonic_origin);
        if start.saturating_sub(*time) < step_nanos {
            *time = start.max(*time);
        }
        start = start.min(*time);
        end = end.max(time.saturating_add(1));
    }
    profile.start_nanos = start;
    profile.duration_nanos = end - start;
}

#[cfg(test)]
mod tests {
    use binnacle_profile::Sample;

    use super::*;

    #[test]
    fn a_profiles_range_holds_the_dates_of_all_its_samples() {
        for (time, range) in [(150, 1100..1200), (90, 1090..1200), (200, 1100..1201)] {
            let samples = vec![Sample { times: vec![time], ..Sample::default() }];
            let mut profile = Profile { start_nanos: 1100, duration_nanos: 100, samples, ..Profile::default() };
            date_samples(&mut profile, 1000, 1);
            assert_eq!(profile.samples[0].times, [time + 1000]);
            assert_eq!(profile.start_nanos..profile.start_nanos + profile.duration_nanos, range);
        }
    }
}
