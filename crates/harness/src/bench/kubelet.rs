//! Writes the status that a kubelet would, on a control plane that has none.

use anyhow::Result;
use binnacle_daemon::api::{Api, Resource};
use serde_json::{Value, json};

/// Reports that a pod's init containers have finished, and that it serves.
pub async fn report_ready(api: &Api, pod: &Value) -> Result<()> {
    let time = &pod["metadata"]["creationTimestamp"];
    let finished = json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": time, "finishedAt": time}});
    let running = json!({"running": {"startedAt": time}});
    let status = json!({
        "phase": "Running",
        "startTime": time,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": time}],
        "initContainerStatuses": statuses(&pod["spec"]["initContainers"], &finished),
        "containerStatuses": statuses(&pod["spec"]["containers"], &running),
    });
    let path = format!("{}/status", Resource::new("v1", "pods").path_of(pod));
    api.merge(&path, &json!({"status": status})).await?;
    Ok(())
}

/// A status for each of the containers, all in one state.
fn statuses(containers: &Value, state: &Value) -> Vec<Value> {
    let status = |container: &Value| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": container["image"],
            "state": state, "ready": true, "restartCount": 0,
        })
    };
    containers.as_array().into_iter().flatten().map(status).collect()
}
