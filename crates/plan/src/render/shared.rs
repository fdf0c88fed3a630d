//! The objects around a workload that more than one kind of resource has.

use binnacle_api::json::{Lenient, compact};
use binnacle_api::resources::Strings;
use serde_json::{Value, json};

use super::kinds::{DISRUPTION_BUDGET, SERVICE_ACCOUNT, SERVICE_MONITOR};
use super::parent::Parent;
use crate::collector::ports::Port;

/// The pods' ServiceAccount, unless the spec names an existing one.
pub fn service_account(parent: &Parent<'_>) -> Option<Value> {
    parent.common.service_account.is_empty().then(|| parent.object(SERVICE_ACCOUNT, &parent.main_name(), json!({})))
}

/// The PodDisruptionBudget, which by default lets one pod go at a time.
pub fn disruption_budget(parent: &Parent<'_>) -> Value {
    let mut spec = match &parent.common.pod_disruption_budget {
        Some(budget) => json!({"minAvailable": budget.min_available, "maxUnavailable": budget.max_unavailable}),
        None => json!({"maxUnavailable": 1}),
    };
    spec["selector"] = json!({"matchLabels": parent.selector()});
    parent.object(DISRUPTION_BUDGET, &parent.main_name(), json!({"spec": spec}))
}

fn service_port(port: &Port) -> Value {
    let target = if port.target.is_blank() || port.target == 0 { json!(port.number) } else { port.target.clone() };
    compact(json!({
        "name": port.name,
        "port": port.number,
        "protocol": port.protocol,
        "appProtocol": port.app_protocol,
        "targetPort": target,
    }))
}

/// The spec of a Service that leads to these ports of the pods.
pub fn service_spec(parent: &Parent<'_>, ports: &[Port]) -> Value {
    let common = parent.common;
    json!({
        "selector": parent.selector(),
        "ports": ports.iter().map(service_port).collect::<Value>(),
        "ipFamilies": common.ip_families,
        "ipFamilyPolicy": common.ip_family_policy,
        "trafficDistribution": common.traffic_distribution,
        "sessionAffinity": common.session_affinity,
        "sessionAffinityConfig": common.session_affinity_config,
    })
}

/// The labels of a ServiceMonitor or PodMonitor, by which a Prometheus selects it.
pub fn monitor_labels(parent: &Parent<'_>, name: &str) -> Strings {
    let mut labels = parent.labels(name);
    labels.extend(parent.common.observability.metrics.extra_labels.clone());
    labels
}

/// A ServiceMonitor that scrapes the named ports of the Services that `selector` matches.
pub fn service_monitor(
    parent: &Parent<'_>,
    name: &str,
    annotations: Strings,
    selector: &Strings,
    ports: &[&str],
) -> Value {
    let spec = json!({
        "endpoints": ports.iter().map(|port| json!({"port": port})).collect::<Value>(),
        "namespaceSelector": {"matchNames": [parent.metadata.namespace]},
        "selector": {"matchLabels": selector},
    });
    parent.object_with(SERVICE_MONITOR, name, monitor_labels(parent, name), annotations, json!({"spec": spec}))
}
