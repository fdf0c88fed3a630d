//! Bounds the number of pipelines. A thread that hangs cannot be ended, and keeps its pipeline's files and memory.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The right to run one pipeline. Each of its threads has a clone, so it is given back when the last of them has ended.
#[derive(Clone)]
pub struct Permit {
    _shared: Arc<OwnedSemaphorePermit>,
}

impl Permit {
    /// Takes a permit, if one is left.
    pub fn take(permits: &Arc<Semaphore>) -> Option<Self> {
        Some(Self { _shared: permits.clone().try_acquire_owned().ok()?.into() })
    }

    /// Runs a thread's work, and keeps the permit until that is over.
    pub fn hold_during(self, work: impl FnOnce()) {
        work();
    }
}
