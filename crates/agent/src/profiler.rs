//! One running profiler: the BPF program, and three threads behind it.
//!
//! The reader drains the kernel's ring and does only what cannot wait: it looks at a new process while that still lives.
//! The unwinder does the rest, so that reading a large binary's tables delays no first sight. The closer names
//! the frames in files whose last process has ended, and closes those files.

mod bpf;
mod clock;
mod closer;
pub mod dwarf;
mod refusal;
mod requirements;
mod threads;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use binnacle_profile::Profile;
use binnacle_profiler::lock;
use binnacle_profiler::process::{ContainerEnricher, Enricher};
use binnacle_profiler::profile::Aggregate;
use rustix::time::{ClockId, clock_gettime};

use self::bpf::Bpf;
pub use self::bpf::Filter;
use self::closer::Closer;
pub use self::requirements::check_requirements;
use self::threads::{Shared, Threads};

/// What a profiler may use.
#[derive(Clone, Copy)]
pub struct Budget {
    /// For stacks that wait for the unwinder.
    queue_bytes: usize,
    /// For the stacks of one profile.
    profile_bytes: usize,
    /// For the tables that are read between two sweeps.
    table_bytes: usize,
    dwarf: dwarf::Budget,
    /// For stopping, and for naming a profile.
    patience: Duration,
}

impl Budget {
    pub const CONTINUOUS: Self = Self {
        queue_bytes: 8 << 20,
        profile_bytes: 16 << 20,
        table_bytes: 96 << 20,
        dwarf: dwarf::Budget::CONTINUOUS,
        patience: Duration::from_secs(60),
    };
    /// Beside a continuous one, in the same container.
    pub const ON_REQUEST: Self = Self { dwarf: dwarf::Budget::ON_REQUEST, ..Self::CONTINUOUS };
    pub const ONE_OFF: Self = Self {
        queue_bytes: 128 << 20,
        profile_bytes: 512 << 20,
        table_bytes: 2 << 30,
        dwarf: dwarf::Budget::ONE_OFF,
        patience: Duration::from_secs(3600),
    };
}

pub struct Options {
    pub frequency: u32,
    pub filter: Filter,
    pub budget: Budget,
    /// Whether a profile has the time of each sample, which takes memory for as long as it is gathered.
    pub keeps_times: bool,
}

/// Since the start.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub taken: u64,
    ring_full: u64,
    queue_full: u64,
    profile_full: u64,
    children_missed: u64,
    pub in_kernel: Duration,
    /// In the table now.
    pub processes: usize,
}

/// The start of the profile that is being gathered.
struct Period {
    date: SystemTime,
    began: Instant,
    counts: Counts,
}

enum State {
    Running(Threads),
    Stopped { at: Instant },
}

pub struct Profiler {
    pub frequency: u32,
    budget: Budget,
    bpf: Mutex<Bpf>,
    shared: Arc<Shared>,
    state: Mutex<State>,
    period: Mutex<Period>,
    closer: Closer,
}

/// In order. Add yours here.
fn enrichers() -> Vec<Arc<dyn Enricher>> {
    vec![Arc::new(ContainerEnricher)]
}

fn warn_of_missed_children(count: u64) {
    tracing::warn!(count, "there were too many child processes to follow, so some were not sampled");
}

/// Shows that the kernel takes the program, and samples nothing.
pub fn rehearse() -> Result<()> {
    Bpf::load(&Filter { by_pod: true, ..Filter::default() }, 1)?.0.attach()
}

impl Profiler {
    pub fn start(options: &Options) -> Result<Self> {
        let (mut bpf, ring, pythons) = Bpf::load(&options.filter, options.frequency)?;
        let shared = Arc::new(Shared::new(options.budget));
        let threads = Threads::start(ring, pythons, enrichers(), &shared, options)?;
        let closer = Closer::start(shared.clone())?;
        bpf.attach()?;
        let period = Period { date: SystemTime::now(), began: Instant::now(), counts: Counts::default() };
        Ok(Self {
            frequency: options.frequency,
            budget: options.budget,
            bpf: bpf.into(),
            shared,
            state: State::Running(threads).into(),
            period: period.into(),
            closer,
        })
    }

