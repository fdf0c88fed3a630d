use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::scenarios::{PRELOAD, injected, scenarios};
use crate::support::{Lenient, Pod};

static BEFORE: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| scenarios(400));
static AFTER: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| injected(&BEFORE, ""));
static PRELOADED: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| injected(&BEFORE, PRELOAD));

fn pods() -> impl Iterator<Item = (Pod, Pod)> {
    pairs(&BEFORE, &AFTER)
}

fn pairs(left: &[Vec<Value>], right: &[Vec<Value>]) -> impl Iterator<Item = (Pod, Pod)> {
    left.iter().zip(right).map(|(left, right)| (Pod::last_of(left.clone()), Pod::last_of(right.clone())))
}

#[test]
fn the_scenarios_reach_every_injection_and_many_refusals() {
    let all: String = pods().flat_map(|(_, after)| after.status()).collect::<Vec<_>>().join(" ");
    let injections = ["java", "nodejs", "python", "dotnet", "go", "apache-httpd", "nginx", "sdk"]
        .map(|name| format!("{name}/app=Injected"));
    let refusals = [
        "PodSecurity",
        "LimitRange",
        "PortConflict",
        "MountConflict",
        "ConfigMapMissing",
        "WindowsPod",
        "AgentConflict",
    ];
    for wanted in injections.iter().map(String::as_str).chain(refusals).chain(["sidecar=Injected", "SdkOnly"]) {
        assert!(all.contains(wanted), "{wanted}");
    }
}

#[test]
fn a_second_pass_changes_nothing() {
    for (scenarios, flags) in [(&*AFTER, ""), (&*PRELOADED, PRELOAD)] {
        for (once, twice) in scenarios.iter().zip(injected(scenarios, flags)) {
            assert_eq!(once.last(), twice.last());
        }
    }
}

/// Adds a field that Kubernetes does not have to each mapping that is not free-form.
fn mark(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mark),
        Value::Object(fields) => {
            let free_form =
                ["nodeSelector", "limits", "requests", "valueFrom", "securityContext", "resources", "volumes"];
            fields.iter_mut().filter(|(key, _)| !free_form.contains(&key.as_str())).for_each(|(_, field)| mark(field));
            let own = fields.get("name").cloned().unwrap_or_default();
            fields.insert("futureField".into(), serde_json::json!({"of": own, "big": 18446744073709551615u64}));
        }
        _ => {}
    }
}

#[test]
fn unknown_fields_stay_where_they_were() {
    let mut marked = BEFORE.clone();
    marked.iter_mut().for_each(|scenario| mark(&mut scenario.last_mut().unwrap()["spec"]));
    for (before, after) in marked.iter().zip(injected(&marked, "")) {
        let (before, after) = (Pod::last_of(before.clone()), Pod::last_of(after));
        assert_eq!(after.spec()["futureField"], before.spec()["futureField"]);
        for container in after.containers() {
            let Some(own) = before.containers().find(|own| own["name"] == container["name"]) else {
                assert!(container["futureField"].is_null(), "{container}");
                continue;
            };
            for (key, value) in own.fields().filter(|(key, _)| !["env", "volumeMounts"].contains(&key.as_str())) {
                assert_eq!(&container[key], value);
            }
            for variable in own["env"].items() {
                let kept = container["env"].items().iter().find(|each| each["name"] == variable["name"]).unwrap();
                assert_eq!(kept["futureField"], variable["futureField"]);
            }
        }
    }
}

#[test]
fn the_users_values_are_still_seen() {
    for (before, after) in pods() {
        for name in before.containers().map(|container| container["name"].text()) {
            let (old, new) = (before.env(name), after.env(name));
            for (variable, value) in old.iter().filter(|(_, value)| !value.contains("$(")) {
                let merged = ["OPTIONS", "PATH", "ATTRIBUTES", "COPY"].iter().any(|end| variable.ends_with(end));
                assert!(
                    if merged { new[variable].contains(value) } else { new[variable] == *value },
                    "{variable} of {name} in {}",
                    after.json
                );
            }
            assert_eq!(new.get("B"), old.get("B"), "{}", after.json);
            for (variable, value) in new.iter().filter(|(variable, _)| !old.contains_key(*variable)) {
                assert!(!value.contains("$("), "{variable} of {name} in {}", after.json);
            }
        }
    }
}

