//! What repair reads from a Deployment, StatefulSet, DaemonSet or Rollout.

use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use super::argo;
use crate::pod::Owner;

/// Whether the workload has just the desired number of pods, all of them available and from its current template.
pub(super) fn is_rolled_out(workload: &Value) -> bool {
    if argo::is_rollout(workload) {
        if !argo::has_restarted(workload) {
            return false;
        }
        // A healthy Rollout may keep the pods of its last revision for a while, so its counts do not tell.
        if let Some(phase) = workload["status"]["phase"].as_str() {
            return phase == "Healthy" && is_observed(workload);
        }
    }
    let fields = if is_daemon_set(workload) {
        ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"]
    } else {
        ["replicas", "updatedReplicas", "availableReplicas"]
    };
    is_observed(workload) && fields.iter().all(|field| count(workload, field) == desired_pods(workload))
}

/// Whether the workload's controller has seen its current spec.
pub(super) fn is_observed(workload: &Value) -> bool {
    count(workload, "observedGeneration") >= workload["metadata"]["generation"].as_u64().unwrap_or(0)
}

/// The number of pods that the workload should have.
pub(super) fn desired_pods(workload: &Value) -> u64 {
    match workload["spec"]["replicas"].as_u64() {
        Some(replicas) => replicas,
        None if is_daemon_set(workload) => count(workload, "desiredNumberScheduled"),
        None => 1,
    }
}

/// Of the built-in kinds, only a DaemonSet has no `replicas`.
fn is_daemon_set(workload: &Value) -> bool {
    workload["spec"]["replicas"].is_null() && !argo::is_rollout(workload)
}

/// A number in the status. A Rollout has its `observedGeneration` as text.
fn count(workload: &Value, field: &str) -> u64 {
    let value = &workload["status"][field];
    value.as_u64().or_else(|| value.text().parse().ok()).unwrap_or(0)
}

/// The pod that a workload's controller would send to the API server next. `owner` is the direct owner of its pods.
pub fn next_pod(workload: &Value, owner: Option<&Owner>) -> Value {
    let template = &workload["spec"]["template"];
    let mut spec = template["spec"].clone();
    if let Value::Object(fields) = &mut spec {
        fields.insert("volumes".into(), volumes(workload).into());
    }
    let metadata = json!({
        "generateName": "binnacle-dry-run-",
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": Vec::from_iter(owner),
    });
    json!({"metadata": metadata, "spec": spec})
}

/// The volumes of the next pod. Each of a StatefulSet's claim templates adds one, in place of any of the same name.
fn volumes(workload: &Value) -> Vec<Value> {
    let claims = workload["spec"]["volumeClaimTemplates"].items();
    let claim_names: Vec<&Value> = claims.iter().map(|claim| &claim["metadata"]["name"]).collect();
    let mut volumes = workload["spec"]["template"]["spec"]["volumes"].items().to_vec();
    volumes.retain(|volume| !claim_names.contains(&&volume["name"]));
    volumes.extend(claim_names.iter().map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}})));
    volumes
}
