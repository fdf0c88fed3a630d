//! The operator's Prometheus metrics. Every label has a fixed set of values.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::UNIX_EPOCH;

use binnacle_daemon::tls::Certificate;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub type Labelled<const N: usize> = Family<[(&'static str, &'static str); N], Counter>;

pub struct Metrics {
    registry: Registry,
    pub admissions: Labelled<1>,
    pub injections: Labelled<3>,
    pub admission_seconds: Histogram,
    pub lookups: Counter,
    pub events: Labelled<1>,
    pub reconciles: Labelled<2>,
    pub leader: Gauge,
    pub workloads: Family<[(&'static str, &'static str); 1], Gauge>,
    watch_errors: Counter,
    log_lines_dropped: Counter,
    tasks: Gauge,
    certificate: OnceLock<Arc<Certificate>>,
    certificate_expiry: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("binnacle");
        let r = &mut registry;
        let buckets = Histogram::new(exponential_buckets(0.0001, 3.0, 10));
        Self {
            admissions: add(r, "pod_admissions", "Pods reviewed, by result", Family::default()),
            injections: add(r, "injections", "Decisions on what pods asked for", Family::default()),
            admission_seconds: add(r, "pod_admission_duration_seconds", "Time to review a pod", buckets),
            lookups: add(
                r,
                "api_lookups",
                "Requests to the API server that an admission waited for",
                Counter::default(),
            ),
            events: add(r, "events", "Kubernetes Events, by result", Family::default()),
            reconciles: add(r, "reconciles", "Passes over resources, by kind and result", Family::default()),
            leader: add(r, "leader", "1 while this process reconciles", Gauge::default()),
            workloads: add(r, "workloads", "Workloads at the last survey, by state", Family::default()),
            watch_errors: add(r, "watch_errors", "Failures of watches", Counter::default()),
            log_lines_dropped: add(r, "log_lines_dropped", "Lines lost as the log was not read", Counter::default()),
            tasks: add(r, "tasks", "Tasks that are alive", Gauge::default()),
            certificate: OnceLock::new(),
            certificate_expiry: add(
                r,
                "certificate_expiry_timestamp_seconds",
                "When the webhooks' certificate ends",
                Gauge::default(),
            ),
            registry,
        }
    }

    pub fn follow_expiry(&self, certificate: Arc<Certificate>) {
        self.certificate.get_or_init(|| certificate);
    }

    pub fn text(&self) -> Result<String, std::fmt::Error> {
        let expiry =
            self.certificate.get().and_then(|certificate| certificate.expiry()?.duration_since(UNIX_EPOCH).ok());
        self.certificate_expiry.set(expiry.map_or(0, |time| time.as_secs().cast_signed()));
        self.watch_errors.inner().store(binnacle_daemon::watch::ERRORS.load(Ordering::Relaxed), Ordering::Relaxed);
        self.log_lines_dropped.inner().store(binnacle_daemon::log::dropped(), Ordering::Relaxed);
        self.tasks.set(tokio::runtime::Handle::current().metrics().num_alive_tasks().try_into().unwrap_or(i64::MAX));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
