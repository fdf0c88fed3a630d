//! The guard's metrics, and its records' way into the log.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use binnacle_api::node_audit::{Action, Record};
use binnacle_api::text::Text;
use binnacle_qos::executor::audit::Log;
use binnacle_qos::guard::Report;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::json;

use crate::metrics::Server;
use crate::waits::{Seen, WaitMetrics};

/// The guard's metrics.
pub struct QosMetrics {
    budget: Gauge<f64, AtomicU64>,
    limit: Gauge<f64, AtomicU64>,
    used: Gauge<f64, AtomicU64>,
    bad_config: Gauge,
    writes: Family<[(&'static str, String); 3], Counter>,
    evictions: Family<[(&'static str, String); 2], Counter>,
    /// The handler that serves them.
    pub server: Arc<Server>,
}

impl QosMetrics {
    /// Registers the metrics with a new server, and beside them those of the waits in `seen`.
    pub fn new(seen: Arc<Mutex<Seen>>) -> Self {
        let mut server = Server::new();
        server.add_collector(WaitMetrics(seen));
        Self {
            budget: server.add("qos_budget_cores", "What the others left for BestEffort pods in the last tick"),
            limit: server.add("qos_limit_cores", "The limit on BestEffort pods"),
            used: server.add("qos_best_effort_cores", "What BestEffort pods used in the last tick"),
            bad_config: server.add("qos_bad_config", "1 while a config cannot be used"),
            writes: server.add("qos_writes", "Records of files"),
            evictions: server.add("qos_evictions", "Records of evictions"),
            server: server.into(),
        }
    }

    /// Takes one tick's report. While nothing is suppressed, there is no budget and no limit.
    pub fn observe(&self, report: &Report, is_config_bad: bool) {
        self.budget.set(report.budget.unwrap_or(f64::NAN));
        self.limit.set(report.limit.unwrap_or(f64::NAN));
        self.used.set(report.budget.map_or(f64::NAN, |_| report.best_effort));
        self.bad_config.set(is_config_bad.into());
    }

    /// A log for the audit, which counts each record and writes it to standard error.
    pub fn log(self: Arc<Self>) -> Log {
        Box::new(move |record| {
            self.count(record);
            let level = if record.error.is_some() { "WARN" } else { "INFO" };
            let line = json!({"timestamp": record.time, "level": level, "message": "audit", "audit": record});
            binnacle_daemon::log::write(Text::line(line).as_bytes());
        })
    }

    fn count(&self, record: &Record) {
        let control = ("control", record.control.to_string());
        let outcome = ("outcome", record.outcome.to_string());
        if record.action == Action::Evict {
            self.evictions.get_or_create(&[control, outcome]).inc();
        } else {
            self.writes.get_or_create(&[control, ("action", record.action.to_string()), outcome]).inc();
        }
    }
}
