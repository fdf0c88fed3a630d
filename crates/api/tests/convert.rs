use binnacle_api::convert::{config_error, convert};
use binnacle_api::crds::Kind;
use binnacle_api::schema::conform;
use serde_json::{Value, json};

const OLD: &str = "opentelemetry.io/v1alpha1";
const NEW: &str = "opentelemetry.io/v1beta1";

fn converted(mut collector: Value, version: &str) -> Value {
    convert(&mut collector, version);
    collector
}

/// A value with every field that the schema has.
fn filled(schema: &Value) -> Value {
    match (schema["enum"].get(0), schema["type"].as_str()) {
        (Some(first), _) => first.clone(),
        (_, Some("object")) => match schema.get("additionalProperties") {
            Some(values) => json!({"key": filled(values)}),
            None => {
                schema["properties"].as_object().into_iter().flatten().map(|(k, v)| (k.clone(), filled(v))).collect()
            }
        },
        (_, Some("array")) => json!([filled(&schema["items"])]),
        (_, Some("boolean")) => json!(true),
        (_, Some("string")) => json!("on"),
        _ => json!(1),
    }
}

#[test]
fn every_v1beta1_field_survives_a_write_through_v1alpha1() {
    let spec = filled(Kind::Collector.spec_schema("v1beta1").unwrap());
    let new = json!({"apiVersion": NEW, "metadata": {"name": "c"}, "spec": spec});
    let mut old = converted(new.clone(), OLD);
    let findings = conform(&mut old["spec"], Kind::Collector.spec_schema("v1alpha1").unwrap());
    assert_eq!((findings.errors, findings.warnings), (vec![], vec![]));
    assert_eq!(converted(old, NEW), new);
}

#[test]
fn selectors_keep_their_meaning_and_edits_win_over_the_stash() {
    let cr = |collector: &Value| collector["spec"]["targetAllocator"]["prometheusCR"].clone();
    let with = |version| json!({"apiVersion": version, "spec": {"targetAllocator": {"prometheusCR": {}}}});
    assert_eq!(cr(&converted(with(OLD), NEW)), json!({"podMonitorSelector": {}, "serviceMonitorSelector": {}}));
    let mut old = converted(with(NEW), OLD);
    old["spec"]["targetAllocator"]["prometheusCR"]["podMonitorSelector"] = json!({"a": "b"});
    assert_eq!(cr(&converted(old, NEW)), json!({"podMonitorSelector": {"matchLabels": {"a": "b"}}}));
}

#[test]
fn replica_bounds_fill_gaps_in_the_autoscaler() {
    let spec = json!({"config": "null", "minReplicas": 2, "maxReplicas": 9, "autoscaler": {"maxReplicas": 5}});
    let new = converted(json!({"apiVersion": OLD, "spec": spec}), NEW);
    assert_eq!(new["spec"]["autoscaler"], json!({"minReplicas": 2, "maxReplicas": 5}));
    assert_eq!(config_error(&new), None);
}

#[test]
fn unreadable_config_is_flagged_and_kept() {
    for text in ["receivers: [", "just words"] {
        let old = json!({"apiVersion": OLD, "metadata": {}, "spec": {"config": text}});
        let new = converted(old.clone(), NEW);
        assert!(config_error(&new).is_some(), "{new}");
        assert_eq!(converted(new, OLD), old);
    }
}
