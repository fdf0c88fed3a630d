//! What the history keeps of a pod, so that a query can find it when it is gone.

use super::attributes::{ROLLOUT_HASH, workloads};
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_linux::cgroup::pod_uid;
use binnacle_profile::{Attributes, key};
use serde_json::Value;

/// The labels in which controllers put the hash of a pod's template.
const REVISION_LABELS: [&str; 3] = [ROLLOUT_HASH, "pod-template-hash", "controller-revision-hash"];
/// Every attribute of an identity. A pod's annotations can set any attribute, so these are all taken away first.
const KEYS: [&str; 11] = [
    key::NAMESPACE,
    key::POD_NAME,
    key::POD_UID,
    key::NODE_NAME,
    key::POD_START,
    key::QOS,
    key::WORKLOADS,
    key::REVISION,
    key::INJECTED,
    key::HAS_CPU_LIMIT,
    key::IS_STATIC,
];

/// A pod's attributes as the API server has them. Who may see its history depends on these.
pub struct Identity(Attributes);

impl Identity {
    /// The identity of a pod that was created in a minute since the epoch.
    pub fn of(pod: &Value, created_minute: i64) -> Self {
        let metadata = &pod["metadata"];
        let revision = REVISION_LABELS.iter().find_map(|label| metadata["labels"][label].as_str());
        let flag = |is_set: bool| if is_set { "true".into() } else { String::new() };
        let values = [
            metadata["namespace"].text().into(),
            metadata["name"].text().into(),
            metadata["uid"].text().into(),
            pod["spec"]["nodeName"].text().into(),
            metadata["creationTimestamp"].text().into(),
            pod["status"]["qosClass"].text().into(),
            workloads(metadata, created_minute).join(","),
            revision.unwrap_or_default().into(),
            injections(metadata).join(","),
            flag(has_cpu_limit(&pod["spec"])),
            flag(pod_uid(metadata) != metadata["uid"].text()),
        ];
        Self(KEYS.map(String::from).into_iter().zip(values).filter(|(_, value)| !value.is_empty()).collect())
    }

    /// The attributes.
    pub fn attributes(&self) -> &Attributes {
        &self.0
    }

    /// Gives a process of the pod these attributes, in place of any that it has under their names.
    pub fn impose_on(&self, process: &mut Attributes) {
        process.retain(|name, _| !KEYS.contains(&name.as_str()));
        process.extend(self.0.clone());
    }
}

/// What a pod's status annotation says was injected.
fn injections(metadata: &Value) -> Vec<String> {
    let status: Value = serde_json::from_str(metadata["annotations"][keys::STATUS].text()).unwrap_or_default();
    let injected = status["decisions"].items().iter().filter(|decision| decision["outcome"] == "injected");
    let known = injected
        .filter_map(|decision| serde_json::from_value::<binnacle_api::Injection>(decision["injection"].clone()).ok());
    std::collections::BTreeSet::from_iter(known.map(|injection| injection.to_string())).into_iter().collect()
}

fn has_cpu_limit(spec: &Value) -> bool {
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    containers.chain([spec]).any(|each| !each["resources"]["limits"]["cpu"].is_null())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_annotation_lets_a_pod_pose_as_another() {
        let status = json!({"decisions": [{"injection": "java", "outcome": "injected"}, {"injection": "sidecar", "outcome": "refused"}]});
        let pod = json!({"metadata": {
            "namespace": "shop", "name": "cart-7f-x", "labels": {"pod-template-hash": "7f"},
            "annotations": {keys::STATUS: status.to_string()}, "ownerReferences": [{"kind": "ReplicaSet", "name": "cart-7f"}],
        }});
        let mut process =
            Attributes::from([key::NAMESPACE, key::HAS_CPU_LIMIT, "team"].map(|name| (name.into(), "forged".into())));
        Identity::of(&pod, 0).impose_on(&mut process);
        let expected = json!({
            key::NAMESPACE: "shop", key::POD_NAME: "cart-7f-x", key::REVISION: "7f", key::INJECTED: "java", "team": "forged",
            key::WORKLOADS: "Deployment/cart,ReplicaSet/cart-7f,Pod/cart-7f-x",
        });
        assert_eq!(json!(process), expected);
    }
}
