//! Closes the files whose last process has ended, since an open file keeps its volume alive after an unmount.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_profiler::lock;

use super::threads::Shared;

/// A program that runs many times a second is named and closed only this often.
const CLOSE_EVERY: Duration = Duration::from_millis(200);

/// A thread that runs until this is dropped. So it also serves a profiler that has stopped and whose profile is not fetched.
pub struct Closer {
    _running: Sender<()>,
    thread: JoinHandle<()>,
}

fn close_unused(shared: &Shared) {
    let descriptors = lock(&shared.namer).release_maps(&shared.aggregate);
    drop(descriptors);
    let mut unused = shared.binaries.unused();
    // Large debug information takes seconds to read, and the other files should not wait for that.
    unused.sort_by_cached_key(|binary| {
        // A fault in a parser must not end this thread.
        catch_unwind(AssertUnwindSafe(|| binary.debug_bytes())).unwrap_or(0)
    });
    for binary in &unused {
        let descriptors = lock(&shared.namer).release_binary(binary, &shared.aggregate);
        drop(descriptors);
    }
}

impl Closer {
    pub fn start(shared: Arc<Shared>) -> Result<Self> {
        let (running, dropped) = channel();
        let thread = Builder::new().name("closer".into()).spawn(move || {
            while dropped.recv_timeout(CLOSE_EVERY) == Err(RecvTimeoutError::Timeout) {
                close_unused(&shared);
            }
        })?;
        Ok(Self { _running: running, thread })
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.thread.is_finished(), "the profiler's thread that closes files has ended");
        Ok(())
    }
}
