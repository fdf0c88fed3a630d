//! The inventory's metrics.

use std::collections::BTreeMap;
use std::sync::Arc;

use binnacle_api::inventory::{TelemetryCause, TelemetryState, report};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::metrics::Server;

/// The metrics of `binnacle-agent inventory`.
pub struct InventoryMetrics {
    languages: Family<[(&'static str, &'static str); 1], Gauge>,
    states: Family<[(&'static str, &'static str); 1], Gauge>,
    /// It has a series only for a container that is silent at present, so the node's containers bound it.
    silent: Family<[(&'static str, String); 4], Gauge>,
    omitted: Gauge,
    pub stale: Gauge,
    pub writes: Counter,
    pub write_errors: Counter,
    /// The handler that serves them.
    pub server: Arc<Server>,
}

impl InventoryMetrics {
    /// Registers the metrics with a new server.
    pub fn new() -> Self {
        let mut server = Server::new();
        Self {
            languages: server.add("inventory_containers", "Containers, by the language of their main program"),
            states: server.add("telemetry_containers", "Containers, by whether they send"),
            silent: server.add("telemetry_silent", "1 for each container whose agent has sent nothing lately"),
            omitted: server.add("inventory_omitted_containers", "Containers that did not fit into a report"),
            stale: server.add("inventory_stale", "1 while the pods or the reports cannot be watched"),
            writes: server.add("inventory_writes", "Reports that were written or deleted"),
            write_errors: server.add("inventory_write_errors", "Writes of reports that failed"),
            server: server.into(),
        }
    }

    /// Counts the containers in this node's reports, which are given by namespace.
    pub fn observe(&self, specs: &BTreeMap<String, report::Spec>) {
        self.languages.clear();
        self.silent.clear();
        for state in TelemetryState::ALL {
            self.states.get_or_create(&[("state", state.name())]).set(0);
        }
        for (namespace, spec) in specs {
            spec.containers.iter().for_each(|container| self.count(namespace, container));
        }
        self.omitted.set(specs.values().map(|spec| i64::from(spec.omitted)).sum());
    }

    fn count(&self, namespace: &str, container: &report::Container) {
        let language = container.finding.as_ref().map_or("unknown", |finding| finding.runtime.language.name());
        self.languages.get_or_create(&[("language", language)]).inc();
        let telemetry = container.telemetry;
        self.states.get_or_create(&[("state", telemetry.state.name())]).inc();
        if telemetry.state == TelemetryState::Silent {
            let labels = [
                ("workload_namespace", namespace.into()),
                ("workload_pod", container.pod.clone()),
                ("workload_container", container.name.clone()),
                ("cause", telemetry.cause.map_or("", TelemetryCause::name).into()),
            ];
            self.silent.get_or_create(&labels).set(1);
        }
    }
}
