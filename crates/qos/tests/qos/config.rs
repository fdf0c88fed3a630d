//! Policies, as users write them.

use binnacle_api::node_policy::{Mechanism, Suppression};
use binnacle_qos::config::{Policy, of_file, of_stored};

fn read(text: &str) -> Result<Option<Policy>, String> {
    of_file("f", text.into(), &[("pool".into(), "batch".into())].into())
}

#[test]
fn koordinators_layers_are_the_defaults_the_cluster_and_the_first_matching_node() {
    let json = r#"{"clusterStrategy": {"enable": true, "cpuSuppressThresholdPercent": 50, "cpuSuppressMinPercent": 5, "cpuEvictPolicy": "x"},
        "nodeStrategies": [{"name": "a", "nodeSelector": {"matchLabels": {"pool": "web"}}, "enable": false},
        {"name": "b", "nodeSelector": {"matchLabels": {"pool": "batch"}}, "cpuSuppressThresholdPercent": 80},
        {"name": "c", "nodeSelector": {}, "cpuSuppressThresholdPercent": 10}]}"#;
    let config_map = serde_json::json!({"kind": "ConfigMap", "data": {
        "resource-threshold-config": json,
        "colocation-config": "for the manager",
        "cpu-burst-config": r#"{"clusterStrategy": {"policy": "auto", "cpuBurstPercent": 1000}}"#,
        "resource-qos-config": r#"{"clusterStrategy": {"beClass": {"resctrlQOS": {"enable": true}, "memoryQOS": {"enable": false, "wmarkRatio": 95}}}}"#,
    }});
    for text in [json.into(), config_map.to_string()] {
        let Policy { spec, warnings, .. } = read(&text).unwrap().unwrap();
        let expected =
            Suppression { policy: Mechanism::Cpuset, threshold_percent: 80, min_percent: 5, ..Suppression::default() };
        assert_eq!(spec.cpu_suppression, Some(expected));
        assert_eq!(warnings, ["resource-threshold-config.cpuEvictPolicy has no effect"]);
    }
    let spec = read(&config_map.to_string()).unwrap().unwrap().spec;
    assert_eq!((spec.cpu_burst.unwrap().percent, spec.resctrl.best_effort.unwrap().cache_end_percent), (100, 30));
    assert!(
        read(r#"{"clusterStrategy": {"cpuSuppressThresholdPercent": 50}}"#)
            .unwrap()
            .unwrap()
            .spec
            .cpu_suppression
            .is_none()
    );
}

#[test]
fn the_highest_priority_that_selects_the_node_wins() {
    let policy = |name: &str, spec: &str| {
        format!(
            "---\n{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
        )
    };
    let elsewhere = policy("a", "priority: 9, nodeSelector: {matchLabels: {pool: web}}");
    assert_eq!(
        read(&(elsewhere.clone() + &policy("b", "") + &policy("c", "priority: 1"))).unwrap().unwrap().source,
        "NodePolicy c"
    );
    assert!(read(&elsewhere).unwrap().is_none());
    assert!(read(include_str!("../../../../examples/node-policy.yaml")).is_ok());
}

