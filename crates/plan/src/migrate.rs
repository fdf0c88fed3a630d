//! What would differ if binnacle took over another operator's workloads and pods. Only names are given, never values.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_api::quantity::millis;
use serde_json::Value;

use crate::collector::config;

/// What the API server fills in when a pod template leaves it out.
#[rustfmt::skip]
const DEFAULTED: [&str; 18] = [
    "apiVersion", "defaultMode", "divisor", "dnsPolicy", "failureThreshold", "imagePullPolicy", "periodSeconds",
    "protocol", "restartPolicy", "schedulerName", "scheme", "serviceAccount", "successThreshold",
    "terminationGracePeriodSeconds", "terminationMessagePath", "terminationMessagePolicy", "timeoutSeconds", "volumeMode",
];

fn is_zero(value: &Value) -> bool {
    value.is_blank()
        || *value == false
        || *value == 0
        || value.is_object() && value.fields().all(|(_, field)| is_zero(field))
}

/// The paths at which writing `ours` would change `stored`, which has been through the API server's defaulting.
fn differences(ours: &Value, stored: &Value, path: &str, found: &mut Vec<String>) {
    let key = path.rsplit('.').next().unwrap_or_default();
    let is_quantity = ["resources.", "sizeLimit", "divisor"].iter().any(|part| path.contains(part));
    match (ours, stored) {
        _ if ours == stored || is_zero(ours) && is_zero(stored) => {}
        (Value::Null, _) if DEFAULTED.contains(&key) => {}
        (Value::Object(_), Value::Object(_)) => {
            // With the host's network, the API server copies each port to the host.
            let is_copied =
                |key: &str| key == "hostPort" && ours[key].is_null() && stored[key] == stored["containerPort"];
            let keys: BTreeSet<&String> = ours.fields().chain(stored.fields()).map(|(key, _)| key).collect();
            for key in keys.into_iter().filter(|key| !is_copied(key)) {
                differences(&ours[key], &stored[key], &format!("{path}.{key}"), found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (a, b)) in a.iter().zip(b).enumerate() {
                let name = a["name"].as_str().map_or_else(|| index.to_string(), Into::into);
                differences(a, b, &format!("{path}[{name}]"), found);
            }
        }
        _ if is_quantity && millis(ours).is_some() && millis(ours) == millis(stored) => {}
        _ => found.push(path.into()),
    }
}

fn differ(ours: &Value, stored: &Value, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    differences(ours, stored, path, &mut found);
    found
}

/// The fields of a live workload that adoption would change and that restart its pods.
pub fn restarting_changes(rendered: &Value, live: &Value) -> Vec<String> {
    let (ours, stored) = (&rendered["spec"], &live["spec"]);
    let mut found = differ(&ours["template"]["spec"], &stored["template"]["spec"], "template.spec");
    found.extend(differ(&ours["selector"], &stored["selector"], "selector"));
    found.extend(differ(&ours["serviceName"], &stored["serviceName"], "serviceName"));
    // Labels and annotations that are not rendered stay, at least until the template changes anyway.
    for map in ["labels", "annotations"] {
        let changed = ours["template"]["metadata"][map]
            .fields()
            .filter(|(key, value)| stored["template"]["metadata"][map][key] != **value);
        found.extend(changed.map(|(key, _)| format!("template.metadata.{map}[{key}]")));
    }
    found
}

/// How the pod that binnacle would admit differs from a running one.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PodChanges {
    /// Containers, images, commands and variables.
    pub behaviour: Vec<String>,
    /// Added containers that get other requests, limits or a stricter security context.
    pub sizing: Vec<String>,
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

/// `plain` is the pod before injection. What other webhooks added to the running pod is left aside.
pub fn pod_changes(plain: &Value, injected: &Value, running: &Value) -> PodChanges {
    let mut changes = PodChanges::default();
    for old in containers(running).filter(|old| named(containers(injected), &old["name"]).is_none()) {
        let name = old["name"].text();
        if name.starts_with("opentelemetry-auto-instrumentation")
            || name.starts_with("otel-agent-")
            || name == "otc-container"
        {
            changes.behaviour.push(format!("loses container {name}"));
        }
    }
    for new in containers(injected) {
        let name = new["name"].text();
        let own = named(containers(plain), &new["name"]);
        let Some(old) = named(containers(running), &new["name"]) else {
            changes.behaviour.extend(own.is_none().then(|| format!("gains container {name}")));
            continue;
        };
        let differs =
            |field: &&str| own.is_none() && !differ(&new[field], &old[field], &format!("{field}.")).is_empty();
        changes
            .behaviour
            .extend(["image", "command", "args"].into_iter().filter(differs).map(|field| format!("{field} of {name}")));
        changes.sizing.extend(
            ["resources", "securityContext"].into_iter().filter(differs).map(|field| format!("{field} of {name}")),
        );
        let is_injected = |each: &&Value| own.is_none_or(|own| variable(own, &each["name"]) != **each);
        let is_telemetry = |each: &&Value| each["name"].text().starts_with("OTEL_");
        let concerned =
            new["env"].items().iter().filter(is_injected).chain(old["env"].items().iter().filter(is_telemetry));
        let changed: BTreeSet<&str> = concerned
            .filter(|each| !differ(&variable(new, &each["name"]), &variable(old, &each["name"]), "").is_empty())
            .map(|each| each["name"].text())
            .collect();
        if !changed.is_empty() {
            changes.behaviour.push(format!("{} in {name}", Vec::from_iter(changed).join(", ")));
        }
    }
    changes
}

/// Whether a sidecar's config holds `$$` or `$(VAR)`, which the kubelet expands under the OpenTelemetry Operator only.
pub fn relies_on_expansion(collector: &Value) -> bool {
    let text = config::text(&collector["spec"]["config"]);
    let is_kept = collector["metadata"]["annotations"][keys::KUBELET_EXPANSION].text().eq_ignore_ascii_case("true");
    collector["spec"]["mode"] == "sidecar" && !is_kept && (text.contains("$$") || text.contains("$("))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn server_defaults_restart_nothing_but_a_dropped_field_does() {
        let workload = |container: Value| json!({"spec": {"template": {"spec": {"containers": [container]}}}});
        let ours = workload(json!({"name": "c", "ports": [{"containerPort": 1}], "resources": {"limits": {"cpu": 1}}}));
        let stored = json!({
            "name": "c", "imagePullPolicy": "Always", "securityContext": {},
            "ports": [{"containerPort": 1, "hostPort": 1, "protocol": "TCP"}], "resources": {"limits": {"cpu": "1000m"}},
        });
        assert_eq!(restarting_changes(&ours, &workload(stored.clone())), [""; 0]);
        let mut more = stored;
        more["args"] = json!(["--old"]);
        assert_eq!(restarting_changes(&ours, &workload(more)), ["template.spec.containers[c].args"]);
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
