//! `/metrics` and `/healthz`.

use std::sync::atomic::Ordering;

use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use http::StatusCode;
use prometheus_client::collector::Collector;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::{Metric, Registry};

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
