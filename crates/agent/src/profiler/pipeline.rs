//! The threads that all subscriptions share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::process::Enricher;

use super::closer::Closer;
use super::permit::Permit;
use super::reader::Reader;
use super::unwinder::Unwinder;

/// The reader and the unwinder count as stuck if they do not get through their backlog in this time.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// The reader, the unwinder and the closer. They end when this is dropped.
pub struct Pipeline {
    /// The thread that drains the rings.
    pub reader: Reader,
    unwinder: Unwinder,
    /// The thread that closes files.
    pub closer: Closer,
    is_stuck: AtomicBool,
}

impl Pipeline {
    /// Starts the threads, with an empty process table.
    pub fn start(enrichers: Vec<Arc<dyn Enricher>>, table_bytes: usize, permit: Permit) -> Result<Self> {
        let binaries = Arc::new(Binaries::new(table_bytes));
        let (unwinder, queue) = Unwinder::start(permit.clone())?;
        let reader = Reader::start(enrichers, binaries.clone(), queue, permit.clone())?;
        Ok(Self { reader, unwinder, closer: Closer::start(binaries, permit)?, is_stuck: AtomicBool::new(false) })
    }

    /// Fails if samples cannot get through, because a thread has ended.
    pub fn check_sampling(&self) -> Result<()> {
        ensure!(self.reader.is_running() && self.unwinder.is_running(), "a thread of the profiler has ended");
        Ok(())
    }

    /// Fails if files stay open, because the closer has ended.
    pub fn check_closing(&self) -> Result<()> {
        ensure!(self.closer.is_running(), "the profiler's thread that closes files has ended");
        Ok(())
    }

    /// Notes that a subscription has given up waiting, as when a filesystem hangs.
    pub fn mark_stuck(&self) {
        self.is_stuck.store(true, Relaxed);
    }

    /// Finds out whether it can take a new subscription. This blocks until the reader and the unwinder answer, or time out.
    ///
    /// The closer is not asked. It may spend seconds on one file, and a new recording does not wait for it.
    pub fn probe(&self) -> bool {
        if self.is_stuck.load(Relaxed) {
            return false;
        }
        let answer = self.reader.ping().recv_timeout(PING_TIMEOUT);
        if answer == Err(RecvTimeoutError::Timeout) {
            tracing::warn!("the profiler's threads do not answer, so new profiles get threads of their own");
            self.mark_stuck();
            return false;
        }
        self.check_sampling().is_ok() && self.check_closing().is_ok()
    }
}
