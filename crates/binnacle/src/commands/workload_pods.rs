//! Finds the running pods of a workload, for the commands that ask their nodes' agents.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::{Value, json};

use crate::cluster::installation::selects;
use crate::cluster::rollouts;
use crate::manifests::workload::WorkloadKind;
use crate::well_known::PODS;

/// The names of a workload's running pods, by their nodes. It fails if there is none.
pub async fn running_pods_by_node(
    api: &Api,
    kind: &WorkloadKind,
    namespace: &str,
    name: &str,
) -> Result<BTreeMap<String, Vec<String>>> {
    let pods = pods_of(api, kind, namespace, name).await?;
    let mut by_node: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for pod in pods.iter().filter(|pod| pod["status"]["phase"] == "Running") {
        by_node.entry(pod["spec"]["nodeName"].text().into()).or_default().push(pod["metadata"]["name"].text().into());
    }
    ensure!(!by_node.is_empty(), "{} {namespace}/{name} has no running pod", kind.name);
    Ok(by_node)
}

/// The pods that a workload selects, or the one pod that is named.
async fn pods_of(api: &Api, kind: &WorkloadKind, namespace: &str, name: &str) -> Result<Vec<Value>> {
    let object = api.get(&kind.resource.path(namespace, name)).await?;
    let object = object.with_context(|| format!("namespace {namespace} has no {} named {name}", kind.name))?;
    let selector = match kind.name {
        "Pod" => return Ok(vec![object]),
        "CronJob" | "ScaledJob" => bail!("a {} has no pods of its own; name one of its Jobs", kind.name),
        "Service" => json!({"matchLabels": {"serving.knative.dev/service": name}}),
        "Configuration" => json!({"matchLabels": {"serving.knative.dev/configuration": name}}),
        "Rollout" => rollouts::completed(api, object).await?["spec"]["selector"].clone(),
        "ReplicationController" => json!({"matchLabels": object["spec"]["selector"]}),
        _ => object["spec"]["selector"].clone(),
    };
    // Without a selector, every pod of the namespace would be taken for its own.
    ensure!(selector.is_object(), "{} {name} has no selector", kind.name);
    let labels = selector["matchLabels"].fields().map(|(key, value)| format!("{key}={}", value.text()));
    let mut pods = api.list(&PODS.path(namespace, ""), &Vec::from_iter(labels).join(",")).await?;
    pods.retain(|pod| selects(&selector, pod));
    Ok(pods)
}
