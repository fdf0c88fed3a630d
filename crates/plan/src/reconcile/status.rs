//! A resource's status: whether it was reconciled, and whether its pods are available or why not.

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, compact};
use serde::Serialize;
use serde_json::{Value, json};

use super::pod_problem::PodProblem;
use crate::collector::upgrade::{self};
use crate::collector::view::ResourceView;
use crate::names::split_image;
use crate::release::Release;
use crate::render::MAIN_CONTAINERS;
use crate::settings::OPERAND_VERSION;

const MAX_MESSAGE_BYTES: usize = 2000;
const MAX_WARNINGS: usize = 20;

/// What a pass over one resource found.
pub struct Observed<'a> {
    /// The kind of the resource.
    pub kind: Kind,
    /// The resource, with its earlier status.
    pub resource: &'a Value,
    /// The workload as it is now, if there is one.
    pub workload: Option<&'a Value>,
    /// The problems of its pods that are not ready.
    pub pods: &'a [PodProblem],
    /// What could not be rendered, applied or pruned.
    pub errors: &'a [String],
    /// What was asked for and has no effect.
    pub warnings: &'a [String],
}

/// The status's `availability`.
#[derive(Serialize)]
struct Availability<'a> {
    available: bool,
    reason: &'a str,
    message: String,
}

/// How many pods a workload has and wants.
struct PodCounts {
    ready: i64,
    present: i64,
    wanted: i64,
    updated: i64,
}

impl PodCounts {
    fn of(workload: &Value) -> Self {
        let status = &workload["status"];
        match workload["spec"].get("replicas") {
            Some(replicas) => Self {
                ready: count(&status["readyReplicas"]),
                present: count(&status["replicas"]),
                wanted: count(replicas),
                updated: count(&status["updatedReplicas"]),
            },
            // Only a DaemonSet has no `replicas`.
            None => Self {
                ready: count(&status["numberReady"]),
                present: count(&status["desiredNumberScheduled"]),
                wanted: count(&status["desiredNumberScheduled"]),
                updated: count(&status["updatedNumberScheduled"]),
            },
        }
    }
}

impl Observed<'_> {
    /// The resource's new status. `now` is an RFC 3339 time, used only if the condition has just turned.
    pub fn status(&self, now: &str) -> Value {
        let availability = self.availability();
        let image = self.workload.and_then(main_image);
        compact(json!({
            "observedGeneration": self.resource["metadata"]["generation"],
            "version": self.version(image),
            "image": image,
            "scale": self.workload.map(scale),
            "availability": availability,
            "warnings": self.warnings.iter().take(MAX_WARNINGS).map(|warning| truncated(warning)).collect::<Value>(),
            "conditions": [self.ready_condition(availability.as_ref(), now)],
        }))
    }

    /// The `Ready` condition, which says whether the objects were applied, and not whether the pods run.
    fn ready_condition(&self, availability: Option<&Availability<'_>>, now: &str) -> Value {
        let (state, reason, message) = match (self.errors, availability) {
            ([], Some(availability)) => ("True", "Reconciled", format!("Reconciled; {}", availability.message)),
            ([], None) => ("True", "Reconciled", "Reconciled".into()),
            (errors, _) => ("False", "ReconcileError", errors.join("; ")),
        };
        let earlier = &self.resource["status"]["conditions"][0];
        let since = match earlier["lastTransitionTime"].as_str() {
            Some(time) if earlier["status"] == state => time,
            _ => now,
        };
        json!({
            "type": "Ready",
            "status": state,
            "reason": reason,
            "message": truncated(&message),
            "observedGeneration": self.resource["metadata"]["generation"],
            "lastTransitionTime": since,
        })
    }

    fn availability(&self) -> Option<Availability<'_>> {
        if let Some(workload) = self.workload {
            return Some(workload_availability(workload, self.pods));
        }
        if self.errors.is_empty() || ResourceView(self.resource).is_sidecar() {
            return None;
        }
        let message = truncated(&self.errors.join("; ")).into();
        Some(Availability { available: false, reason: "ReconcileError", message })
    }

    /// The image's tag. For a collector it is the release that its spec has been migrated to, as the OpenTelemetry
    /// Operator reads it.
    fn version<'s>(&'s self, image: Option<&'s str>) -> &'s str {
        let resource = ResourceView(self.resource);
        let stored = resource.status_version();
        if self.kind != Kind::Collector {
            return image.and_then(|image| split_image(image).1).unwrap_or(stored);
        }
        let is_not_migrated = !resource.allows_upgrades() || upgrade::is_too_old(self.resource);
        let is_newer = Release::parse(stored) > Release::parse(OPERAND_VERSION);
        if !stored.is_empty() && (is_not_migrated || is_newer) { stored } else { OPERAND_VERSION }
    }
}

fn workload_availability<'a>(workload: &'a Value, pods: &'a [PodProblem]) -> Availability<'a> {
    let PodCounts { ready, present, wanted, updated } = PodCounts::of(workload);
    let available = wanted > 0 && ready >= wanted;
    let is_observed = count(&workload["status"]["observedGeneration"]) >= count(&workload["metadata"]["generation"]);
    let mut conditions = workload["status"]["conditions"].items().iter();
    let refusal = conditions.find(|each| each["type"] == "ReplicaFailure" && each["status"] == "True");
    // The problems' own order breaks ties, so that the status does not depend on the order of the pods.
    let most_telling = pods.iter().min_by_key(|problem| (!problem.is_specific(), *problem));

    let (reason, explanation) = if let Some(refusal) = refusal {
        ("PodsRefused", refusal["message"].text())
    } else if let Some(problem) = most_telling {
        (problem.reason.as_str(), problem.message.as_str())
    } else if !is_observed {
        ("Progressing", "the workload's controller has not seen the change yet")
    } else if wanted == 0 {
        ("NoPodsWanted", "it is scaled to zero, or no node matches")
    } else if ready == 0 || (!available && present < wanted) {
        ("PodsMissing", "pods have not been created; the workload's events say why")
    } else if !available || updated < wanted {
        ("Progressing", "a rollout is under way")
    } else {
        ("Available", "")
    };
    let separator = if explanation.is_empty() { "" } else { ": " };
    let message = format!("{ready} of {wanted} pods are ready{separator}{explanation}");
    Availability { available, reason, message: truncated(&message).into() }
}

fn main_image(workload: &Value) -> Option<&str> {
    let mut containers = workload["spec"]["template"]["spec"]["containers"].items().iter();
    let main = containers.find(|container| MAIN_CONTAINERS.contains(&container["name"].text()))?;
    Some(main["image"].text())
}

/// The status's `scale`, which an autoscaler reads through the scale subresource.
fn scale(workload: &Value) -> Value {
    let PodCounts { ready, present, .. } = PodCounts::of(workload);
    let mut labels: Vec<_> = workload["spec"]["template"]["metadata"]["labels"].fields().collect();
    labels.sort_by_key(|(key, _)| *key);
    let selector: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={}", value.text())).collect();
    json!({"selector": selector.join(","), "replicas": present, "statusReplicas": format!("{ready}/{present}")})
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

fn truncated(message: &str) -> &str {
    &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)]
}

#[cfg(test)]
mod tests;
