//! The cluster-wide rights that a collector's components need.

use binnacle_api::json::Lenient;
use serde::Serialize;
use serde_json::Value;

use super::config::{self, Component, Role};

const GET: &[&str] = &["get"];
const LIST: &[&str] = &["list"];
const GET_LIST: &[&str] = &["get", "list"];
const LIST_GET: &[&str] = &["list", "get"];
const LIST_WATCH: &[&str] = &["list", "watch"];
const READ_WRITE: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete"];
const READ: &[&str] = &["get", "list", "watch"];
/// The same verbs as [`READ`]. Their order is kept as the OpenTelemetry Operator has it, so that adoption changes no rule.
const READ_REORDERED: &[&str] = &["get", "watch", "list"];

/// Kubernetes' own resources that can be listed, by API group.
#[rustfmt::skip]
const GROUPS: [(&str, &str); 18] = [
    ("", "componentstatuses configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims \
        persistentvolumes pods podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services"),
    ("admissionregistration.k8s.io", "mutatingadmissionpolicies mutatingadmissionpolicybindings \
        mutatingwebhookconfigurations validatingadmissionpolicies validatingadmissionpolicybindings \
        validatingwebhookconfigurations"),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    ("apiregistration.k8s.io", "apiservices"),
    ("apps", "controllerrevisions daemonsets deployments replicasets statefulsets"),
    ("autoscaling", "horizontalpodautoscalers"),
    ("batch", "cronjobs jobs"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    ("coordination.k8s.io", "leases"),
    ("discovery.k8s.io", "endpointslices"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"),
    ("networking.k8s.io", "ingressclasses ingresses ipaddresses networkpolicies servicecidrs"),
    ("node.k8s.io", "runtimeclasses"),
    ("policy", "poddisruptionbudgets"),
    ("rbac.authorization.k8s.io", "clusterrolebindings clusterroles rolebindings roles"),
    ("resource.k8s.io", "deviceclasses resourceclaims resourceclaimtemplates resourceslices"),
    ("scheduling.k8s.io", "priorityclasses"),
    ("storage.k8s.io", "csidrivers csinodes csistoragecapacities storageclasses volumeattachments volumeattributesclasses"),
];

/// One rule of a ClusterRole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule<'a> {
    /// The API group, which is empty for the core one.
    pub api_groups: [&'a str; 1],
    /// The plural names of the resources.
    pub resources: Vec<&'a str>,
    /// What may be done to them.
    pub verbs: &'a [&'a str],
}

/// Makes a rule. The names in `resources` are separated by spaces.
pub fn rule<'a>(group: &'a str, resources: &'a str, verbs: &'a [&'a str]) -> Rule<'a> {
    Rule { api_groups: [group], resources: resources.split_whitespace().collect(), verbs }
}

/// The rules that the enabled components of a config need.
pub fn of_config(config: &Value) -> Vec<Rule<'_>> {
    let rules = config::all_enabled(config).flat_map(|component| of_component(&component));
    rules.filter(|rule| !rule.resources.is_empty()).collect()
}

/// The rules that an allocator needs to read the Prometheus Operator's resources. binnacle never grants these.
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
        (Role::Receiver, "kubeletstats" | "kubelet_stats") => kubelet_stats_receiver(settings),
        (Role::Receiver, "k8s_events") => vec![rule("", "events", READ)],
        (Role::Receiver, "k8s_cluster") => cluster_receiver(settings),
        (Role::Receiver, "k8sobjects" | "k8s_objects") => {
            settings["objects"].items().iter().map(watched_object).collect()
        }
        (Role::Receiver, "receiver_creator") => {
            let templates = settings["receivers"].fields();
            let receivers =
                templates.map(|(id, each)| Component { role: Role::Receiver, id, settings: &each["config"] });
            receivers.flat_map(|receiver| of_component(&receiver)).collect()
        }
        (Role::Processor, "k8sattributes" | "k8s_attributes") => attributes_processor(settings),
        (Role::Processor, "resourcedetection" | "resource_detection") => {
            settings["detectors"].texts().flat_map(|name| detector(name, &settings[name])).collect()
        }
        (Role::Exporter, "loadbalancing" | "load_balancing") if settings["resolver"].get("k8s").is_some() => {
            vec![rule("discovery.k8s.io", "endpointslices", READ)]
        }
        (Role::Extension, "k8s_observer") => observer_extension(settings),
        (Role::Extension, "k8s_leader_elector") => vec![rule("coordination.k8s.io", "leases", READ_WRITE)],
        _ => Vec::new(),
    }
}

fn kubelet_stats_receiver(settings: &Value) -> Vec<Rule<'static>> {
    let is_utilization = |name: &str| name.ends_with("_limit_utilization") || name.ends_with("_request_utilization");
    let needs_pod_specs = !settings["extra_metadata_labels"].is_blank()
        || settings["metrics"].fields().any(|(name, metric)| is_utilization(name) && metric["enabled"] == true);
    let mut rules = vec![rule("", "nodes/stats", GET)];
    if needs_pod_specs {
        rules.push(rule("", "nodes/proxy", GET));
    }
    rules
}