#[test]
fn an_error_names_the_file_the_line_the_object_and_the_field() {
    let policy = |spec: &str| {
        format!("apiVersion: binnacle.dev/v1alpha1\nkind: NodePolicy\nmetadata: {{name: p}}\nspec:\n  {spec}\n")
    };
    for (text, expected) in [
        (
            policy("cpuSuppression:\n    thresholdPercent: 101"),
            "f:6: NodePolicy p: spec.cpuSuppression.thresholdPercent",
        ),
        (policy("cpuSupression: {}"), "f:5: NodePolicy p: spec.cpuSupression"),
        (policy("memoryEviction: {lowerPercent: 70}"), "lowerPercent: must be below thresholdPercent"),
        (policy("cpuEviction: {}"), "needs cpuSuppression"),
        (
            "{\"clusterStrategy\": {\"enable\": true,\n\"cpuSuppressPolicy\": \"quota\"}}".into(),
            "f:2: resource-threshold-config: clusterStrategy.cpuSuppressPolicy",
        ),
        (r#"{"clusterStrategy": {"enable": "yes"}}"#.into(), "must be true or false"),
        (r#"{"enable": true}"#.into(), "enable: only a mapping of clusterStrategy"),
        ("kind: ConfigMap\ndata:\n  system-config: '{'".into(), "f:3: ConfigMap: data.system-config: is not JSON"),
        ("[1]".into(), "f:1: "),
        (String::new(), "it is empty"),
    ] {
        let error = read(&text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn koordinators_config_evicts_only_if_it_names_a_threshold() {
    let spec =
        |fields: &str| read(&format!(r#"{{"clusterStrategy": {{"enable": true{fields}}}}}"#)).unwrap().unwrap().spec;
    assert!(spec("").memory_eviction.is_none() && spec("").cpu_eviction.is_none());
    let asked = spec(r#", "memoryEvictThresholdPercent": 80"#).memory_eviction.unwrap();
    assert_eq!((asked.threshold_percent, asked.labelled_only), (80, true));
}

#[test]
fn a_mistake_that_would_change_the_meaning_is_refused_with_its_line() {
    let policy =
        |rest: &str| format!("apiVersion: binnacle.dev/v1alpha1\nkind: NodePolicy\nmetadata:\n  name: p\n{rest}\n");
    let selecting = |selector: &str| policy(&format!("spec:\n  nodeSelector:\n    {selector}"));
    for (text, expected) in [
        (
            policy("nodeSelector: {matchLabels: {pool: web}}\nspec: {}"),
            "f:5: NodePolicy p: nodeSelector: is not a field",
        ),
        (policy("  nodeSelector: {}\nspec: {}"), "f:5: NodePolicy p: metadata.nodeSelector: is not a field"),
        (policy("spec: {nodeSelector: {matchLabels: {pool: web}}}\nspec: {}"), "f:6: the key \"spec\" is repeated"),
        ("{\"clusterStrategy\": {\"enable\": false,\n\"enable\": true}}".into(), "f:2: the key \"enable\" is repeated"),
        (
            "kind: ConfigMap\ndata:\n  system-config: '{\"nodeStrategies\": [], \"nodeStrategies\": []}'".into(),
            "f:3: ConfigMap: data.system-config: in its line 1: the key",
        ),
        (selecting(""), "f:6: NodePolicy p: spec.nodeSelector: must be a mapping"),
        (selecting("matchLabels:"), "f:7: NodePolicy p: spec.nodeSelector.matchLabels: has no value"),
        (selecting("matchLabels:\n      pool:"), "f:8: NodePolicy p: spec.nodeSelector.matchLabels.pool: has no value"),
        (
            selecting("matchExpressions: [{key: a, operator: NotIn}]"),
            "f:7: NodePolicy p: spec.nodeSelector.matchExpressions[0].values",
        ),
        (
            policy("spec:\n  cpuSuppression:\n    minPercent: 66"),
            "f:7: NodePolicy p: spec.cpuSuppression.minPercent: must not be above",
        ),
        (policy("spec: {}\n---") + &policy("spec: {}"), "f:7: NodePolicy p: is in the file twice"),
        ("kind: ConfigMap\ndata:\nsystem-config: '{}'".into(), "f:3: ConfigMap: system-config: is not a field"),
        (
            "{\"nodeStrategies\": [{\"enable\": true,\n\"nodeSelector\": {\"pool\": \"web\"}}]}".into(),
            "f:2: resource-threshold-config: nodeStrategies[0].nodeSelector.pool: is not a field",
        ),
        (
            "{\"clusterStrategy\": {\"enable\": true,\n\"cpuSuppressMinPercent\": 70}}".into(),
            "f:2: resource-threshold-config: clusterStrategy.cpuSuppressMinPercent: must not be above",
        ),
    ] {
        let error = read(&text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert!(read(&policy("  uid: a\nspec: {cpuSuppression: {thresholdPercent: 20, minPercent: 20}}")).is_ok());
}

#[test]
fn a_stored_policy_with_a_floor_above_its_threshold_is_followed_with_a_warning() {
    let stored = serde_json::json!({
        "apiVersion": "binnacle.dev/v1alpha1", "kind": "NodePolicy", "metadata": {"name": "p"},
        "spec": {"cpuSuppression": {"thresholdPercent": 0, "minPercent": 5}},
    });
    let Policy { spec, warnings, .. } = of_stored(&stored, &Default::default()).unwrap();
    assert_eq!(spec.cpu_suppression.unwrap().min_percent, 5);
    assert!(warnings[0].contains("minPercent: must not be above"), "{warnings:?}");
}

#[test]
fn a_mistake_in_an_entry_after_the_nodes_own_keeps_its_limit() {
    let json = r#"{"nodeStrategies": [{"nodeSelector": {"matchLabels": {"pool": "batch"}}, "enable": true},
        {"nodeSelector": {"matchExpressions": [{"key": "a", "operator": "In", "values": []}]}}]}"#;
    let policy = read(json).unwrap().unwrap();
    assert!(policy.spec.cpu_suppression.is_some());
    assert!(policy.warnings.concat().contains("nodeStrategies[1].nodeSelector"), "{:?}", policy.warnings);
}
