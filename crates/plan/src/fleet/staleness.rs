//! Says what has changed since a stale pod was made. It names variables, and never gives their values.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::json::Lenient;
use binnacle_api::{Injection, Language, preload};
use serde_json::Value;

use super::evidence::{Evidence, planned_containers, planned_decisions};
use crate::pod::Plan;

const RESOURCE_ATTRIBUTES: &str = "OTEL_RESOURCE_ATTRIBUTES";
/// How the names of the variables that load an agent start. The preload library needs others than a pod without it.
const LOADERS: [&str; 8] = [
    "BINNACLE_",
    "LD_PRELOAD",
    "JAVA_TOOL_OPTIONS",
    "NODE_OPTIONS",
    "PYTHONPATH",
    "CORECLR_",
    "DOTNET_",
    "OTEL_DOTNET_AUTO_HOME",
];
/// How the keys of the resource attributes start that a pod has and its template cannot have.
const ATTRIBUTES_OF_ONE_POD: [&str; 2] = ["k8s.", "service.instance.id="];

/// Describes how a stale injection of a pod differs from what a new pod would get.
pub(super) fn describe(pod: &Evidence, injection: Injection, plan: &Plan) -> String {
    let kind = if injection == Injection::Sidecar { "collector" } else { "Instrumentation" };
    let resource = planned_decisions(plan, injection).find_map(|decision| decision.resource.as_deref());
    let earlier_resource = pod.records(injection).find_map(|record| record.resource.as_deref());
    let containers = listed(planned_decisions(plan, injection).map(|decision| &decision.container));
    let earlier_containers = listed(pod.records(injection).map(|record| &record.container));

    let mut changes = BTreeSet::new();
    for planned in planned_containers(plan, injection) {
        let earlier = pod.added(&planned.name).map(|container| container.image.as_str());
        changes.extend(change("image", earlier, Some(&planned.image)));
    }
    for planned in planned_decisions(plan, injection) {
        let earlier = pod.record_for(planned).and_then(|record| record.made_for.as_deref());
        let what = if injection == Injection::Agent(Language::Go) { "program" } else { "C library" };
        changes.extend(change(what, earlier, planned.made_for.as_deref()));
    }
    changes.extend(change(kind, earlier_resource, resource));
    changes.extend(change("containers", earlier_containers.as_deref(), containers.as_deref()));
    if changes.is_empty() {
        return format!("{injection}: the config of {kind} {} changed", resource.unwrap_or_default());
    }
    format!("{injection}: {}", Vec::from_iter(changes).join(", and "))
}

/// Says that something changed, if it is known on both sides and differs.
fn change(what: &str, earlier: Option<&str>, planned: Option<&str>) -> Option<String> {
    let (earlier, planned) = (earlier?, planned?);
    (earlier != planned).then(|| format!("the {what} changed from {earlier} to {planned}"))
}

/// The names of containers as one text, or `None` if there are none.
fn listed<'a>(containers: impl Iterator<Item = &'a Option<String>>) -> Option<String> {
    let names: BTreeSet<&str> = containers.flatten().map(String::as_str).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(","))
}

/// The names of the variables by which a running pod differs from the next one, once that is injected.
pub fn changed_variables<'a>(running: &'a Value, next: &'a Value) -> BTreeSet<&'a str> {
    let mut changed = BTreeSet::new();
    for container in containers(next) {
        let Some(earlier) = containers(running).find(|each| each["name"] == container["name"]) else { continue };
        let (planned, earlier) = (settings(container), settings(earlier));
        // Other webhooks add variables too, so one that only the running pod has counts only if it is OpenTelemetry's.
        let names = planned.keys().chain(earlier.keys().filter(|name| name.starts_with("OTEL_")));
        changed.extend(names.copied().filter(|name| planned.get(name) != earlier.get(name)));
    }
    changed
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["spec"]["initContainers"].items().iter().chain(pod["spec"]["containers"].items())
}

