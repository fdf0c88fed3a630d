//! The metrics themselves. Every label has a fixed set of values.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::UNIX_EPOCH;

use binnacle_daemon::tls::Certificate;
use binnacle_daemon::{log, watch};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

/// The names and values of a metric's labels.
pub type Labels<const N: usize> = [(&'static str, &'static str); N];

/// The metrics of one operator process.
pub struct Metrics {
    registry: Registry,
    /// Pods reviewed, by `result`.
    pub admissions: Family<Labels<1>, Counter>,
    /// Decisions, by `injection`, `outcome` and `reason`.
    pub injections: Family<Labels<3>, Counter>,
    /// The time to review a pod.
    pub admission_seconds: Histogram,
    /// Requests to the API server that an admission waited for.
    pub lookups: Counter,
    /// Kubernetes Events, by `result`.
    pub events: Family<Labels<1>, Counter>,
    /// Passes over resources, by `kind` and `result`.
    pub reconciles: Family<Labels<2>, Counter>,
    /// 1 while this process reconciles.
    pub leader: Gauge,
    /// Workloads at the last survey, by `state`.
    pub workloads: Family<Labels<1>, Gauge>,
    /// Workloads at the last survey, by `telemetry`, its `cause`, and whether they are `injected`.
    pub workload_telemetry: Family<Labels<3>, Gauge>,
    /// Writes of WorkloadInventories, by `result`.
    pub inventory_writes: Family<Labels<1>, Counter>,
    /// Entries of the nodes' reports that were not believed, by `reason`.
    pub inventory_rejected: Family<Labels<1>, Counter>,
    /// Holds in force, by `cause`.
    pub holds: Family<Labels<1>, Gauge>,
    /// Holds that were made, by `cause`.
    pub rollbacks: Family<Labels<1>, Counter>,
    /// Steps of a rollback that failed or could not be taken.
    pub rollback_errors: Counter,
    /// Pods whose health the leader keeps.
    pub watched_pods: Gauge,
    watch_errors: Counter,
    log_lines_dropped: Counter,
    tasks: Gauge,
    certificate: OnceLock<Arc<Certificate>>,
    certificate_expiry: Gauge,
}

impl Metrics {
    /// Registers every metric, at zero.
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("binnacle");
        Self {
            admissions: add(&mut registry, "pod_admissions", "Pods reviewed, by result"),
            injections: add(&mut registry, "injections", "Decisions on what pods asked for"),
            admission_seconds: add_seconds(&mut registry, "pod_admission_duration_seconds", "Time to review a pod"),
            lookups: add(&mut registry, "api_lookups", "Requests to the API server that an admission waited for"),
            events: add(&mut registry, "events", "Kubernetes Events, by result"),
            reconciles: add(&mut registry, "reconciles", "Passes over resources, by kind and result"),
            leader: add(&mut registry, "leader", "1 while this process reconciles"),
            workloads: add(&mut registry, "workloads", "Workloads at the last survey, by state"),
            workload_telemetry: add(&mut registry, "workload_telemetry", "Workloads at the last survey, by telemetry"),
            inventory_writes: add(&mut registry, "inventory_writes", "Writes of WorkloadInventories, by result"),
            inventory_rejected: add(&mut registry, "inventory_rejected", "Entries of reports that were not believed"),
            holds: add(&mut registry, "holds", "Holds in force, by cause"),
            rollbacks: add(&mut registry, "rollbacks", "Holds that were made, by cause"),
            rollback_errors: add(
                &mut registry,
                "rollback_errors",
                "Steps of a rollback that failed or could not be taken",
            ),
            watched_pods: add(&mut registry, "watched_pods", "Pods whose health the leader keeps"),
            watch_errors: add(&mut registry, "watch_errors", "Failures of watches"),
            log_lines_dropped: add(&mut registry, "log_lines_dropped", "Lines lost as the log was not read"),
            tasks: add(&mut registry, "tasks", "Tasks that are alive"),
            certificate: OnceLock::new(),
            certificate_expiry: add(
                &mut registry,
                "certificate_expiry_timestamp_seconds",
                "When the webhooks' certificate ends",
            ),
            registry,
        }
    }

    /// Names the certificate whose expiry is reported.
    pub fn follow_expiry(&self, certificate: Arc<Certificate>) {
        self.certificate.get_or_init(|| certificate);
    }

    /// The current values, in the OpenMetrics text format.
    pub fn text(&self) -> Result<String, std::fmt::Error> {
        self.refresh();
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }

    /// Copies in the values that are kept elsewhere.
    fn refresh(&self) {
        self.certificate_expiry.set(self.certificate_expiry_seconds().unwrap_or(0));
        self.watch_errors.inner().store(watch::ERRORS.load(Ordering::Relaxed), Ordering::Relaxed);
        self.log_lines_dropped.inner().store(log::dropped(), Ordering::Relaxed);
        let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
        self.tasks.set(tasks.try_into().unwrap_or(i64::MAX));
    }

    fn certificate_expiry_seconds(&self) -> Option<i64> {
        let expiry = self.certificate.get()?.expiry()?;
        Some(expiry.duration_since(UNIX_EPOCH).ok()?.as_secs().cast_signed())
    }
}

/// Registers a counter, a gauge or a family of them.
fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// Registers a histogram of durations, with buckets from 0.1 ms to about 2 s.
fn add_seconds(registry: &mut Registry, name: &str, help: &str) -> Histogram {
    let histogram = Histogram::new(exponential_buckets(0.0001, 3.0, 10));
    registry.register(name, help, histogram.clone());
    histogram
}
