//! `/metrics` and `/healthz`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_profile::Profile;
use http::StatusCode;
use prometheus_client::collector::Collector;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use crate::profiler::Counts;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The handler for the metrics port.
pub struct Server {
    registry: Registry,
    log_lines_dropped: Counter,
}

impl Server {
    /// A server with only the metrics that every command has.
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("binnacle_agent");
        let log_lines_dropped = Counter::default();
        registry.register("log_lines_dropped", "Lines lost as the log was not read", log_lines_dropped.clone());
        Self { registry, log_lines_dropped }
    }

    /// Registers a metric, and gives the handle through which it is updated.
    pub fn add<M: Metric + Clone + Default>(&mut self, name: &str, help: &str) -> M {
        let metric = M::default();
        self.registry.register(name, help, metric.clone());
        metric
    }

    /// Registers metrics that are written anew at each scrape.
    pub fn add_collector(&mut self, collector: impl Collector) {
        self.registry.register_collector(Box::new(collector));
    }
}

impl Handler for Server {
    const TAKES_BODIES: bool = false;

    async fn handle(&self, request: Request) -> Response {
        self.log_lines_dropped.inner().store(binnacle_daemon::log::dropped(), Ordering::Relaxed);
        let not_found = || text(StatusCode::NOT_FOUND, "this port serves /metrics and /healthz");
        match request.uri().path() {
            "/healthz" => text(StatusCode::OK, "ok"),
            "/metrics" => {
                let mut body = String::new();
                match prometheus_client::encoding::text::encode(&mut body, &self.registry) {
                    Ok(()) => respond(StatusCode::OK, OPEN_METRICS, body),
                    Err(_) => not_found(),
                }
            }
            _ => not_found(),
        }
    }
}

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
