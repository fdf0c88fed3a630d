//! The API server takes up a webhook configuration a moment after it is stored. A call to a probe tells that it has.

use std::sync::atomic::{AtomicBool, Ordering};

use super::route::Phase;

/// Which of the two probe webhooks the API server has called.
#[derive(Default)]
pub struct Probes {
    mutate: AtomicBool,
    validate: AtomicBool,
}

impl Probes {
    /// Records a call.
    pub fn record(&self, phase: Phase) {
        let arrived = match phase {
            Phase::Mutate => &self.mutate,
            Phase::Validate => &self.validate,
        };
        arrived.store(true, Ordering::Relaxed);
    }

    /// Whether both have been called.
    pub fn have_all_arrived(&self) -> bool {
        self.mutate.load(Ordering::Relaxed) && self.validate.load(Ordering::Relaxed)
    }
}
