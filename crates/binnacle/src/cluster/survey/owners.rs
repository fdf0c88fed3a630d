//! Which workload a pod belongs to, and how to list a workload's pods.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::RolloutKind;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::{Owner, PodJson};
use serde_json::Value;

const REPLICA_SETS: Resource<'_> = Resource::new("apps/v1", "replicasets");
/// The longest name of a ReplicaSet. Its Deployment's name is cut short in it, if that is what it takes to fit.
const MAX_NAME_LENGTH: usize = 253;

/// Finds the workloads of pods.
pub struct Owners<'a> {
    api: &'a Api,
    /// By their UIDs, the ReplicaSets that had to be read, with the names of their Deployments.
    deployments: HashMap<String, Option<String>>,
}

impl<'a> Owners<'a> {
    /// A finder that has read no ReplicaSet yet.
    pub fn new(api: &'a Api) -> Self {
        Self { api, deployments: HashMap::new() }
    }

    /// The workload of a pod: its Deployment, or else its direct owner, or else the pod itself.
    pub async fn workload_of(&mut self, pod: &PodJson<'_>) -> WorkloadId {
        let metadata = &pod.metadata;
        let id = |kind: &str, name: &str| WorkloadId {
            namespace: metadata.namespace.to_string(),
            kind: kind.into(),
            name: name.into(),
        };
        // A Node owns the mirror of each static pod, and is no workload.
        let Some(owner) = metadata.owner_references.first().filter(|owner| owner.kind != "Node") else {
            return id("Pod", &metadata.name);
        };
        // Other projects have kinds of these names too.
        if owner.api_version != "apps/v1" && RolloutKind::named(&owner.kind).is_some() {
            let group = owner.api_version.split('/').next().unwrap_or_default();
            return id(&format!("{}.{group}", owner.kind), &owner.name);
        }
        // The name of a ReplicaSet gives that of its Deployment, which spares a request unless that may be cut short.
        let mut deployment = metadata.deployment_of(owner);
        if deployment.is_some() && owner.name.len() >= MAX_NAME_LENGTH {
            deployment = self.look_up_deployment(&metadata.namespace, owner).await;
        }
        match deployment {
            Some(name) => id("Deployment", name),
            None => id(&owner.kind, &owner.name),
        }
    }

    /// As [`Self::read_deployment`], with one request at most for each ReplicaSet.
    async fn look_up_deployment(&mut self, namespace: &str, replica_set: &Owner) -> Option<&str> {
        if !self.deployments.contains_key(&replica_set.uid) {
            let deployment = self.read_deployment(namespace, &replica_set.name).await;
            self.deployments.insert(replica_set.uid.clone(), deployment);
        }
        self.deployments.get(&replica_set.uid)?.as_deref()
    }

    /// The name of the Deployment that owns a ReplicaSet. `None` if none does, or if the ReplicaSet cannot be read.
    async fn read_deployment(&self, namespace: &str, replica_set: &str) -> Option<String> {
        let replica_set = self.api.get(&REPLICA_SETS.path(namespace, replica_set)).await.ok()??;
        let owners = replica_set["metadata"]["ownerReferences"].items();
        let owner = owners.iter().find(|owner| owner["kind"] == "Deployment" && owner["apiVersion"] == "apps/v1")?;
        Some(owner["name"].text().into())
    }
}

/// A workload's `spec.selector`, as the API server takes it in a query.
pub fn label_selector(workload: &Value) -> String {
    let selector = &workload["spec"]["selector"];
    let labels = selector["matchLabels"].fields().map(|(key, value)| format!("{key}={}", value.text()));
    let expressions = selector["matchExpressions"].items().iter().map(|expression| {
        let key = expression["key"].text();
        let values = Vec::from_iter(expression["values"].texts()).join(",");
        match expression["operator"].text() {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "DoesNotExist" => format!("!{key}"),
            _ => key.into(),
        }
    });
    Vec::from_iter(labels.chain(expressions)).join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_becomes_a_query() {
        let expression = |operator| json!([{"key": "tier", "operator": operator, "values": ["a", "b"]}]);
        for (selector, query) in [
            (json!({"matchLabels": {"app": "cart", "env": "prod"}}), "app=cart,env=prod"),
            (json!({"matchLabels": {"app": "cart"}, "matchExpressions": expression("In")}), "app=cart,tier in (a,b)"),
            (json!({"matchExpressions": expression("NotIn")}), "tier notin (a,b)"),
            (json!({"matchExpressions": expression("Exists")}), "tier"),
            (json!({"matchExpressions": expression("DoesNotExist")}), "!tier"),
        ] {
            assert_eq!(label_selector(&json!({"spec": {"selector": selector}})), query);
        }
    }
}
