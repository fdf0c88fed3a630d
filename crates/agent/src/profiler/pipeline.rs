//! The threads that all subscriptions share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::process::Enricher;

use super::closer::Closer;
use super::reader::Reader;
use super::unwinder::Unwinder;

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
    pub fn start(enrichers: Vec<Arc<dyn Enricher>>, table_bytes: usize) -> Result<Self> {
        let binaries = Arc::new(Binaries::new(table_bytes));
        let (unwinder, queue) = Unwinder::start()?;
        let reader = Reader::start(enrichers, binaries.clone(), queue)?;
        Ok(Self { reader, unwinder, closer: Closer::start(binaries)?, is_stuck: AtomicBool::new(false) })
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

    /// Whether it can take a new subscription.
    pub fn is_healthy(&self) -> bool {
        !self.is_stuck.load(Relaxed) && self.check_sampling().is_ok() && self.check_closing().is_ok()
    }
}