    /// For a filter by PID: more processes to sample, with their new children.
    pub fn add_roots(&self, pids: &[u32]) -> Result<()> {
        let missed = lock(&self.bpf).add_roots(pids)?;
        if missed > 0 {
            warn_of_missed_children(missed as u64);
        }
        Ok(())
    }

    /// For a filter by pod: the UIDs that their cgroups are named for.
    pub fn set_pods(&self, uids: &[String]) -> Result<()> {
        lock(&self.bpf).set_pods(uids)
    }

    pub fn counts(&self) -> Counts {
        let [taken, ring_full, children_missed, nanoseconds] = lock(&self.bpf).counters();
        let Shared { queue_full, profile_full, processes, .. } = &*self.shared;
        let (queue_full, profile_full, processes) =
            (queue_full.load(Relaxed), profile_full.load(Relaxed), processes.load(Relaxed));
        Counts {
            taken,
            ring_full,
            queue_full,
            profile_full,
            children_missed,
            in_kernel: Duration::from_nanos(nanoseconds),
            processes,
        }
    }

    /// Reading a process's files can hang, so it is kept off the runtime and is not waited for for ever.
    async fn aside<T: Send + 'static>(self: &Arc<Self>, work: fn(&Self) -> T) -> Result<T> {
        let this = self.clone();
        let done = tokio::time::timeout(self.budget.patience, tokio::task::spawn_blocking(move || work(&this))).await;
        Ok(done.context("the profiler is stuck, most likely on a filesystem that does not answer")??)
    }

    /// Returns once every sample that was taken has been counted.
    pub async fn stop(self: &Arc<Self>) -> Result<()> {
        lock(&self.bpf).detach();
        self.aside(|this| {
            let mut state = lock(&this.state);
            if matches!(*state, State::Running(_)) {
                *state = State::Stopped { at: Instant::now() };
            }
        })
        .await
    }

    /// What was sampled since the last call, with its names.
    pub async fn take(self: &Arc<Self>) -> Result<Profile> {
        self.aside(Self::take_now).await?
    }

    fn take_now(&self) -> Result<Profile> {
        let mut namer = lock(&self.shared.namer);
        self.closer.check()?;
        let ended = match &*lock(&self.state) {
            State::Running(threads) => {
                threads.check()?;
                Instant::now()
            }
            State::Stopped { at } => *at,
        };
        let aggregate =
            std::mem::replace(&mut *lock(&self.shared.aggregate), Aggregate::new(self.budget.profile_bytes));
        let counts = self.counts();
        let Period { date, began, counts: before } =
            std::mem::replace(&mut *lock(&self.period), Period { date: SystemTime::now(), began: ended, counts });
        if counts.children_missed > before.children_missed {
            warn_of_missed_children(counts.children_missed - before.children_missed);
        }
        let lost = [
            ("ring_full", counts.ring_full - before.ring_full),
            ("queue_full", counts.queue_full - before.queue_full),
            ("profile_full", counts.profile_full - before.profile_full),
        ];
        let mut profile = Profile {
            start_nanos: date.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
            duration_nanos: (ended - began).as_nanos() as u64,
            period_nanos: 1_000_000_000 / u64::from(self.frequency),
            lost: lost.map(|(cause, count)| (cause.into(), count)).into(),
            ..namer.name(aggregate)
        };
        date_samples(&mut profile);
        Ok(profile)
    }
}

/// Moves the samples' times from the monotonic clock to the calendar, and widens the profile's range to hold them all.
///
/// A sample that was still in the ring when one profile was taken is in the next, and so is older than its start.
fn date_samples(profile: &mut Profile) {
    let nanos = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default().as_nanos() as u64;
    let booted = nanos(ClockId::Realtime).wrapping_sub(nanos(ClockId::Monotonic));
    let (mut start, mut end) = (profile.start_nanos, profile.start_nanos + profile.duration_nanos);
    for time in profile.samples.iter_mut().flat_map(|sample| &mut sample.times) {
        *time = time.wrapping_add(booted);
        start = start.min(*time);
        end = end.max(time.saturating_add(1));
    }
    (profile.start_nanos, profile.duration_nanos) = (start, end - start);
}
