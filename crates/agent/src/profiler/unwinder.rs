//! The thread that unwinds samples and counts them in their subscription's recording.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, JoinHandle};

use anyhow::Result;
use binnacle_profiler::interpreter::{Interpreters, Runtime, read_from_outside};
use binnacle_profiler::process::{ProcessView, Remote};
use binnacle_profiler::profile::Trace;
use binnacle_profiler::sample::Sample;

use super::permit::Permit;
use super::subscription_state::SubscriptionState;

/// An entry of the unwinder's queue.
pub enum Job {
    /// A sample to count. It has its room in the subscription's share of the queue.
    Count { sample: Box<Sample>, view: ProcessView, state: Arc<SubscriptionState> },
    /// A channel to close, as the sign that all jobs before this one are done.
    Confirm(Sender<()>),
}

/// A handle on the thread.
pub struct Unwinder(JoinHandle<()>);

impl Unwinder {
    /// Starts the thread, which runs until its queue is closed.
    pub fn start(permit: Permit) -> Result<(Self, Sender<Job>)> {
        let (queue, jobs) = channel();
        let thread = Builder::new().name("unwinder".into()).spawn(move || permit.hold_during(|| run(&jobs)))?;
        Ok((Self(thread), queue))
    }

    /// Whether the thread has not ended.
    pub fn is_running(&self) -> bool {
        !self.0.is_finished()
    }
}

fn run(jobs: &Receiver<Job>) {
    let mut interpreters = Interpreters::default();
    for job in jobs {
        match job {
            Job::Count { sample, view, state } => count(sample, &view, &state, &mut interpreters),
            Job::Confirm(channel) => drop(channel),
        }
    }
}

fn count(mut sample: Box<Sample>, view: &ProcessView, state: &SubscriptionState, interpreters: &mut Interpreters) {
    let reserved_bytes = sample.bytes();
    // A fault in a parser costs only this sample's frames.
    let unwound = catch_unwind(AssertUnwindSafe(|| trace(&mut sample, view, state, interpreters)));
    if !sample.spent.is_nothing() {
        state.count(&sample, view, unwound.unwrap_or_else(|_| Trace::cut_off()));
    }
    state.queue.release(reserved_bytes);
}

/// Unwinds a sample, and tells the subscription's BPF program how to walk its runtime's frames if it does not know.
fn trace(sample: &mut Sample, view: &ProcessView, state: &SubscriptionState, interpreters: &mut Interpreters) -> Trace {
    let memory = Remote::of(sample.key.pid, sample.tid);
    let runtime = interpreters.runtime_of(view, &memory);
    if let Some(stack) = sample.stack().filter(|stack| !stack.has_own_layout)
        && let Some(layout) = runtime.layout(sample, stack, &memory)
    {
        state.layouts.install(sample, layout);
    }
    // A sample of no time is unwound only for a runtime's cache of names, which serves if the process ends with its wait.
    if sample.spent.is_nothing() && !matches!(runtime, Runtime::Attached { .. }) {
        return Trace::cut_off();
    }
    read_from_outside(sample, runtime, &memory);
    Trace::of(sample, view, runtime, &memory)
}
