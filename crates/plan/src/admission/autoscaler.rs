//! Defaults and checks for a collector's autoscaler.

use binnacle_api::json::{Lenient, fill};
use binnacle_api::quantity::millis;
use binnacle_api::resources::{Autoscaler, CollectorSpec, Mode};
use binnacle_api::schema::{Finding, Findings};
use serde_json::Value;

/// The field of each utilization target, and the resource whose request it is measured against.
const TARGETS: [(&str, &str); 2] = [("targetCPUUtilization", "cpu"), ("targetMemoryUtilization", "memory")];

pub(super) fn apply_defaults(spec: &mut Value, old: Option<&Value>) {
    let Some(most) = spec["autoscaler"]["maxReplicas"].as_i64() else { return };
    let mut least = spec["replicas"].as_i64().unwrap_or(1);
    // In a collector that exists, `replicas` may be the autoscaler's doing and not a floor that anyone asked for.
    if let Some(old) = old.filter(|old| old["replicas"] == spec["replicas"]) {
        least = old["autoscaler"]["minReplicas"].as_i64().unwrap_or(least).min(most);
    }
    fill(spec, "/autoscaler/minReplicas", least);
    if spec.pointer("/autoscaler/targetMemoryUtilization").is_none() {
        fill(spec, "/autoscaler/targetCPUUtilization", 90);
    }
}

/// `old` is the spec that this one replaces.
pub(super) fn validate(spec: &CollectorSpec, old: Option<&Value>, findings: &mut Findings) {
    let Some(autoscaler) = &spec.autoscaler else { return };
    let Some(most) = autoscaler.max_replicas else {
        if autoscaler.min_replicas.is_some() {
            findings.error("spec.autoscaler.maxReplicas", "is required with minReplicas");
        }
        return;
    };
    // The autoscaler writes `replicas`, so a count that this write leaves as it is may be above a lowered maximum.
    let new_replicas = spec.common.replicas.filter(|count| old.is_none_or(|old| old["replicas"] != *count));
    for (field, count) in [("spec.replicas", new_replicas), ("spec.autoscaler.minReplicas", autoscaler.min_replicas)] {
        if count.is_some_and(|count| count > most) {
            findings.error(field, format!("must not be greater than maxReplicas, which is {most}"));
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
    let percents = [autoscaler.target_cpu_utilization, autoscaler.target_memory_utilization];
    for ((field, resource), _) in TARGETS.into_iter().zip(percents).filter(|(_, percent)| percent.is_some()) {
        // A limit alone is the request too.
        let lacks =
            |resources: &Value| resources["requests"][resource].is_null() && resources["limits"][resource].is_null();
        for (at, _) in containers.iter().filter(|(_, resources)| lacks(resources)) {
            let problem =
                format!("is a share of the {resource} request, so nothing would scale; set {at}.requests.{resource}");
            findings.error(&format!("spec.autoscaler.{field}"), problem);
        }
    }
}

fn check_metrics(autoscaler: &Autoscaler, findings: &mut Findings) {
    for (index, metric) in autoscaler.metrics.iter().enumerate() {
        let (at, target) = (format!("spec.autoscaler.metrics.{index}"), &metric["pods"]["target"]);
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
pub fn unrequested(finding: &Finding) -> Option<&'static str> {
    let target = TARGETS.into_iter().find(|(field, _)| finding.path == ["spec", "autoscaler", field]);
    target.map(|(_, resource)| resource)
}

/// Drops the errors about requests that one of the namespace's LimitRanges gives each container.
pub fn excuse_defaulted(findings: &mut Findings, limit_ranges: &[Value]) {
    let is_supplied = |resource: &str| {
        let mut limits = limit_ranges.iter().flat_map(|range| range["spec"]["limits"].items());
        // The API server fills `defaultRequest` in from the others, which a file has not been through.
        let supplies = |limit: &Value| {
            ["defaultRequest", "default", "max", "min"].iter().any(|key| !limit[key][resource].is_null())
        };
        limits.any(|limit| limit["type"] == "Container" && supplies(limit))
    };
    findings.errors.retain(|error| !unrequested(error).is_some_and(is_supplied));
}
