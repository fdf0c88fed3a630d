//! The profiler's metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use binnacle_profile::Profile;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::subscription::Counts;
use crate::metrics::Server;

/// The metrics of `binnacle-agent profile`.
pub struct ProfileMetrics {
    taken: Counter,
    /// The samples that the OTLP endpoint took.
    pub exported: Counter,
    lost: Family<[(&'static str, String); 1], Counter>,
    in_kernel: Counter<f64, AtomicU64>,
    processes: Gauge,
    /// The size of the history.
    pub history_bytes: Gauge,
    server: Arc<Server>,
}

impl ProfileMetrics {
    /// Registers the metrics with a new server.
    pub fn new() -> Self {
        let mut server = Server::new();
        Self {
            taken: server.add("samples_taken", "Samples that passed the filters"),
            exported: server.add("samples_exported", "Samples that the OTLP endpoint took"),
            lost: server.add("samples_lost", "Samples that were taken and did not arrive, by cause"),
            in_kernel: server.add("bpf_seconds", "CPU time of the BPF program on those samples"),
            processes: server.add("processes", "Entries in the process table"),
            history_bytes: server.add("history_bytes", "The size of the history on the node"),
            server: server.into(),
        }
    }

    /// The handler that serves them.
    pub fn server(&self) -> Arc<Server> {
        self.server.clone()
    }

    /// Counts samples as lost, and logs that with the detail unless there are none.
    pub fn lose(&self, cause: &str, samples: u64, detail: &str) {
        self.lost.get_or_create(&[("cause", cause.into())]).inc_by(samples);
        if samples > 0 {
            tracing::warn!(cause, samples, detail, "samples were lost");
        }
    }

    /// Records a profile and the counts of the subscription that runs all the time.
    pub fn observe(&self, profile: &Profile, counts: &Counts) {
        self.taken.inner().store(counts.taken, Ordering::Relaxed);
        self.in_kernel.inner().store(counts.in_kernel.as_secs_f64().to_bits(), Ordering::Relaxed);
        self.processes.set(counts.processes as i64);
        self.count_losses(profile);
    }

    /// Counts the samples that were lost on the way to a profile.
    pub fn count_losses(&self, profile: &Profile) {
        for (cause, samples) in &profile.lost {
            self.lose(cause, *samples, "the agent could not keep up");
        }
    }
}
