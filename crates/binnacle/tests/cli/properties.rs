use std::sync::LazyLock;

use serde_json::Value;

use crate::support::scenarios::{injected, scenarios};
use crate::support::{Lenient, Pod};

static BEFORE: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| scenarios(400));
static AFTER: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| injected(&BEFORE));

fn pods() -> impl Iterator<Item = (Pod, Pod)> {
    BEFORE.iter().zip(&*AFTER).map(|(before, after)| (Pod::last_of(before.clone()), Pod::last_of(after.clone())))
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
    for (once, twice) in AFTER.iter().zip(injected(&AFTER)) {
        assert_eq!(once.last(), twice.last());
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
    for (before, after) in marked.iter().zip(injected(&marked)) {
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

#[test]
fn each_injection_is_whole_or_absent() {
    for (before, after) in pods() {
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
