//! What the webhooks' handlers share.

use std::sync::Arc;

use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_plan::Settings;

use super::probes::Probes;
use crate::cluster::lookup::Lookup;
use crate::operator::events::EventQueue;
use crate::operator::metrics::Metrics;

/// All that a handler may use besides its request.
pub struct State {
    /// The client of the API server.
    pub api: Api,
    /// The operator's settings.
    pub settings: Arc<Settings>,
    /// Plans pods from the caches.
    pub lookup: Lookup,
    /// Takes the warnings about refused injections.
    pub events: EventQueue,
    /// The operator's metrics.
    pub metrics: Arc<Metrics>,
    /// Whether the caches have been listed. Until then no pod is injected.
    pub caches_filled: Readiness,
    /// Which probes have arrived, for `--local`.
    pub probes: Arc<Probes>,
}
