//! The attributes that the Collector's `k8sattributes` processor gives a pod's telemetry, worked out from the pod alone.

use std::collections::BTreeMap;

use binnacle_linux::cgroup::pod_uid;
use binnacle_profile::{Attributes, key};
use serde_json::Value;

const ANNOTATION_PREFIX: &str = "resource.opentelemetry.io/";

/// What is kept of a pod.
#[derive(Debug, Default)]
pub struct Pod {
    /// As in its cgroup's name. A static pod has the hash of its manifest there, and not its mirror's UID.
    pub cgroup_uid: String,
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    of_pod: Attributes,
    /// By ID.
    of_containers: BTreeMap<String, Attributes>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items<'a>(parent: &'a Value, lists: [&'a str; 2]) -> impl Iterator<Item = &'a Value> {
    lists.into_iter().filter_map(|list| parent[list].as_array()).flatten()
}

fn pairs(map: &Value) -> impl Iterator<Item = (&String, &str)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key, text(value)))
}

fn known<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> impl Iterator<Item = (String, String)> {
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.into(), value.into()))
}

/// `tag@digest`, or the one of them that the image has.
fn version(image: &str) -> String {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map_or("", |(_, tag)| tag);
    format!("{tag}@{digest}").trim_matches('@').into()
}

/// A CronJob's Job is named for the minute at which it was due.
fn cron_job(job: &str, created_minute: i64) -> Option<&str> {
    let (name, minute) = job.rsplit_once('-').filter(|(_, minute)| minute.len() == 8)?;
    (minute.parse::<i64>().ok()?.abs_diff(created_minute) <= 24 * 60).then_some(name)
}

/// From the outermost owner inwards, each with the attribute for its name.
fn owners(metadata: &Value, created_minute: i64) -> Vec<(&'static str, &str)> {
    let mut found = Vec::new();
    for owner in metadata["ownerReferences"].as_array().into_iter().flatten() {
        let name = text(&owner["name"]);
        let hash = text(&metadata["labels"]["pod-template-hash"]);
        let (outer, attribute) = match text(&owner["kind"]) {
            "ReplicaSet" => (
                name.strip_suffix(hash)
                    .and_then(|name| name.strip_suffix('-'))
                    .map(|name| ("k8s.deployment.name", name)),
                "k8s.replicaset.name",
            ),
            "StatefulSet" => (None, "k8s.statefulset.name"),
            "DaemonSet" => (None, "k8s.daemonset.name"),
            "Job" => (cron_job(name, created_minute).map(|name| ("k8s.cronjob.name", name)), "k8s.job.name"),
            _ => continue,
        };
        found.extend(outer.into_iter().chain([(attribute, name)]));
    }
    found
}

impl Pod {
    /// Each rule is an attribute, and the label that gives its value. `created_minute` counts from the epoch.
    pub fn new(pod: &Value, created_minute: i64, label_rules: &[(String, String)]) -> Self {
        let metadata = &pod["metadata"];
        let (name, namespace, uid) = (text(&metadata["name"]), text(&metadata["namespace"]), text(&metadata["uid"]));
        let label = |key: &str| text(&metadata["labels"][key]);
        let owners = owners(metadata, created_minute);
        let mut service = [label("app.kubernetes.io/instance"), label("app.kubernetes.io/name")]
            .into_iter()
            .chain(owners.iter().map(|owner| owner.1));
        let own = [
            (key::POD_NAME, name),
            (key::POD_UID, uid),
            (key::NAMESPACE, namespace),
            ("k8s.node.name", text(&pod["spec"]["nodeName"])),
            ("k8s.pod.start_time", text(&metadata["creationTimestamp"])),
            ("service.namespace", namespace),
            ("service.name", service.find(|name| !name.is_empty()).unwrap_or(name)),
            ("service.version", label("app.kubernetes.io/version")),
        ];
        let ruled = label_rules.iter().map(|(attribute, key)| (attribute.as_str(), label(key)));
        let annotated = pairs(&metadata["annotations"])
            .filter_map(|(key, value)| Some((key.strip_prefix(ANNOTATION_PREFIX)?, value)));
        let of_container = |status: &Value| {
            let container = text(&status["name"]);
            let spec = items(&pod["spec"], ["containers", "initContainers"]).find(|each| each["name"] == container);
            let (version, instance) =
                (version(spec.map_or("", |spec| text(&spec["image"]))), format!("{namespace}.{name}.{container}"));
            let attributes: Attributes = known([
                ("k8s.container.name", container),
                ("service.version", &version),
                ("service.instance.id", &instance),
            ])
            .collect();
            // Samples of the run before a restart may still be on their way.
            let ids = [&status["containerID"], &status["lastState"]["terminated"]["containerID"]]
                .map(|id| text(id).split_once("://"));
            ids.into_iter().flatten().map(move |(_, id)| (id.to_owned(), attributes.clone())).collect::<Vec<_>>()
        };
        Self {
            cgroup_uid: pod_uid(metadata).into(),
            namespace: namespace.into(),
            labels: pairs(&metadata["labels"]).map(|(key, value)| (key.clone(), value.into())).collect(),
            of_pod: known(own.into_iter().chain(owners.iter().copied()).chain(ruled).chain(annotated)).collect(),
            of_containers: items(&pod["status"], ["containerStatuses", "initContainerStatuses"])
                .flat_map(of_container)
                .collect(),
        }
    }