/// A container's variables as the application sees them, in a form that a pod and its template have in common.
fn settings(container: &Value) -> BTreeMap<&str, Value> {
    let mut settings = BTreeMap::new();
    for variable in container["env"].items() {
        let name = variable["name"].text();
        let default_of = name.strip_prefix(preload::DEFAULT_PREFIX);
        match default_of {
            _ if default_of.unwrap_or(name) == RESOURCE_ATTRIBUTES => {
                add_attributes(settings.entry(RESOURCE_ATTRIBUTES).or_default(), variable, default_of.is_some());
            }
            Some(name) => {
                settings.entry(name).or_insert_with(|| comparable(variable));
            }
            None => {
                settings.insert(name, comparable(variable));
            }
        }
    }
    settings.retain(|name, _| {
        let is_field_of_pod = name.starts_with("OTEL_RESOURCE_ATTRIBUTES_");
        !is_field_of_pod && !LOADERS.iter().any(|start| name.starts_with(start))
    });
    settings
}

/// Merges a variable's resource attributes key by key, as the preload library does.
fn add_attributes(attributes: &mut Value, variable: &Value, is_default: bool) {
    let is_shared = |pair: &&str| !ATTRIBUTES_OF_ONE_POD.iter().any(|start| pair.starts_with(start));
    for (key, value) in variable["value"].text().split(',').filter(is_shared).filter_map(|pair| pair.split_once('=')) {
        if !is_default || attributes[key].is_null() {
            attributes[key] = value.into();
        }
    }
}

fn comparable(variable: &Value) -> Value {
    let (value, source) = (variable["value"].text(), &variable["valueFrom"]);
    if source.is_null() {
        return value.into();
    }
    // The API server fills in the other fields of a reference.
    let fields = source.fields().flat_map(|(_, reference)| ["name", "key", "fieldPath"].map(|key| &reference[key]));
    fields.cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(variables: &[&str]) -> Value {
        let variable = |text: &&str| match text.split_once('=').unwrap() {
            (name, source) if source.starts_with('{') => {
                json!({"name": name, "valueFrom": serde_json::from_str::<Value>(source).unwrap()})
            }
            (name, value) => json!({"name": name, "value": value}),
        };
        json!({"spec": {"containers": [{"name": "app", "env": Vec::from_iter(variables.iter().map(variable))}]}})
    }

    #[test]
    fn only_variables_that_the_application_would_see_otherwise_are_named() {
        let attributes = "OTEL_RESOURCE_ATTRIBUTES=k8s.replicaset.name=r,service.instance.id=i,team=a";
        let cases: [(&[&str], &[&str], &str); 11] = [
            (&["OTEL_A=1", "OTEL_B=1"], &["OTEL_A=2", "OTEL_B=1"], "OTEL_A"),
            (&["OTEL_A=1"], &["REGION=eu"], "OTEL_A REGION"),
            (&["AWS_ROLE_ARN=from-another-webhook"], &[], ""),
            (
                &["OTEL_A=1", "PYTHONPATH=/agent"],
                &["BINNACLE_DEFAULT_OTEL_A=1", "LD_PRELOAD=l", "BINNACLE_AGENTS=a"],
                "",
            ),
            (&["BINNACLE_DEFAULT_OTEL_A=1"], &["BINNACLE_DEFAULT_OTEL_A=2"], "OTEL_A"),
            (&["OTEL_A=own", "BINNACLE_DEFAULT_OTEL_A=1"], &["OTEL_A=own", "BINNACLE_DEFAULT_OTEL_A=2"], ""),
            (&[attributes, "OTEL_RESOURCE_ATTRIBUTES_POD_UID=u"], &["OTEL_RESOURCE_ATTRIBUTES=team=a"], ""),
            (&[attributes], &["OTEL_RESOURCE_ATTRIBUTES=team=b"], "OTEL_RESOURCE_ATTRIBUTES"),
            (
                &["OTEL_RESOURCE_ATTRIBUTES=team=own,zone=a"],
                &["OTEL_RESOURCE_ATTRIBUTES=team=own", "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES=zone=a,team=b"],
                "",
            ),
            (
                &[r#"IP={"fieldRef": {"apiVersion": "v1", "fieldPath": "p"}}"#],
                &[r#"IP={"fieldRef": {"fieldPath": "p"}}"#],
                "",
            ),
            (&[r#"KEY={"secretKeyRef": {"name": "a"}}"#], &[r#"KEY={"secretKeyRef": {"name": "b"}}"#], "KEY"),
        ];
        for (running, next, expected) in cases {
            let (running, next) = (pod(running), pod(next));
            assert_eq!(Vec::from_iter(changed_variables(&running, &next)).join(" "), expected, "{next}");
        }
    }
}