fn observer_extension(settings: &Value) -> Vec<Rule<'static>> {
    let mut rules = Vec::new();
    for resource in ["pods", "services", "nodes", "ingresses"] {
        let is_observed_by_default = resource == "pods";
        if settings[format!("observe_{resource}")].as_bool().unwrap_or(is_observed_by_default) {
            rules.push(rule(group_of(resource).unwrap_or_default(), resource, LIST_WATCH));
        }
    }
    rules
}

fn detector(name: &str, settings: &Value) -> Vec<Rule<'static>> {
    match name {
        "k8snode" | "k8s_api" => {
            let mut rules = vec![rule("", "nodes", GET_LIST)];
            // The cluster's UID is that of the namespace kube-system.
            if settings["resource_attributes"]["k8s.cluster.uid"]["enabled"].as_bool().unwrap_or(name == "k8s_api") {
                rules.push(rule("", "namespaces", GET));
            }
            rules
        }
        "openshift" => vec![rule("config.openshift.io", "infrastructures infrastructures/status", READ_REORDERED)],
        _ => Vec::new(),
    }
}

fn cluster_receiver(settings: &Value) -> Vec<Rule<'static>> {
    let core = "events namespaces namespaces/status nodes nodes/spec persistentvolumeclaims persistentvolumes pods \
        pods/status replicationcontrollers replicationcontrollers/status resourcequotas services";
    let mut rules = vec![
        rule("", core, READ),
        rule("apps", "daemonsets deployments replicasets statefulsets", READ),
        rule("extensions", "daemonsets deployments replicasets", READ),
        rule("batch", "jobs cronjobs", READ),
        rule("autoscaling", "horizontalpodautoscalers", READ),
    ];
    if settings["distribution"] == "openshift" {
        rules.push(rule("quota.openshift.io", "clusterresourcequotas", READ));
    }
    if settings["metrics"]["k8s.service.endpoint.count"]["enabled"] == true {
        rules.push(rule("discovery.k8s.io", "endpointslices", READ));
    }
    rules
}

fn watched_object(object: &Value) -> Rule<'_> {
    let name = object["name"].text();
    let verbs = match object["mode"].text() {
        "watch" => LIST_WATCH,
        "pull" if !matches!(name, "events" | "events.k8s.io") => LIST_GET,
        _ => LIST,
    };
    let group = if object["group"].is_blank() { group_of(name).unwrap_or_default() } else { object["group"].text() };
    rule(group, name, verbs)
}

/// The API group of one of Kubernetes' own resources. The k8sobjects receiver looks it up if it is given none.
fn group_of(resource: &str) -> Option<&'static str> {
    let group = GROUPS.iter().find(|(_, resources)| resources.split_whitespace().any(|each| each == resource));
    group.map(|(group, _)| *group)
}

/// The resources that k8sobjects receivers read without naming a group, and whose group binnacle does not know.
pub fn without_group(config: &Value) -> Vec<&str> {
    let receivers =
        config::enabled(config, Role::Receiver).filter(|each| matches!(each.kind(), "k8sobjects" | "k8s_objects"));
    let objects = receivers.flat_map(|receiver| receiver.settings["objects"].items());
    let names = objects.filter(|object| object["group"].is_blank()).map(|object| object["name"].text());
    names.filter(|name| group_of(name).is_none()).collect()
}

fn attributes_processor(settings: &Value) -> Vec<Rule<'static>> {
    let extract = &settings["extract"];
    let mut watched = Vec::new();
    if extract["metadata"].is_blank() {
        watched.push("replicasets");
    }
    for attribute in extract["metadata"].texts() {
        match attribute {
            "k8s.deployment.uid" | "k8s.deployment.name" | "service.name" => watched.push("replicasets"),
            "k8s.cronjob.uid" => watched.push("jobs"),
            _ if attribute.contains("k8s.node") => watched.push("nodes"),
            _ => {}
        }
    }
    for field in extract["labels"].items().iter().chain(extract["annotations"].items()) {
        watched.extend_from_slice(match field["from"].text() {
            "node" => &["nodes"],
            // A pod leads to its Deployment through a ReplicaSet, and to its CronJob through a Job.
            "deployment" => &["replicasets", "deployments"],
            "cronjob" => &["jobs", "cronjobs"],
            "replicaset" => &["replicasets"],
            "statefulset" => &["statefulsets"],
            "daemonset" => &["daemonsets"],
            "job" => &["jobs"],
            _ => &[],
        });
    }
    let mut rules = vec![rule("", "pods namespaces", READ_REORDERED)];
    for resource in watched {
        let rule = rule(group_of(resource).unwrap_or_default(), resource, READ_REORDERED);
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    rules
}

#[cfg(test)]
mod tests;
