//! The cluster-wide rights that a collector's components need.

use serde::Serialize;
use serde_json::Value;

use super::config::{self, Component, Role};
use crate::json::Lenient;

const READ: &[&str] = &["get", "list", "watch"];
/// The same rights. The order of verbs is kept as the OpenTelemetry Operator has it, so that adoption changes no rule.
const READ_REORDERED: &[&str] = &["get", "watch", "list"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule<'a> {
    pub api_groups: [&'a str; 1],
    pub resources: Vec<&'a str>,
    pub verbs: &'a [&'a str],
}

/// `resources` is separated by spaces.
pub fn rule<'a>(group: &'a str, resources: &'a str, verbs: &'a [&'a str]) -> Rule<'a> {
    Rule { api_groups: [group], resources: resources.split_whitespace().collect(), verbs }
}

pub fn of_config(config: &Value) -> Vec<Rule<'_>> {
    let components = Role::ALL.into_iter().flat_map(|role| config::enabled(config, role));
    components.flat_map(|component| of_component(&component)).filter(|rule| !rule.resources.is_empty()).collect()
}

/// What an allocator that reads the Prometheus Operator's resources needs. binnacle never grants these.
pub fn of_allocator() -> Vec<Rule<'static>> {
    vec![
        rule("monitoring.coreos.com", "servicemonitors podmonitors", READ),
        rule("", "nodes services endpoints pods namespaces", READ),
        rule("discovery.k8s.io", "endpointslices", READ),
    ]
}

fn of_component<'a>(component: &Component<'a>) -> Vec<Rule<'a>> {
    let settings = component.settings;
    match (component.role, component.kind()) {
        (Role::Receiver, "kubeletstats" | "kubelet_stats") => {
            let is_utilization =
                |name: &str| name.ends_with("_limit_utilization") || name.ends_with("_request_utilization");
            let needs_pod_specs = !settings["extra_metadata_labels"].is_blank()
                || settings["metrics"].fields().any(|(name, metric)| is_utilization(name) && metric["enabled"] == true);
            let proxy = needs_pod_specs.then(|| rule("", "nodes/proxy", &["get"]));
            [rule("", "nodes/stats", &["get"])].into_iter().chain(proxy).collect()
        }
        (Role::Receiver, "k8s_events") => vec![rule("", "events", READ)],
        (Role::Receiver, "k8s_cluster") => cluster_receiver(settings),
        (Role::Receiver, "k8sobjects" | "k8s_objects") => {
            settings["objects"].items().iter().map(watched_object).collect()
        }
        (Role::Processor, "k8sattributes" | "k8s_attributes") => attributes_processor(settings),
        (Role::Processor, "resourcedetection" | "resource_detection") => {
            let rules = settings["detectors"].texts().filter_map(|detector| match detector {
                "k8snode" => Some(rule("", "nodes", &["get", "list"])),
                "openshift" => {
                    Some(rule("config.openshift.io", "infrastructures infrastructures/status", READ_REORDERED))
                }
                _ => None,
            });
            rules.collect()
        }
        (Role::Extension, "k8s_observer") => {
            let observed =
                ["pods", "services", "nodes"].into_iter().filter(|kind| settings[format!("observe_{kind}")] == true);
            observed.map(|kind| rule("", kind, &["list", "watch"])).collect()
        }
        (Role::Extension, "k8s_leader_elector") => {
            vec![rule(
                "coordination.k8s.io",
                "leases",
                &["get", "list", "watch", "create", "update", "patch", "delete"],
            )]
        }
        _ => Vec::new(),
    }
}

fn cluster_receiver(settings: &Value) -> Vec<Rule<'static>> {
    let core = "events namespaces namespaces/status nodes nodes/spec persistentvolumeclaims persistentvolumes pods \
        pods/status replicationcontrollers replicationcontrollers/status resourcequotas services";
    let quotas = if settings["distribution"] == "openshift" { "clusterresourcequotas" } else { "" };
    vec![
        rule("", core, READ),
        rule("apps", "daemonsets deployments replicasets statefulsets", READ),
        rule("extensions", "daemonsets deployments replicasets", READ),
        rule("batch", "jobs cronjobs", READ),
        rule("autoscaling", "horizontalpodautoscalers", READ),
        rule("quota.openshift.io", quotas, READ),
    ]
}

fn watched_object(object: &Value) -> Rule<'_> {
    let name = object["name"].text();
    let verbs: &[&str] = match object["mode"].text() {
        "watch" => &["list", "watch"],
        "pull" if !matches!(name, "events" | "events.k8s.io") => &["list", "get"],
        _ => &["list"],
    };
    rule(object["group"].text(), name, verbs)
}

fn attributes_processor(settings: &Value) -> Vec<Rule<'static>> {
    let replica_sets = || rule("apps", "replicasets", READ_REORDERED);
    let mut rules = vec![rule("", "pods namespaces", READ_REORDERED)];
    let extracted = &settings["extract"]["metadata"];
    rules.extend(extracted.is_blank().then(replica_sets));
    for attribute in extracted.texts() {
        if matches!(attribute, "k8s.deployment.uid" | "k8s.deployment.name" | "service.name") {
            rules.extend(Some(replica_sets()).filter(|rule| !rules.contains(rule)));
        } else if attribute.contains("k8s.node") {
            rules.push(rule("", "nodes", READ_REORDERED));
        }
    }
    rules
}
