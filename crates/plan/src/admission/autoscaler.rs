//! Defaults and checks for a collector's autoscaler.

use binnacle_api::json::{Lenient, fill};
use binnacle_api::quantity::millis;
use binnacle_api::resources::{Autoscaler, CollectorSpec, Mode};
use binnacle_api::schema::{Finding, Findings};
use serde_json::Value;

const DEFAULT_CPU_PERCENT: i32 = 90;

/// A target for the utilization of one resource.
struct UtilizationTarget {
    /// Its field in `spec.autoscaler`.
    field: &'static str,
    /// The resource whose request it is a share of.
    resource: &'static str,
}

const CPU: UtilizationTarget = UtilizationTarget { field: "targetCPUUtilization", resource: "cpu" };
const MEMORY: UtilizationTarget = UtilizationTarget { field: "targetMemoryUtilization", resource: "memory" };

/// Gives an autoscaler that has a maximum its minimum and a target. `old` is the spec that this one replaces.
pub(super) fn apply_defaults(spec: &mut Value, old: Option<&Value>) {
    let Some(max_replicas) = spec["autoscaler"]["maxReplicas"].as_i64() else { return };
    let mut min_replicas = spec["replicas"].as_i64().unwrap_or(1);
    // In a collector that exists, `replicas` may be the autoscaler's doing and not a floor that anyone asked for.
    if let Some(old) = old.filter(|old| old["replicas"] == spec["replicas"]) {
        min_replicas = old["autoscaler"]["minReplicas"].as_i64().unwrap_or(min_replicas).min(max_replicas);
    }
    fill(spec, "/autoscaler/minReplicas", min_replicas);
    if spec.pointer("/autoscaler/targetMemoryUtilization").is_none() {
        fill(spec, "/autoscaler/targetCPUUtilization", DEFAULT_CPU_PERCENT);
    }
}

/// Checks a collector's autoscaler. `old` is the spec that this one replaces.
pub(super) fn validate(spec: &CollectorSpec, old: Option<&Value>, findings: &mut Findings) {
    let Some(autoscaler) = &spec.autoscaler else { return };
    let Some(max_replicas) = autoscaler.max_replicas else {
        if autoscaler.min_replicas.is_some() {
            findings.error("spec.autoscaler.maxReplicas", "is required with minReplicas");
        }
        return;
    };
    // The autoscaler writes `replicas`, so a count that this write leaves as it is may be above a lowered maximum.
    let new_replicas = spec.common.replicas.filter(|count| old.is_none_or(|old| old["replicas"] != *count));
    for (field, count) in [("spec.replicas", new_replicas), ("spec.autoscaler.minReplicas", autoscaler.min_replicas)] {
        if count.is_some_and(|count| count > max_replicas) {
            findings.error(field, format!("must not be greater than maxReplicas, which is {max_replicas}"));
        }
    }
    for direction in ["scaleUp", "scaleDown"] {
        let window = autoscaler.behavior[direction]["stabilizationWindowSeconds"].as_i64();
        if window.is_some_and(|seconds| !(0..=3600).contains(&seconds)) {
            let at = format!("spec.autoscaler.behavior.{direction}.stabilizationWindowSeconds");
            findings.error(&at, "must be between 0 and 3600");
        }
    }
    if matches!(spec.mode, Mode::Deployment | Mode::StatefulSet) {
        check_requests(spec, autoscaler, findings);
    }
    check_metrics(autoscaler, findings);
}

/// Utilization is a share of the request, and Kubernetes computes none if any container of the pod lacks one.
fn check_requests(spec: &CollectorSpec, autoscaler: &Autoscaler, findings: &mut Findings) {
    let common = &spec.common;
    let mut containers = vec![("spec.resources".to_owned(), &common.resources.0)];
    for (index, container) in common.additional_containers.iter().enumerate() {
        containers.push((format!("spec.additionalContainers[{index}].resources"), &container["resources"]));
    }
    for (index, container) in common.init_containers.iter().enumerate() {
        if container["restartPolicy"] == "Always" {
            containers.push((format!("spec.initContainers[{index}].resources"), &container["resources"]));
        }
    }
    for (target, percent) in [(CPU, autoscaler.target_cpu_utilization), (MEMORY, autoscaler.target_memory_utilization)]
    {
        if percent.is_none() {
            continue;
        }
        let UtilizationTarget { field, resource } = target;
        for (path, resources) in &containers {
            // A limit alone is the request too.
            if resources["requests"][resource].is_null() && resources["limits"][resource].is_null() {
                let problem = format!(
                    "is a share of the {resource} request, so nothing would scale; set {path}.requests.{resource}"
                );
                findings.error(&format!("spec.autoscaler.{field}"), problem);
            }
        }
    }
}

fn check_metrics(autoscaler: &Autoscaler, findings: &mut Findings) {
    for (index, metric) in autoscaler.metrics.iter().enumerate() {
        let at = format!("spec.autoscaler.metrics.{index}");
        let target = &metric["pods"]["target"];
        let value = match (metric["type"].text(), target["type"].text()) {
            ("Pods", "AverageValue") => &target["averageValue"],
            ("Pods", "Value") => &target["value"],
            _ => return findings.error(&at, "must be of type Pods, with a target of type Value or AverageValue"),
        };
        if millis(value).is_none_or(|millis| millis < 1000) {
            findings.error(&at, "needs a target of at least 1");
        }
    }
}

/// If this is the finding that a utilization target has no request to go by, the resource that is not requested.
fn missing_request(finding: &Finding) -> Option<&'static str> {
    let target = [CPU, MEMORY].into_iter().find(|target| finding.path == ["spec", "autoscaler", target.field]);
    target.map(|target| target.resource)
}

/// Whether some error is about a missing request, so that [`excuse_defaulted`] may drop it.
pub fn reports_missing_request(findings: &Findings) -> bool {
    findings.errors.iter().any(|error| missing_request(error).is_some())
}

/// Drops the errors about requests that one of the namespace's LimitRanges gives each container.
pub fn excuse_defaulted(findings: &mut Findings, limit_ranges: &[Value]) {
    let is_supplied = |resource: &str| limit_ranges.iter().any(|range| supplies_request(range, resource));
    findings.errors.retain(|error| !missing_request(error).is_some_and(is_supplied));
}

fn supplies_request(limit_range: &Value, resource: &str) -> bool {
    // The API server fills `defaultRequest` in from the others, which a file has not been through.
    const SOURCES: [&str; 4] = ["defaultRequest", "default", "max", "min"];
    let mut limits = limit_range["spec"]["limits"].items().iter();
    limits.any(|limit| limit["type"] == "Container" && SOURCES.iter().any(|key| !limit[key][resource].is_null()))
}
