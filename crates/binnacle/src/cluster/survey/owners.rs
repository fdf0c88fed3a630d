//! Which workload a pod belongs to, and how to list a workload's pods.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::annotate;
use binnacle_plan::pod::PodJson;
use serde_json::Value;

use super::Id;

const REPLICA_SETS: Resource<'_> = Resource("apps/v1", "replicasets");
/// A Deployment's name is cut short to keep the names of its ReplicaSets within this.
const LONGEST_NAME: usize = 253;

/// Finds the workloads of pods.
pub struct Owners<'a> {
    api: &'a Api,
    /// By their UIDs, the ReplicaSets that had to be read, with the names of their Deployments.
    deployments: HashMap<String, Option<String>>,
}

impl<'a> Owners<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, deployments: HashMap::new() }
    }

    /// A Deployment is known by the name of its ReplicaSet, which spares listing those, unless that name may be cut.
    pub async fn workload_of(&mut self, pod: &PodJson<'_>) -> Id {
        let metadata = &pod.metadata;
        let id = |kind: &str, name: &str| Id {
            namespace: metadata.namespace.to_string(),
            kind: kind.into(),
            name: name.into(),
        };
        let Some(owner) = metadata.owner_references.first().filter(|owner| owner.kind != "Node") else {
            return id("Pod", &metadata.name);
        };
        // Other projects have kinds of these names too.
        if owner.api_version != "apps/v1" && annotate::KINDS.contains(&owner.kind.as_str()) {
            let group = owner.api_version.split('/').next().unwrap_or_default();
            return id(&format!("{}.{group}", owner.kind), &owner.name);
        }
        let Some(deployment) = metadata.deployment_of(owner) else { return id(&owner.kind, &owner.name) };
        if owner.name.len() < LONGEST_NAME {
            return id("Deployment", deployment);
        }
        if !self.deployments.contains_key(&owner.uid) {
            let deployment = self.read_deployment(&metadata.namespace, &owner.name).await;
            self.deployments.insert(owner.uid.clone(), deployment);
        }
        match &self.deployments[&owner.uid] {
            Some(deployment) => id("Deployment", deployment),
            None => id(&owner.kind, &owner.name),
        }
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
        let (key, values) = (expression["key"].text(), Vec::from_iter(expression["values"].texts()).join(","));
        match expression["operator"].text() {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "DoesNotExist" => format!("!{key}"),
            _ => key.into(),
        }
    });
    Vec::from_iter(labels.chain(expressions)).join(",")
}
