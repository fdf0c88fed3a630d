//! The rights that a config's components need.

use super::Rendered;
use crate::object;
use crate::support::{Lenient, read, run, yaml};

/// A collector that enables one component, in the section of a config that is named.
fn with_component(section: &str, id: &str, settings: &str) -> String {
    let service = match section {
        "extensions" => format!("extensions: [{id}], pipelines: {{logs: {{receivers: [nop], exporters: [nop]}}}}"),
        "processors" => format!("pipelines: {{logs: {{receivers: [nop], processors: [{id}], exporters: [nop]}}}}"),
        "receivers" => format!("pipelines: {{logs: {{receivers: [{id}], exporters: [nop]}}}}"),
        _ => format!("pipelines: {{logs: {{receivers: [nop], exporters: [{id}]}}}}"),
    };
    let mut config = yaml(&format!("{{receivers: {{}}, exporters: {{}}, service: {{{service}}}}}"));
    config[section][id] = yaml(&format!("{{{settings}}}"));
    object("OpenTelemetryCollector", "name: main", &format!("spec: {{config: {config}}}"))
}

/// Each as `verb group/resource`.
fn rights(rules: &serde_json::Value) -> Vec<String> {
    let mut rights = Vec::new();
    for rule in rules.items() {
        for (group, resource) in
            rule["apiGroups"].texts().flat_map(|group| rule["resources"].texts().map(move |each| (group, each)))
        {
            rights.extend(rule["verbs"].texts().map(|verb| format!("{verb} {group}/{resource}")));
        }
    }
    rights
}

#[test]
fn each_component_gets_what_it_reads_and_the_operator_holds_that() {
    let from =
        |source: &str| format!("extract: {{metadata: [k8s.pod.name], annotations: [{{key: a, from: {source}}}]}}");
    let held = rights(&yaml(&read("charts/binnacle/files/collector-rules.yaml")));
    for (section, id, settings, right) in [
        ("processors", "k8sattributes", from("node").as_str(), "watch /nodes"),
        ("processors", "k8sattributes", &from("deployment"), "watch apps/deployments"),
        ("processors", "k8sattributes", &from("deployment"), "watch apps/replicasets"),
        ("processors", "k8sattributes", &from("statefulset"), "watch apps/statefulsets"),
        ("processors", "k8sattributes", &from("daemonset"), "watch apps/daemonsets"),
        ("processors", "k8s_attributes", "extract: {labels: [{key: a, from: job}]}", "watch batch/jobs"),
        ("processors", "k8s_attributes", "extract: {metadata: [k8s.cronjob.uid]}", "watch batch/jobs"),
        ("processors", "resource_detection", "detectors: [k8s_api]", "get /nodes"),
        ("processors", "resource_detection", "detectors: [k8s_api]", "get /namespaces"),
        ("receivers", "k8sobjects", "objects: [{name: statefulsets, mode: watch}]", "watch apps/statefulsets"),
        (
            "receivers",
            "k8s_cluster",
            "metrics: {k8s.service.endpoint.count: {enabled: true}}",
            "watch discovery.k8s.io/endpointslices",
        ),
        ("receivers", "receiver_creator", "receivers: {kubeletstats: {rule: r}}", "get /nodes/stats"),
        ("exporters", "loadbalancing", "resolver: {k8s: {service: s}}", "watch discovery.k8s.io/endpointslices"),
        ("extensions", "k8s_observer", "", "watch /pods"),
        ("extensions", "k8s_observer", "observe_ingresses: true", "watch networking.k8s.io/ingresses"),
    ] {
        let granted =
            rights(&Rendered::of(&with_component(section, id, settings), "").get("ClusterRole", "main")["rules"]);
        assert!(granted.iter().any(|each| each == right), "{id} {settings}: {granted:?}");
        assert!(granted.iter().all(|each| held.contains(each)), "{id} {settings}: {granted:?}");
    }
    let blind = with_component("extensions", "k8s_observer", "observe_pods: false");
    assert!(Rendered::of(&blind, "").find("ClusterRole", "").is_none());
}

#[test]
fn a_resource_whose_group_is_not_known_is_warned_of() {
    let ran = run("render -f -", with_component("receivers", "k8sobjects", "objects: [{name: rollouts}]"));
    assert!(ran.errors.contains("reads rollouts without a group"), "{ran:?}");
}
