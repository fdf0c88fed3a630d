//! Which workload a pod belongs to, and how to list a workload's pods.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api};
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::facts::{Chain, Clues, Kind, Reading, bare_pod, direct_owner};
use binnacle_plan::pod::{Owner, PodJson};
use serde_json::Value;

use crate::cluster::parents::Parents;
use crate::manifests::workload::WorkloadKind;
use crate::well_known::fact_resource;

/// Finds the workloads of the pods of one list, with few requests. It never reads anything again, so it soon goes stale.
pub struct Owners<'a> {
    api: &'a Api,
    parents: Parents,
    /// The namespace of the last pod. Lists are sorted by namespace, so nothing is kept of the earlier ones.
    namespace: String,
    /// For each kind that has been listed there, the owners of the objects that have one, by the objects' names.
    listed: HashMap<Kind, HashMap<String, Owner>>,
    /// Whether it reads each owner by itself, and lists none.
    has_few_pods: bool,
}

impl<'a> Owners<'a> {
    /// A finder that has read nothing yet.
    pub fn new(api: &'a Api) -> Self {
        Self {
            api,
            parents: Parents::new(api.clone()),
            namespace: String::new(),
            listed: HashMap::new(),
            has_few_pods: false,
        }
    }

    /// A finder for a few of a namespace's pods, for which a list of all its workloads would cost too much.
    pub fn of_few_pods(api: &'a Api) -> Self {
        Self { has_few_pods: true, ..Self::new(api) }
    }

    /// A pod's workload as admission names it: the outermost owner that can be read, or else the pod itself.
    pub async fn workload_of(&mut self, pod: &PodJson<'_>) -> WorkloadId {
        let namespace = &*pod.metadata.namespace;
        let Some(direct) = direct_owner(&pod.metadata.owner_references) else {
            return WorkloadId::of_owner(namespace, &bare_pod(pod));
        };
        let mut chain = Chain::new(direct.clone(), Clues::of(pod));
        while let Some(owner) = chain.unread() {
            let reading = self.read(pod, owner).await;
            chain.climb(reading);
        }
        WorkloadId::of_owner(namespace, chain.outermost())
    }

    /// The part of its workload that a pod is in, all of which has one template: the owner of its ReplicaSet, or else its
    /// direct owner, or else the pod itself.
    pub async fn part_of(&mut self, pod: &PodJson<'_>) -> WorkloadId {
        let metadata = &pod.metadata;
        let Some(direct) = direct_owner(&metadata.owner_references) else {
            return WorkloadId::of_owner(&metadata.namespace, &Owner::named("v1", "Pod", &metadata.name));
        };
        let mut chain = Chain::new(direct.clone(), Clues::of(pod));
        if direct.kind == "ReplicaSet" {
            chain.climb(self.read(pod, direct).await);
        }
        // Another controller may give each of its ReplicaSets a template of its own.
        let has_one_template = matches!(&*chain.outermost().workload_kind(), "Deployment" | "Rollout");
        WorkloadId::of_owner(&metadata.namespace, if has_one_template { chain.outermost() } else { direct })
    }

    async fn read(&mut self, pod: &PodJson<'_>, owner: &Owner) -> Reading {
        let namespace = &*pod.metadata.namespace;
        match Kind::of_owner(owner).filter(|kind| *kind == Kind::ReplicaSet || !self.has_few_pods) {
            // The name of a ReplicaSet most often gives that of its owner, which spares a request.
            Some(Kind::ReplicaSet) if Clues::of(pod).guess_above(owner).is_some() => Reading::Unseen,
            Some(Kind::ReplicaSet) | None => self.parents.read(namespace, owner).await.unwrap_or(Reading::Unseen),
            Some(kind) => {
                if self.namespace != namespace {
                    self.namespace = namespace.into();
                    self.listed.clear();
                }
                if !self.listed.contains_key(&kind) {
                    let owned = self.list(kind).await.unwrap_or_default();
                    self.listed.insert(kind, owned);
                }
                let parent = self.listed.get(&kind).and_then(|owned| owned.get(&owner.name));
                parent.map_or(Reading::Unseen, |parent| Reading::Seen(Some(parent.clone())))
            }
        }
    }

    async fn list(&self, kind: Kind) -> Result<HashMap<String, Owner>, api::Error> {
        let mut owned = HashMap::new();
        let mut pages = self.api.pages(fact_resource(kind).path(&self.namespace, ""), "").metadata_only();
        while let Some(page) = pages.next().await? {
            for object in page.iter().filter_map(|text| serde_json::from_str::<Value>(text.get()).ok()) {
                let metadata = &object["metadata"];
                owned.extend(Owner::above(kind.name(), metadata).map(|owner| (metadata["name"].text().into(), owner)));
            }
        }
        Ok(owned)
    }
}

/// The kind of a pod's direct owner, if that holds the pod's template.
pub fn kind_with_template(direct: &Owner) -> Option<&'static WorkloadKind> {
    WorkloadKind::of(direct.group(), &direct.kind).filter(|kind| !kind.is_pod() && !kind.is_custom())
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
