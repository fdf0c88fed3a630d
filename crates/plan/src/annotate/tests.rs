use binnacle_api::json::read;
use binnacle_api::{Language, keys};
use serde_json::{Value, json};

use super::config::{Monitor, Selection};
use super::*;
use crate::{RolloutKind, Settings};

fn monitoring(monitor: &Value) -> Settings {
    Settings { auto_monitor: Some(read(monitor).unwrap()), ..Settings::default() }
}

/// Our pair for Java, or with null the edit that removes it.
fn java_pair(value: Value) -> Value {
    json!({Language::Java.inject_key(): value, Language::Java.marker_key(): value})
}

fn workload(annotations: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}, "annotations": annotations}});
    json!({"metadata": {"name": "web"}, "spec": {"template": template}})
}

/// The edit of a Deployment that a Service selects.
fn edit_in(namespace: &str, annotations: &Value, settings: &Settings, new: &Value, old: Option<&Value>) -> Value {
    let mut services = Services::default();
    services.add(&json!({"spec": {"selector": {"app": "web"}}}));
    let around = Around { namespace, annotations, services: &services };
    Rules::of(settings).unwrap().workload(RolloutKind::Deployment, new, old, &around).into()
}

#[test]
fn a_workload_is_chosen_by_its_service_or_name_unless_it_is_excluded() {
    let by_service = json!({"monitorAllServices": true, "languages": ["java"]});
    let excluding =
        |names: Value| json!({"monitorAllServices": true, "languages": ["java"], "exclude": {"java": names}});
    for (namespace, monitor, is_chosen) in [
        ("shop", by_service.clone(), true),
        ("kube-system", by_service.clone(), false),
        ("binnacle-system", by_service, false),
        ("shop", json!({}), false),
        ("kube-system", json!({"customSelector": {"java": {"deployments": ["kube-system/web"]}}}), true),
        ("shop", json!({"customSelector": {"java": {"daemonsets": ["shop/web"], "namespaces": ["shop"]}}}), false),
        ("shop", excluding(json!({"namespaces": ["shop"]})), false),
        ("shop", excluding(json!({"deployments": ["shop/web"]})), false),
        ("shop", excluding(json!({"statefulsets": ["shop/web"]})), true),
    ] {
        let edit = edit_in(namespace, &json!(null), &monitoring(&monitor), &workload(&json!(null)), None);
        assert_eq!(edit, if is_chosen { java_pair("true".into()) } else { json!({}) }, "{namespace} {monitor}");
    }
}

#[test]
fn what_the_user_has_decided_stays() {
    let settings = monitoring(&json!({"monitorAllServices": true, "languages": ["java"]}));
    let (inject, marker) = (Language::Java.inject_key(), Language::Java.marker_key());
    let mut operand = workload(&json!(null));
    operand["metadata"]["labels"][keys::MANAGED_BY] = keys::OPERAND_MANAGER.into();
    for (of_namespace, new, expected) in [
        (json!(null), workload(&json!({inject: "other"})), json!({})),
        (json!(null), workload(&json!({&marker: "false"})), json!({})),
        (json!(null), workload(&json!({inject: "false", &marker: "true"})), json!({&marker: null})),
        (json!({inject: " False "}), workload(&java_pair("true".into())), java_pair(Value::Null)),
        (json!(null), operand, json!({})),
    ] {
        assert_eq!(edit_in("shop", &of_namespace, &settings, &new, None), expected, "{new}");
    }
}

#[test]
fn running_pods_restart_only_with_consent_and_for_a_real_change() {
    let (none, pair) = (json!({}), java_pair("true".into()));
    let asks_for_java = json!({Language::Java.inject_key(): "true"});
    for (restart_pods, of_namespace, stored, written, expected) in [
        (true, &none, &none, &none, &pair),
        (false, &none, &none, &none, &none),
        // The namespace gives the pods Java already.
        (true, &asks_for_java, &none, &none, &none),
        // The write restarts the pods anyway.
        (false, &none, &none, &json!({"other": "1"}), &pair),
        // A write that leaves the pair out would restart them.
        (false, &none, &pair, &none, &pair),
    ] {
        let settings =
            monitoring(&json!({"monitorAllServices": true, "languages": ["java"], "restartPods": restart_pods}));
        let edit = edit_in("shop", of_namespace, &settings, &workload(written), Some(&workload(stored)));
        assert_eq!(edit, *expected, "{restart_pods} {of_namespace} {stored} {written}");
    }
}

#[test]
fn a_namespace_gains_and_loses_its_pair() {
    let selection = read(&json!({"java": {"namespaces": ["shop"]}})).unwrap();
    let settings = Settings { auto_annotation: Some(selection), ..Settings::default() };
    let pair = java_pair("true".into());
    for (name, before, after) in [("shop", json!(null), pair.clone()), ("other", pair, json!({}))] {
        let mut namespace = json!({"metadata": {"name": name, "annotations": before}});
        let edit = Rules::of(&settings).unwrap().namespace(&namespace);
        apply(&mut namespace, &edit);
        assert_eq!(namespace["metadata"]["annotations"], after, "{name}");
    }
}

#[test]
fn a_list_of_names_overrides_the_monitor_unless_it_is_empty() {
    assert!(Rules::of(&Settings::default()).is_none());
    for (names, reads_services) in [(json!({"namespaces": ["shop"]}), false), (json!({"namespaces": null}), true)] {
        let auto_annotation = Some(read(&json!({"java": names})).unwrap());
        let settings = Settings { auto_annotation, ..monitoring(&json!({"monitorAllServices": true})) };
        assert_eq!(Rules::of(&settings).unwrap().reads_services(), reads_services, "{names}");
    }
}

#[test]
fn a_mistake_in_the_config_is_named() {
    for (selection, expected) in [
        (json!({"go": {}}), "is not one of the languages"),
        (json!({"java": {"deployments": ["web"]}}), "is not namespace/name"),
        (json!({"java": {"namespaces": ["a/b"]}}), "is not a namespace name"),
        (json!({"java": {"deployment": []}}), "unknown field"),
    ] {
        let error = read::<Selection>(&selection).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(read::<Monitor>(&json!({"restartpods": true})).is_err());
}

#[test]
fn a_workload_restarts_with_its_namespace_if_it_inherits_the_change_and_can_roll_out() {
    let (none, java) = (json!({}), java_pair("true".into()));
    let mut paused = workload(&none);
    paused["spec"]["paused"] = true.into();
    let mut operand = workload(&none);
    operand["metadata"]["labels"][keys::MANAGED_BY] = keys::OPERAND_MANAGER.into();
    for (workload, before, after, restarts) in [
        (workload(&none), &none, &java, true),
        (workload(&none), &java, &none, true),
        (workload(&none), &java, &java, false),
        (workload(&java), &none, &java, false),
        (paused, &none, &java, false),
        (operand, &none, &java, false),
    ] {
        assert_eq!(restarts_with_namespace(&workload, before, after), restarts, "{workload}: {before} to {after}");
    }
}
