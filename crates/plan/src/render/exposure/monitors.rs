//! The Prometheus Operator's monitors for a collector's own metrics and its Prometheus exporters.

use binnacle_api::keys;
use binnacle_api::resources::{CollectorSpec, Strings};
use serde_json::{Value, json};

use super::services::{ServiceType, TYPE_LABEL};
use crate::collector::config::Role;
use crate::collector::ports::{Port, Ports};
use crate::names::dns_label;
use crate::render::kinds::POD_MONITOR;
use crate::render::parent::Parent;
use crate::render::{labels, shared};

/// A ServiceMonitor for the Prometheus exporters, if there are any, and one for the collector's own metrics.
pub fn service_monitors(parent: &Parent<'_>, spec: &CollectorSpec) -> Vec<Value> {
    let monitor = |name: &str, service: ServiceType, ports: &[&str]| {
        let mut selector = parent.selector();
        selector.insert(TYPE_LABEL.into(), service.label().into());
        shared::service_monitor(parent, name, Strings::new(), &selector, ports)
    };
    let mut monitors = Vec::new();
    let mut own_name = dns_label("{}-collector", &[&format!("{}-monitoring", parent.metadata.name)]);
    let exporters = exporter_port_names(spec);
    if !exporters.is_empty() {
        let exporters: Vec<&str> = exporters.iter().map(String::as_str).collect();
        monitors.push(monitor(&parent.main_name(), ServiceType::Base, &exporters));
        // Shortening a long name can make the two equal.
        if own_name == parent.main_name() {
            own_name = parent.name("{}-monitoring-collector");
        }
    }
    monitors.push(monitor(&own_name, ServiceType::Monitoring, &["monitoring"]));
    monitors
}

/// The PodMonitor for the pods that have a sidecar collector, if its spec asks for one.
pub fn pod_monitor(parent: &Parent<'_>, collector: &CollectorSpec) -> Option<Value> {
    if !parent.common.observability.metrics.enable_metrics {
        return None;
    }
    let instance = labels::instance_label(&parent.metadata.namespace, &parent.metadata.name);
    let mut endpoints = vec![json!({"port": "metrics"})];
    endpoints.extend(exporter_port_names(collector).iter().map(|port| json!({"port": port})));
    let spec = json!({
        "jobLabel": labels::INSTANCE,
        "podTargetLabels": [labels::NAME, labels::INSTANCE, keys::MANAGED_BY],
        "namespaceSelector": {"any": true},
        "selector": {"matchLabels": {keys::SIDECAR_INJECTED: instance}},
        "podMetricsEndpoints": endpoints,
    });
    let name = parent.main_name();
    let monitor_labels = shared::monitor_labels(parent, &name);
    Some(parent.object_with(POD_MONITOR, &name, monitor_labels, Strings::new(), json!({"spec": spec})))
}

/// The names that the ports of the Prometheus exporters end up with.
fn exporter_port_names(spec: &CollectorSpec) -> Vec<String> {
    let ports = Ports::of(spec);
    let all = ports.after_declared(ports.inferred(&[Role::Receiver, Role::Exporter]));
    let named = |exporter: Port| all.iter().find(|port| port.same_socket(&exporter)).map(|port| port.name.clone());
    ports.inferred(&[Role::Exporter]).into_iter().filter_map(named).collect()
}
