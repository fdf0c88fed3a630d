//! The API server's rules for a pod that a CRD's schema does not enforce on the resource that it is built from.

use serde_json::Value;

use super::container::Container;
use crate::json::Lenient;
use crate::names::is_object_name;

const DOWNWARD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.host",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

/// What makes an `env` entry invalid in a pod.
pub fn variable_problem(variable: &Value) -> Option<String> {
    let name = variable["name"].text();
    let problem = if name.is_empty() || !name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'=') {
        "has an invalid name"
    } else {
        let from = variable.get("valueFrom")?;
        let path = from["fieldRef"]["fieldPath"].as_str();
        let is_keyed = |path: &str| {
            (path.starts_with("metadata.labels['") || path.starts_with("metadata.annotations['"))
                && path.ends_with("']")
        };
        let is_resource = |field: &str| {
            let name = field.strip_prefix("limits.").or(field.strip_prefix("requests.")).unwrap_or_default();
            matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
        };
        if !variable["value"].is_blank() {
            "has both value and valueFrom"
        } else if from.fields().count() != 1 {
            "needs exactly one source in valueFrom"
        } else if path.is_some_and(|path| !DOWNWARD_FIELDS.contains(&path) && !is_keyed(path)) {
            "has a fieldPath that the downward API does not offer"
        } else if from
            .get("secretKeyRef")
            .is_some_and(|key| !is_object_name(key["name"].text()) || key["key"].is_blank())
        {
            "needs the name and key of a Secret"
        } else if from["resourceFieldRef"]["resource"].as_str().is_some_and(|resource| !is_resource(resource)) {
            "has a resourceFieldRef that is not a request or limit"
        } else {
            return None;
        }
    };
    Some(format!("variable {name:?} {problem}"))
}

/// What makes a container invalid, apart from its variables and its references to the rest of the pod.
pub fn container_problem(container: &Container<'_>) -> Option<&'static str> {
    let field = |key: &str| container.added.as_ref().and_then(|fields| fields.get(key)).unwrap_or(&Value::Null);
    let context = &container.security_context;
    let privileged = context["privileged"] == true;
    let any_mount = |is_bad: &dyn Fn(&Value) -> bool| container.volume_mounts.iter().any(is_bad);
    let escapes = |path: &Value| path.text().starts_with('/') || path.text().split('/').any(|part| part == "..");
    let repeats = |probe: &str| field(probe)["successThreshold"].as_i64().is_some_and(|count| count > 1);
    let unnamed =
        |source: &Value| source.fields().any(|(key, from)| key != "prefix" && !is_object_name(from["name"].text()));
    let checks = [
        (!binnacle_api::is_dns_label(&container.name), "has an invalid name"),
        (container.image.is_empty() || container.image.trim() != &*container.image, "has no valid image"),
        (
            !matches!(&*container.image_pull_policy, "" | "Always" | "IfNotPresent" | "Never"),
            "has an invalid imagePullPolicy",
        ),
        (privileged && context["allowPrivilegeEscalation"] == false, "is privileged but may not escalate"),
        (repeats("livenessProbe") || repeats("startupProbe"), "has a liveness or startup successThreshold above 1"),
        (
            !field("readinessProbe")["terminationGracePeriodSeconds"].is_null(),
            "has a grace period on its readiness probe",
        ),
        (
            any_mount(&|mount| escapes(&mount["subPath"]) || escapes(&mount["subPathExpr"])),
            "has a subPath outside its volume",
        ),
        (
            any_mount(&|mount| mount["mountPropagation"] == "Bidirectional" && !privileged),
            "propagates mounts without privileges",
        ),
        (any_mount(&|mount| mount["mountPath"].is_blank()), "has a mount without a path"),
        (container.env_from.items().iter().any(unnamed), "has an envFrom without a valid name"),
        (!container.resources["claims"].is_blank(), "has resource claims, which only the pod can define"),
    ];
    checks.into_iter().find(|(invalid, _)| *invalid).map(|(_, what)| what)
}
