//! Completes an Argo Rollout with what its controller takes from elsewhere.

use binnacle_api::json::{Lenient, pointer_segment, put};
use binnacle_daemon::api::{self, Api, api_group};
use serde_json::Value;

use super::parents::unless_unavailable;
use crate::manifests::workload::WorkloadKind;

/// Where each strategy has the labels and annotations that only the pods of the promoted revision get.
const PROMOTED_METADATA: [&str; 2] =
    ["/spec/strategy/canary/stableMetadata", "/spec/strategy/blueGreen/activeMetadata"];

/// A Rollout with the template and the selector that its pods have. Any other object is returned as it is.
///
/// If its `workloadRef` cannot be read, it has no template.
pub async fn completed(api: &Api, mut rollout: Value) -> Result<Value, api::Error> {
    if rollout["kind"] != "Rollout" {
        return Ok(rollout);
    }
    if rollout["spec"]["workloadRef"].is_object() {
        let referred = referred_to(api, &rollout).await?.unwrap_or_default();
        put(&mut rollout, "/spec/template", referred["spec"]["template"].clone());
        if rollout["spec"]["selector"].is_null() {
            put(&mut rollout, "/spec/selector", referred["spec"]["selector"].clone());
        }
    }
    let promoted = PROMOTED_METADATA.iter().find_map(|pointer| rollout.pointer(pointer)).cloned().unwrap_or_default();
    for field in ["labels", "annotations"] {
        for (key, value) in promoted[field].fields() {
            put(&mut rollout, &format!("/spec/template/metadata/{field}/{}", pointer_segment(key)), value.clone());
        }
    }
    Ok(rollout)
}

async fn referred_to(api: &Api, rollout: &Value) -> Result<Option<Value>, api::Error> {
    let reference = &rollout["spec"]["workloadRef"];
    let kind = WorkloadKind::of(api_group(reference["apiVersion"].text()), reference["kind"].text());
    let Some(kind) = kind else { return Ok(None) };
    let path = kind.resource.path(rollout["metadata"]["namespace"].text(), reference["name"].text());
    Ok(unless_unavailable(api.get(&path).await)?.flatten())
}