    pub fn has_container(&self, id: &str) -> bool {
        self.of_containers.contains_key(id)
    }

    /// Adds what a process's attributes lack. A container that the kubelet has not reported yet gets the pod's alone.
    pub fn enrich(&self, attributes: &mut Attributes) {
        attributes.retain(|key, value| key != key::POD_UID || *value != self.cgroup_uid);
        let of_container = attributes.get(key::CONTAINER_ID).and_then(|id| self.of_containers.get(id));
        for (key, value) in self.of_pod.iter().chain(of_container.into_iter().flatten()) {
            attributes.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HASH: &str = "0123456789abcdef0123456789abcdef";

    fn enriched(metadata: Value, image: &str) -> Attributes {
        let pod = json!({
            "metadata": metadata,
            "spec": {"initContainers": [{"name": "app", "image": image}]},
            "status": {"initContainerStatuses": [{"name": "app", "containerID": "containerd://c"}]},
        });
        let mut attributes =
            Attributes::from([(key::CONTAINER_ID.into(), "c".into()), (key::POD_UID.into(), HASH.into())]);
        Pod::new(&pod, 29_000_000, &[]).enrich(&mut attributes);
        attributes
    }

    #[test]
    fn each_attribute_has_its_order_of_sources() {
        let job = |name: &str| json!({"name": "p", "ownerReferences": [{"kind": "Job", "name": name}]});
        for (metadata, image, key, expected) in [
            (job("nightly-29000100"), "", "service.name", Some("nightly")),
            (job("build-20240101"), "", "service.name", Some("build-20240101")),
            (json!({"name": "p", "labels": {"app.kubernetes.io/name": "n"}}), "", "service.name", Some("n")),
            (json!({"labels": {"app.kubernetes.io/version": "2"}}), "a:1", "service.version", Some("2")),
            (json!({}), "host:5000/a:1@sha256:b", "service.version", Some("1@sha256:b")),
            (json!({}), "host:5000/a", "service.version", None),
            (
                json!({"annotations": {"resource.opentelemetry.io/service.instance.id": "i"}}),
                "",
                "service.instance.id",
                Some("i"),
            ),
            (
                json!({"uid": "mirror", "annotations": {"kubernetes.io/config.mirror": HASH}}),
                "",
                key::POD_UID,
                Some("mirror"),
            ),
        ] {
            assert_eq!(enriched(metadata, image).get(key).map(String::as_str), expected, "{key}");
        }
    }

    #[test]
    fn a_pod_cannot_claim_the_cgroup_of_another() {
        let other = "01234567-89ab-cdef-0123-456789abcdef";
        assert_eq!(pod_uid(&json!({"uid": "own", "annotations": {"kubernetes.io/config.mirror": other}})), "own");
    }
}
