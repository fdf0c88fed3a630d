//! The metrics of holds.

use std::collections::HashSet;
use std::sync::Arc;

use binnacle_api::hold::Cause;
use binnacle_plan::Settings;
use binnacle_plan::rollback::Hold;
use k8s_openapi::jiff::Timestamp;

use crate::operator::metrics::Metrics;

/// Keeps the metrics of holds. It counts them as they appear, since `binnacle repair` makes some too.
#[derive(Default)]
pub struct HoldCounter {
    /// The holds at the last count. Those at the first were made before this term.
    known: Option<HashSet<(String, Timestamp)>>,
}

impl HoldCounter {
    /// Sets the gauge, and counts the holds that are new since the last call.
    pub fn count(&mut self, holds: &[Arc<Hold>], settings: &Settings, metrics: &Metrics) {
        let identity = |hold: &Arc<Hold>| (hold.name.clone(), hold.created);
        let is_new = |hold: &&Arc<Hold>| self.known.as_ref().is_some_and(|known| !known.contains(&identity(hold)));
        for cause in Cause::ALL {
            let labels = [("cause", cause.name())];
            let own = || holds.iter().filter(|hold| hold.spec.cause == cause && hold.is_in_scope(&settings.scope));
            let in_force = own().filter(|hold| hold.spec.is_in_force()).count();
            metrics.holds.get_or_create(&labels).set(in_force.try_into().unwrap_or(i64::MAX));
            metrics.rollbacks.get_or_create(&labels).inc_by(own().filter(is_new).count() as u64);
        }
        self.known = Some(holds.iter().map(identity).collect());
    }
}
