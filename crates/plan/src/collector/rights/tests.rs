use serde_json::json;

use super::*;

/// The rules of one component, each as `group/resources:verbs`.
fn rights(role: Role, id: &str, settings: &Value) -> Vec<String> {
    let describe =
        |rule: &Rule<'_>| format!("{}/{}:{}", rule.api_groups[0], rule.resources.join(","), rule.verbs.join(","));
    of_component(&Component { role, id, settings }).iter().map(describe).collect()
}

#[test]
fn a_component_needs_only_the_rights_that_its_settings_use() {
    use Role::{Exporter, Extension, Processor, Receiver};
    const PODS: &str = "/pods,namespaces:get,watch,list";
    let objects = json!({"objects": [{"name": "jobs", "mode": "watch"}, {"name": "events", "mode": "pull"}, {"name": "x", "group": "g", "mode": "pull"}]});
    let extract = json!({"extract": {"metadata": ["k8s.node.name"], "labels": [{"from": "cronjob"}, {"from": "job"}]}});
    for (role, id, settings, expected) in [
        (Receiver, "otlp", json!({}), &[][..]),
        (Receiver, "kubeletstats", json!({}), &["/nodes/stats:get"]),
        (Receiver, "kubelet_stats", json!({"extra_metadata_labels": ["a"]}), &["/nodes/stats:get", "/nodes/proxy:get"]),
        (Receiver, "k8sobjects", objects, &["batch/jobs:list,watch", "/events:list", "g/x:list,get"]),
        (Receiver, "receiver_creator", json!({"receivers": {"k8s_events/a": {}}}), &["/events:get,list,watch"]),
        (Processor, "k8sattributes", json!({}), &[PODS, "apps/replicasets:get,watch,list"]),
        (
            Processor,
            "k8s_attributes",
            extract,
            &[PODS, "/nodes:get,watch,list", "batch/jobs:get,watch,list", "batch/cronjobs:get,watch,list"],
        ),
        (Processor, "resourcedetection", json!({"detectors": ["env", "k8snode"]}), &["/nodes:get,list"]),
        (Processor, "resourcedetection", json!({"detectors": ["k8s_api"]}), &["/nodes:get,list", "/namespaces:get"]),
        (Exporter, "loadbalancing", json!({"resolver": {"dns": {}}}), &[]),
        (
            Exporter,
            "loadbalancing",
            json!({"resolver": {"k8s": {}}}),
            &["discovery.k8s.io/endpointslices:get,list,watch"],
        ),
        (Extension, "k8s_observer", json!({}), &["/pods:list,watch"]),
        (
            Extension,
            "k8s_observer",
            json!({"observe_pods": false, "observe_ingresses": true}),
            &["networking.k8s.io/ingresses:list,watch"],
        ),
    ] {
        assert_eq!(rights(role, id, &settings), expected, "{id} {settings}");
    }
}

#[test]
fn the_cluster_receiver_reads_quotas_only_on_openshift() {
    let plain = rights(Role::Receiver, "k8s_cluster", &json!({}));
    let openshift = rights(Role::Receiver, "k8s_cluster", &json!({"distribution": "openshift"}));
    assert_eq!(openshift[plain.len()..], ["quota.openshift.io/clusterresourcequotas:get,list,watch"]);
}
