//! The thread that drains every subscription's ring, and keeps the process table.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::process::{Enricher, SubscriptionId, Table};
use binnacle_profiler::profile::Trace;
use binnacle_profiler::record::{Event, Record};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::bpf::Ring;
use super::permit::Permit;
use super::subscription_state::SubscriptionState;
use super::unwinder::Job;

/// The BPF program wakes the reader only for what is urgent, so it also looks this often.
const DRAIN_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// After so many records the reader turns to its commands, even if the rings never run empty.
const RECORDS_PER_TURN: usize = 256;
const NICENESS: i32 = -15;

/// A handle on the thread, which ends when this is dropped.
pub struct Reader {
    commands: Sender<Command>,
    shared: Arc<Shared>,
    rings_added: AtomicU64,
    thread: JoinHandle<()>,
}

struct Shared {
    /// An eventfd that wakes the thread for a command.
    wakeup: OwnedFd,
    /// The number of entries in the process table.
    processes: AtomicUsize,
}

enum Command {
    Add(Box<Cursor>),
    Finish { id: SubscriptionId, confirmation: Sender<()> },
    Ping(Sender<()>),
    Exit,
}

impl Reader {
    /// Starts the thread, which passes samples on through `queue`.
    pub fn start(
        enrichers: Vec<Arc<dyn Enricher>>,
        binaries: Arc<Binaries>,
        queue: Sender<Job>,
        permit: Permit,
    ) -> Result<Self> {
        let wakeup = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let shared = Arc::new(Shared { wakeup, processes: AtomicUsize::new(0) });
        let table = Table::new(enrichers, binaries.clone());
        let worker = Worker { cursors: Vec::new(), table, binaries, queue, shared: shared.clone() };
        let (commands, received) = channel();
        let thread =
            Builder::new().name("reader".into()).spawn(move || permit.hold_during(|| worker.run(&received)))?;
        Ok(Self { commands, shared, rings_added: AtomicU64::new(0), thread })
    }

    /// Starts to drain a ring for a subscription.
    pub fn add(&self, ring: Ring, state: Arc<SubscriptionState>) -> SubscriptionId {
        let id = SubscriptionId(self.rings_added.fetch_add(1, Relaxed));
        self.send(Command::Add(Cursor { id, ring, state, next: None, confirmation: None }.into()));
        id
    }

    /// Drops a ring once it is empty. The channel that this gives is closed when its last sample has been counted.
    pub fn finish(&self, id: SubscriptionId) -> Receiver<()> {
        let (confirmation, confirmed) = channel();
        self.send(Command::Finish { id, confirmation });
        confirmed
    }

    /// Gives a channel that is closed once it has passed through the reader and the unwinder, or one of them has ended.
    pub fn ping(&self) -> Receiver<()> {
        let (confirmation, confirmed) = channel();
        self.send(Command::Ping(confirmation));
        confirmed
    }

    /// The number of entries in the process table.
    pub fn processes(&self) -> usize {
        self.shared.processes.load(Relaxed)
    }

    /// Whether the thread has not ended.
    pub fn is_running(&self) -> bool {
        !self.thread.is_finished()
    }

    fn send(&self, command: Command) {
        // The next profile reports a thread that has ended, and a lost wakeup only delays the command.
        drop(self.commands.send(command));
        let _ = rustix::io::write(&self.shared.wakeup, &1u64.to_ne_bytes());
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.send(Command::Exit);
    }
}

/// The reader's place in one subscription's ring.
struct Cursor {
    id: SubscriptionId,
    ring: Ring,
    state: Arc<SubscriptionState>,
    /// The oldest record that has not been handled.
    next: Option<Record>,
    /// Set once the BPF program is detached, so that the ring is dropped when it is empty.
    confirmation: Option<Sender<()>>,
}

impl Cursor {
    fn fetch_next(&mut self) {
        while self.next.is_none() {
            let Some(bytes) = self.ring.next() else { return };
            self.next = Record::parse(&bytes);
            if self.next.is_none() {
                tracing::error!("the BPF program sent a record that cannot be read");
            }
        }
    }
}

/// The thread's own state.
struct Worker {
    cursors: Vec<Cursor>,
    table: Table,
    binaries: Arc<Binaries>,
    queue: Sender<Job>,
    shared: Arc<Shared>,
}

