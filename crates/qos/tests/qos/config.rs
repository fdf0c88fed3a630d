//! Policies, as users write them.

use binnacle_api::node_policy::{Mechanism, Suppression};
use binnacle_qos::config::{Policy, of_file};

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
        assert!(spec.memory_eviction.unwrap().labelled_only);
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