/// The names of the pod's own containers that have the preload library and no other kind of injection.
fn preloaded_containers(pod: &Pod) -> Vec<&str> {
    let status = pod.status();
    let has_plain_variables = |name: &str| {
        ["sdk", "nginx", "apache-httpd"].iter().any(|language| status.concat().contains(&format!("{language}/{name}=")))
    };
    let names = ["setup", "app", "other"].into_iter().filter(|name| pod.containers().any(|each| each["name"] == *name));
    names.filter(|name| pod.env(name).contains_key("LD_PRELOAD") && !has_plain_variables(name)).collect()
}

#[test]
fn with_the_library_own_values_are_untouched_and_the_inspector_sees_them() {
    for (before, after) in pairs(&BEFORE, &PRELOADED) {
        for name in preloaded_containers(&after) {
            let inspectors = after.names("initContainers").into_iter().filter(|each| each.contains("-inspect-"));
            let inspected =
                inspectors.map(|each| after.env(each)).find(|env| env["BINNACLE_CONTAINER"] == name).unwrap();
            let seen = after.env(name);
            assert_eq!(inspected["BINNACLE_AGENTS"], seen["BINNACLE_AGENTS"]);
            for (variable, value) in before.env(name) {
                assert_eq!(inspected[&variable], value);
                assert!(value.contains("$(") || seen[&variable] == value, "{variable} of {name} in {}", after.json);
            }
        }
    }
}

#[test]
fn the_library_s_defaults_are_the_values_that_the_spec_would_have() {
    let mut compared = 0;
    for (plain, preloaded) in pairs(&AFTER, &PRELOADED) {
        for name in preloaded_containers(&preloaded) {
            let seen = preloaded.env(name);
            let with_default = |variable: &str| [seen.get(&format!("BINNACLE_DEFAULT_{variable}")), seen.get(variable)];
            for (variable, value) in plain.env(name).iter().filter(|(variable, _)| variable.starts_with("OTEL_")) {
                let mut given = with_default(variable).into_iter().flatten();
                match variable.as_str() {
                    "OTEL_DOTNET_AUTO_HOME" => {}
                    "OTEL_RESOURCE_ATTRIBUTES" => {
                        // Without the library, a second language may repeat the service's name as an attribute.
                        let has_name = with_default("OTEL_SERVICE_NAME").iter().any(Option::is_some);
                        let counts = |item: &&str| !has_name || !item.starts_with("service.name=");
                        let items: BTreeSet<&str> = given.flat_map(|list| list.split(',')).filter(counts).collect();
                        assert_eq!(items, value.split(',').filter(counts).collect(), "{}", preloaded.json);
                    }
                    _ => assert_eq!(given.next_back(), Some(value), "{variable} in {}", preloaded.json),
                }
            }
            compared += 1;
        }
    }
    assert!(compared > 30, "{compared}");
}

#[test]
fn each_injection_is_whole_or_absent() {
    for (before, after) in pods().chain(pairs(&BEFORE, &PRELOADED)) {
        let status = after.status();
        let changes = |line: &&String| line.contains("=Injected") || line.contains("=SdkOnly");
        if !status.iter().any(|line| changes(&line)) {
            assert_eq!(after.spec(), before.spec());
        }
        for own in before.containers() {
            let name = own["name"].text();
            let targeted = status
                .iter()
                .filter(changes)
                .any(|line| line.contains(&format!("/{name}=")) && !line.starts_with("go/"));
            assert_eq!(after.container(name) != own, targeted, "{name} in {}", after.json);
        }
        for volume in after.names("volumes").into_iter().filter(|name| !before.names("volumes").contains(name)) {
            let mounts =
                |container: &&Value| container["volumeMounts"].items().iter().any(|mount| mount["name"] == volume);
            let users = after.containers().filter(mounts).count();
            assert!(users >= if volume.starts_with("opentelemetry") { 2 } else { 1 }, "{volume} in {}", after.json);
        }
    }
}
