//! The reader and the unwinder.

use std::os::fd::{AsFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::lock;
use binnacle_profiler::process::{Enricher, Subject, Table};
use binnacle_profiler::profile::{Aggregate, Namer, Trace};
use binnacle_profiler::python::Interpreters;
use binnacle_profiler::sample::{Record, Sample, User};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::bpf::{Pythons, Ring};
use super::{Budget, Options, dwarf};

/// The program wakes the reader only for what is urgent.
const DRAIN_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
const SWEEP_EVERY: Duration = Duration::from_secs(10);
const READER_NICENESS: i32 = -15;

pub struct Shared {
    pub aggregate: Mutex<Aggregate>,
    pub binaries: Arc<Binaries>,
    /// Its holder alone may replace the aggregate.
    pub namer: Mutex<Namer>,
    queued_bytes: AtomicUsize,
    pub queue_full: AtomicU64,
    pub profile_full: AtomicU64,
    pub processes: AtomicUsize,
}

impl Shared {
    pub fn new(budget: Budget) -> Self {
        Self {
            aggregate: Aggregate::new(budget.profile_bytes).into(),
            binaries: Binaries::new(budget.table_bytes).into(),
            namer: Namer::new(Box::new(dwarf::Helper::new(budget.dwarf)), Box::new(dwarf::Helper::new(budget.dwarf)))
                .into(),
            queued_bytes: AtomicUsize::new(0),
            queue_full: AtomicU64::new(0),
            profile_full: AtomicU64::new(0),
            processes: AtomicUsize::new(0),
        }
    }
}

/// Dropping it waits until they have handled all that is in the ring.
pub struct Threads {
    stop: Arc<OwnedFd>,
    handles: Vec<JoinHandle<()>>,
}

struct Reader {
    ring: Ring,
    table: Table,
    queue: Sender<(Box<Sample>, Subject)>,
    queue_bytes: usize,
    shared: Arc<Shared>,
}

impl Threads {
    pub fn start(
        ring: Ring,
        pythons: Pythons,
        enrichers: Vec<Arc<dyn Enricher>>,
        shared: &Arc<Shared>,
        &Options { budget, keeps_times, .. }: &Options,
    ) -> Result<Self> {
        let stop = Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?);
        let (queue, queued) = channel();
        let reader = Reader {
            ring,
            table: Table::new(enrichers, shared.binaries.clone()),
            queue,
            queue_bytes: budget.queue_bytes,
            shared: shared.clone(),
        };
        let (shared, stopped) = (shared.clone(), stop.clone());
        let handles = vec![
            Builder::new().name("reader".into()).spawn(move || reader.run(&stopped))?,
            Builder::new().name("unwinder".into()).spawn(move || unwind(&queued, pythons, &shared, keeps_times))?,
        ];
        Ok(Self { stop, handles })
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.handles.iter().any(JoinHandle::is_finished), "a thread of the profiler has ended");
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if rustix::io::write(&self.stop, &1u64.to_ne_bytes()).is_ok() {
            self.handles.drain(..).for_each(|handle| drop(handle.join()));
        }
    }
}

impl Reader {
    fn run(mut self, stop: &OwnedFd) {
        // On a busy machine this gets it to a short-lived process sooner. Without the right, it works all the same.
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), READER_NICENESS);
        let mut swept = Instant::now();
        loop {
            let mut waits =
                [PollFd::new(stop, PollFlags::IN), PollFd::from_borrowed_fd(self.ring.as_fd(), PollFlags::IN)];
            let is_stopping = poll(&mut waits, Some(&DRAIN_EVERY)).is_ok() && !waits[0].revents().is_empty();
            while let Some(record) = self.ring.next().map(|bytes| Record::parse(&bytes)) {
                match record {
                    Some(Record::Sample(sample)) => self.pass_on(sample),
                    Some(Record::ProgramEnd { key, exec_id }) => self.table.end_program(key, exec_id),
                    Some(Record::Exit(key)) => self.table.retire(key),
                    None => tracing::error!("the BPF program sent a record that cannot be read"),
                }
            }
            self.shared.processes.store(self.table.count(), Relaxed);
            if is_stopping {
                return;
            }
            if swept.elapsed() >= SWEEP_EVERY {
                self.table.sweep();
                if self.shared.binaries.sweep() {
                    tracing::warn!("processes map too many or too large files, so some stacks are cut off or unnamed");
                }
                swept = Instant::now();
            }
        }
    }

    fn pass_on(&mut self, sample: Box<Sample>) {
        let subject = self.table.subject(&sample);
        if self.shared.queued_bytes.load(Relaxed) > self.queue_bytes {
            self.shared.queue_full.fetch_add(1, Relaxed);
        } else {
            self.shared.queued_bytes.fetch_add(sample.bytes(), Relaxed);
            // `Threads::check` reports an unwinder that has ended.
            drop(self.queue.send((sample, subject)));
        }
    }
}

fn unwind(queued: &Receiver<(Box<Sample>, Subject)>, mut pythons: Pythons, shared: &Shared, keeps_times: bool) {
    let mut interpreters = Interpreters::default();
    for (sample, subject) in queued {
        let trace = catch_unwind(AssertUnwindSafe(|| {
            let is_unknown = matches!(&sample.user, User::Stack(stack) if stack.python.is_none());
            if let Some(layout) = is_unknown.then(|| Interpreters::layout(&subject)).flatten() {
                pythons.install(sample.key.pid, &layout);
            }
            Trace::of(&sample, &subject, &mut interpreters)
        }));
        let trace = trace.unwrap_or_else(|_| Trace::cut_off());
        let time = keeps_times.then_some(sample.time);
        if !lock(&shared.aggregate).add(&subject.process, &sample.thread_name, trace, time) {
            shared.profile_full.fetch_add(1, Relaxed);
        }
        shared.queued_bytes.fetch_sub(sample.bytes(), Relaxed);
    }
}
