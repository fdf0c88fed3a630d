//! The inventory's part of a large cluster: a report for each pod, and a policy that goes by the findings.

use anyhow::{Result, ensure};
use binnacle_daemon::api::{Api, Resource};
use serde_json::{Value, json};

use super::fleet;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::wait::eventually;

/// The flag by which the chart says that the agents run the inventory.
pub const INVENTORY_FLAG: &str = "--inventory";
/// The series that counts the injected workloads that send.
pub const SENDING: &str = r#"binnacle_workload_telemetry{telemetry="sending",cause="",injected="true"}"#;
const API_VERSION: &str = "binnacle.dev/v1alpha1";

/// A Namespace that the policy of [`set_policy`] selects, and no other.
pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"tier": "fleet"}}})
}

/// Applies the policy for those namespaces, with one language.
pub async fn set_policy(plane: &ControlPlane, language: &str) -> Result<()> {
    let selector = json!({"namespaceSelector": {"matchLabels": {"tier": "fleet"}}});
    let spec = json!({"selector": selector, "languages": [language], "instrumentation": "telemetry/standard"});
    let policy = json!({"apiVersion": API_VERSION, "kind": "InstrumentationPolicy", "metadata": {"name": "fleet"}, "spec": spec});
    plane.admin.apply(&policy, "").await.map(drop)
}

/// Waits until a pod that has never been seen is injected in a namespace.
pub async fn await_policy(plane: &ControlPlane, namespace: &str) -> Result<()> {
    let mut pod = fleet::template("trial");
    pod["metadata"]["name"] = "trial".into();
    let is_injected = async || {
        let pod = plane.admin.api.dry_run().create(&Resource::new("v1", "pods").path(namespace, ""), &pod).await?;
        ensure!(pod["spec"]["initContainers"].is_array(), "the policy injects nothing");
        Ok(())
    };
    eventually(30, is_injected).await
}

/// Writes the report of a pod's node, which says that its application runs Java and sends.
pub async fn report(api: &Api, pod: &Value) -> Result<()> {
    let (metadata, container) = (&pod["metadata"], &pod["spec"]["containers"][0]);
    let runtime = json!({"language": "java", "version": "21.0.4", "libc": "glibc"});
    let entry = json!({
        "pod": metadata["name"], "podUid": metadata["uid"], "name": container["name"], "image": container["image"],
        "finding": {"runtime": runtime, "executable": "/opt/java/openjdk/bin/java"}, "telemetry": {"state": "sending"},
    });
    let report = json!({
        "apiVersion": API_VERSION, "kind": "NodeReport",
        "metadata": {"name": pod["spec"]["nodeName"], "namespace": metadata["namespace"]}, "spec": {"containers": [entry]},
    });
    api.apply(&Resource::new(API_VERSION, "nodereports").path_of(&report), &report).await?;
    Ok(())
}

/// The number of inventories that an operator has written.
pub async fn writes(operator: &Operator) -> u64 {
    operator.metric(r#"binnacle_inventory_writes_total{result="success"}"#).await.unwrap_or(0)
}

/// Waits until an operator has recorded the findings of so many workloads.
pub async fn await_recorded(operator: &Operator, workloads: usize) -> Result<()> {
    let has_recorded = async || {
        let written = writes(operator).await;
        ensure!(written >= workloads as u64, "only {written} of {workloads} workloads are recorded");
        Ok(())
    };
    eventually(600, has_recorded).await
}
