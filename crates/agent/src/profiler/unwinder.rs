//! The thread that unwinds samples and counts them in their subscription's recording.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, JoinHandle};

use anyhow::Result;
use binnacle_profiler::interpreter::Interpreters;
use binnacle_profiler::process::{ProcessView, Remote};
use binnacle_profiler::profile::{Hit, Trace};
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
            Job::Count { sample, view, state } => count(&sample, &view, &state, &mut interpreters),
            Job::Confirm(channel) => drop(channel),
        }
    }
}

fn count(sample: &Sample, view: &ProcessView, state: &SubscriptionState, interpreters: &mut Interpreters) {
    // A fault in a parser costs only this sample's frames.
    let unwound = catch_unwind(AssertUnwindSafe(|| trace(sample, view, state, interpreters)));
    let is_counted = state.recording.add(Hit {
        process: &view.process,
        thread: &sample.thread_name,
        labels: &sample.labels,
        trace: unwound.unwrap_or_else(|_| Trace::cut_off()),
        value: sample.value,
        time: state.keeps_times.then_some(sample.time),
    });
    if !is_counted {
        state.profile_full.fetch_add(1, Relaxed);
    }
    state.queue.release(sample.bytes());
}

/// Unwinds a sample, and tells the subscription's BPF program how to walk its runtime's frames if it does not know.
fn trace(sample: &Sample, view: &ProcessView, state: &SubscriptionState, interpreters: &mut Interpreters) -> Trace {
    let memory = Remote::of(sample.key.pid, sample.tid);
    let runtime = interpreters.runtime_of(view, &memory);
    if let Some(stack) = sample.stack().filter(|stack| !stack.has_own_layout)
        && let Some(layout) = runtime.layout(sample, stack, &memory)
    {
        state.layouts.install(sample, layout);
    }
    Trace::of(sample, view, runtime, &memory)
}
