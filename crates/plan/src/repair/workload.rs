//! What repair reads from a Deployment, StatefulSet or DaemonSet, and what it writes to one.

use binnacle_api::json::{Lenient, sha256};
use binnacle_api::{Outcome, keys};
use serde_json::{Value, json};

use crate::pod::{Owner, Plan};

/// A digest of what a restart is meant to bring about. It is stored as the mark, so what it covers must not change.
pub(super) fn intent(plan: &Plan) -> String {
    let injected = plan.decisions.iter().filter(|each| each.outcome == Outcome::Injected);
    let parts: Vec<_> = injected.map(|each| (each.injection, &each.container, each.digest_text())).collect();
    sha256(&json!(parts).to_string())[..16].into()
}

/// Whether the workload has the mark of a restart with this intent.
pub(super) fn is_marked(workload: &Value, intent: &str) -> bool {
    workload["metadata"]["annotations"][keys::REPAIRING].text() == intent
}

/// Whether the workload has just the desired number of pods, all of them available and from its current template.
pub(super) fn is_rolled_out(workload: &Value) -> bool {
    let count = |field: &str| workload["status"][field].as_i64().unwrap_or(0);
    let generation = workload["metadata"]["generation"].as_i64().unwrap_or(0);
    if count("observedGeneration") < generation {
        return false;
    }
    let all_equal = |desired: i64, fields: &[&str]| fields.iter().all(|field| count(field) == desired);
    match workload["spec"]["replicas"].as_i64() {
        Some(desired) => all_equal(desired, &["replicas", "updatedReplicas", "availableReplicas"]),
        // Only a DaemonSet has no `replicas`.
        None => all_equal(
            count("desiredNumberScheduled"),
            &["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"],
        ),
    }
}

/// The merge patch that restarts a workload and marks it. It conflicts if the workload has changed since it was read.
pub fn restart_patch(workload: &Value, intent: &str, timestamp: &str) -> Value {
    json!({
        "metadata": {
            "resourceVersion": workload["metadata"]["resourceVersion"],
            "annotations": {keys::REPAIRING: intent},
        },
        "spec": {"template": {"metadata": {"annotations": {keys::RESTARTED_AT: timestamp}}}},
    })
}

/// The merge patch that takes the mark off a workload.
pub fn unmark_patch() -> Value {
    json!({"metadata": {"annotations": {keys::REPAIRING: null}}})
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
