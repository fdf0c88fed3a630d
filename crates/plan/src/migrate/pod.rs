//! How the pod that binnacle would admit differs from one that another operator injected.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use binnacle_api::preload;
use serde_json::Value;

use super::difference::differences;
use crate::collector::container;

/// How the pod that binnacle would admit differs from a running one.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PodChanges {
    /// The containers, images, commands and variables that differ.
    pub behaviour: Vec<String>,
    /// The added containers that get other requests, limits or a stricter security context.
    pub sizing: Vec<String>,
}

/// Compares `injected`, which binnacle made from `plain`, with a running pod. What other webhooks added is ignored.
pub fn pod_changes(plain: &Value, injected: &Value, running: &Value) -> PodChanges {
    let mut changes = PodChanges::default();
    // Only binnacle adds the preload library, and its own pods are judged by their digests.
    if containers(running).any(|container| container["name"] == preload::NAME) {
        return changes;
    }
    for old in containers(running) {
        let name = old["name"].text();
        if is_injected_name(name) && named(containers(injected), &old["name"]).is_none() {
            changes.behaviour.push(format!("loses container {name}"));
        }
    }
    for new in containers(injected) {
        let name = new["name"].text();
        let original = named(containers(plain), &new["name"]);
        let is_added = original.is_none();
        let Some(old) = named(containers(running), &new["name"]) else {
            if is_added {
                changes.behaviour.push(format!("gains container {name}"));
            }
            continue;
        };
        if is_added {
            changes.behaviour.extend(changed_fields(new, old, &["image", "command", "args"]));
            changes.sizing.extend(changed_fields(new, old, &["resources", "securityContext"]));
        }
        let variables = changed_variables(original, new, old);
        if !variables.is_empty() {
            changes.behaviour.push(format!("{} in {name}", Vec::from_iter(variables).join(", ")));
        }
    }
    changes
}

/// Whether a container of this name was added by an injector of OpenTelemetry.
fn is_injected_name(name: &str) -> bool {
    name.starts_with("opentelemetry-auto-instrumentation") || name.starts_with("otel-agent-") || name == container::NAME
}

fn changed_fields(new: &Value, old: &Value, fields: &[&str]) -> Vec<String> {
    let differs = |field: &&&str| !differences(&new[field], &old[field], &format!("{field}.")).is_empty();
    fields.iter().filter(differs).map(|field| format!("{field} of {}", new["name"].text())).collect()
}

/// The variables that differ, among those that binnacle sets and the running container's `OTEL_` ones.
fn changed_variables<'a>(original: Option<&Value>, new: &'a Value, old: &'a Value) -> BTreeSet<&'a str> {
    let is_injected = |each: &&Value| original.is_none_or(|original| variable(original, &each["name"]) != **each);
    let is_telemetry = |each: &&Value| each["name"].text().starts_with("OTEL_");
    let compared = new["env"].items().iter().filter(is_injected).chain(old["env"].items().iter().filter(is_telemetry));
    let differs = |name: &&Value| !differences(&variable(new, name), &variable(old, name), "").is_empty();
    compared.map(|each| &each["name"]).filter(differs).map(Lenient::text).collect()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["spec"]["initContainers"].items().iter().chain(pod["spec"]["containers"].items())
}

fn named<'a>(items: impl IntoIterator<Item = &'a Value>, name: &Value) -> Option<&'a Value> {
    items.into_iter().find(|item| item["name"] == *name)
}

/// A container's variable, or null. A reference to its own resources is the same with or without its name.
fn variable(container: &Value, name: &Value) -> Value {
    let mut found = named(container["env"].items(), name).cloned().unwrap_or_default();
    if let Some(Value::Object(reference)) = found.pointer_mut("/valueFrom/resourceFieldRef") {
        reference.retain(|key, value| key != "containerName" || *value != container["name"]);
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn injected_containers_are_compared_and_other_webhooks_are_ignored() {
        let pod = |containers: Value| json!({"spec": {"initContainers": containers}});
        let injected = pod(json!([
            {"name": "otc-container", "image": "new", "resources": {"limits": {"cpu": 1}}},
            {"name": "opentelemetry-auto-instrumentation-java"},
        ]));
        let running = pod(
            json!([{"name": "otc-container", "image": "old"}, {"name": "otel-agent-attach"}, {"name": "istio-init"}]),
        );
        let changes = pod_changes(&json!({}), &injected, &running);
        assert_eq!(
            changes.behaviour,
            [
                "loses container otel-agent-attach",
                "image of otc-container",
                "gains container opentelemetry-auto-instrumentation-java"
            ]
        );
        assert_eq!(changes.sizing, ["resources of otc-container"]);
    }

    #[test]
    fn a_pod_with_the_preload_library_is_not_compared() {
        let copier = |command: &str| json!({"name": "opentelemetry-auto-instrumentation-java", "command": [command]});
        let injected = json!({"spec": {"initContainers": [copier("cp")]}});
        let running = json!({"spec": {"initContainers": [{"name": preload::NAME}, copier(preload::PROGRAM)]}});
        assert_eq!(pod_changes(&json!({}), &injected, &running), PodChanges::default());
    }

    #[test]
    fn a_sidecar_that_stops_naming_itself_does_not_differ() {
        let pod = |reference: Value| {
            let env = json!([{"name": "GOMEMLIMIT", "valueFrom": {"resourceFieldRef": reference}}]);
            json!({"spec": {"initContainers": [{"name": "otc-container", "env": env}]}})
        };
        let injected = pod(json!({"resource": "limits.memory"}));
        let naming = |container: &str| pod(json!({"resource": "limits.memory", "containerName": container}));
        assert_eq!(pod_changes(&json!({}), &injected, &naming("otc-container")), PodChanges::default());
        assert_eq!(pod_changes(&json!({}), &injected, &naming("app")).behaviour, ["GOMEMLIMIT in otc-container"]);
    }

    #[test]
    fn only_injected_variables_are_compared() {
        let pod = |env: Value| json!({"spec": {"containers": [{"name": "app", "env": env}]}});
        let variable = |name: &str, value: &str| json!({"name": name, "value": value});
        let injected = pod(json!([variable("OWN", "new"), variable("JAVA_TOOL_OPTIONS", "a")]));
        let running = pod(json!([
            variable("OWN", "old"),
            variable("AWS_ROLE", "r"),
            variable("JAVA_TOOL_OPTIONS", "b"),
            variable("OTEL_X", "1")
        ]));
        let changes = pod_changes(&pod(json!([variable("OWN", "new")])), &injected, &running);
        assert_eq!(changes.behaviour, ["JAVA_TOOL_OPTIONS, OTEL_X in app"]);
    }
}