impl Worker {
    fn run(mut self, commands: &Receiver<Command>) {
        // On a busy machine this gets it to a short-lived process sooner. Without the right, it works all the same.
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), NICENESS);
        let mut last_sweep = Instant::now();
        loop {
            for command in commands.try_iter() {
                match command {
                    Command::Add(cursor) => self.cursors.push(*cursor),
                    Command::Finish { id, confirmation } => self.mark_finishing(id, confirmation),
                    Command::Ping(confirmation) => drop(self.queue.send(Job::Confirm(confirmation))),
                    Command::Exit => return,
                }
            }
            self.drain();
            self.shared.processes.store(self.table.count(), Relaxed);
            self.remove_finished_rings();
            if last_sweep.elapsed() >= SWEEP_INTERVAL {
                self.sweep();
                last_sweep = Instant::now();
            }
            if self.cursors.iter().all(|cursor| cursor.next.is_none()) {
                self.wait();
            }
        }
    }

    fn mark_finishing(&mut self, id: SubscriptionId, confirmation: Sender<()>) {
        if let Some(cursor) = self.cursors.iter_mut().find(|cursor| cursor.id == id) {
            cursor.confirmation = Some(confirmation);
        }
    }

    /// Handles one turn of records. Afterwards, a cursor has no next record only if its ring is empty.
    ///
    /// They are taken oldest first, so that the end of a process in one ring follows its samples in all the others.
    fn drain(&mut self) {
        self.cursors.iter_mut().for_each(Cursor::fetch_next);
        for _ in 0..RECORDS_PER_TURN {
            let waiting = self.cursors.iter_mut().filter(|cursor| cursor.next.is_some());
            let Some(cursor) = waiting.min_by_key(|cursor| cursor.next.as_ref().map(|record| record.time)) else {
                return;
            };
            if let Some(record) = cursor.next.take() {
                handle(record.event, cursor, &mut self.table, &self.queue);
            }
            self.cursors.iter_mut().for_each(Cursor::fetch_next);
        }
    }

    fn remove_finished_rings(&mut self) {
        for cursor in self.cursors.extract_if(.., |cursor| cursor.confirmation.is_some() && cursor.next.is_none()) {
            self.table.end_subscription(cursor.id);
            if let Some(confirmation) = cursor.confirmation {
                // If the unwinder has ended, the channel is closed here.
                drop(self.queue.send(Job::Confirm(confirmation)));
            }
        }
    }

    fn sweep(&mut self) {
        self.table.sweep();
        let lacked_room = self.binaries.sweep();
        if lacked_room {
            tracing::warn!("processes map too many or too large files, so some stacks are cut off or unnamed");
        }
    }

    /// Waits for a command, an urgent record, or the end of the interval.
    fn wait(&self) {
        let rings = self.cursors.iter().map(|cursor| cursor.ring.as_fd());
        let descriptors = rings.chain([self.shared.wakeup.as_fd()]);
        let mut waits: Vec<PollFd<'_>> =
            descriptors.map(|each| PollFd::from_borrowed_fd(each, PollFlags::IN)).collect();
        // An interrupted wait only brings the next turn forward.
        let _ = poll(&mut waits, Some(&DRAIN_INTERVAL));
        if waits.last().is_some_and(|wakeup| !wakeup.revents().is_empty()) {
            let _ = rustix::io::read(&self.shared.wakeup, &mut [0; 8]);
        }
    }
}

fn handle(event: Event, cursor: &Cursor, table: &mut Table, queue: &Sender<Job>) {
    match event {
        Event::Sample(sample) => {
            // This is done even for a sample that is then lost, since only a program's first one has its cgroup.
            let view = table.view(&sample, cursor.id);
            let has_room = cursor.state.queue.reserve(sample.bytes());
            if has_room {
                // The next profile reports an unwinder that has ended.
                drop(queue.send(Job::Count { sample, view, state: cursor.state.clone() }));
            } else if sample.spent.is_wait() {
                // One wait can be most of a profile, so its time is kept even without its frames.
                cursor.state.count(&sample, &view, Trace::cut_off());
            } else if !sample.spent.is_nothing() {
                cursor.state.queue_full.fetch_add(1, Relaxed);
            }
        }
        Event::ProgramEnd { key, exec_id } => table.end_program(key, exec_id),
        Event::Exit(key) => table.remove(key),
    }
}
