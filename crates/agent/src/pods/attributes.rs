//! The attributes that the Collector's `k8sattributes` processor gives a pod's telemetry, worked out from the pod alone.

use std::collections::BTreeMap;

use binnacle_linux::cgroup::pod_uid;
use binnacle_profile::{Attributes, key};
use serde_json::Value;

const ANNOTATION_PREFIX: &str = "resource.opentelemetry.io/";
/// The label that has the hash of an Argo Rollout's template.
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";
/// The kinds of workloads whose names a pod has only in its labels, each with that label.
const LABELLED_WORKLOADS: [(&str, &str); 3] = [
    ("Service", "serving.knative.dev/service"),
    ("Configuration", "serving.knative.dev/configuration"),
    ("ScaledJob", "scaledjob.keda.sh/name"),
];
const MINUTES_IN_A_DAY: u64 = 24 * 60;

/// A rule that copies a pod's label to an attribute.
#[derive(Clone, Debug)]
pub struct LabelRule {
    /// The attribute's name.
    pub attribute: String,
    /// The label's key.
    pub label: String,
}

/// What is kept of a pod.
#[derive(Debug, Default)]
pub struct Pod {
    /// The UID in its cgroup's name. A static pod has the hash of its manifest there, and not its mirror's UID.
    pub cgroup_uid: String,
    attributes: Attributes,
    /// By container ID.
    container_attributes: BTreeMap<String, Attributes>,
}

/// A workload that a pod belongs to.
struct Owner<'a> {
    kind: &'a str,
    name: &'a str,
}

impl Owner<'_> {
    /// The attribute that holds the name of such a workload, if there is one.
    fn attribute(&self) -> Option<&'static str> {
        match self.kind {
            "Deployment" => Some("k8s.deployment.name"),
            "ReplicaSet" => Some("k8s.replicaset.name"),
            "CronJob" => Some("k8s.cronjob.name"),
            "Job" => Some("k8s.job.name"),
            "StatefulSet" => Some("k8s.statefulset.name"),
            "DaemonSet" => Some("k8s.daemonset.name"),
            _ => None,
        }
    }
}

/// Each workload that a pod belongs to, and the pod itself, as `Kind/name`.
pub fn workloads(metadata: &Value, created_minute: i64) -> Vec<String> {
    let label = |key: &str| text(&metadata["labels"][key]);
    let mut all = owners(metadata, created_minute);
    let rollout = all.iter().find_map(|owner| maker_of(owner.name, label(ROLLOUT_HASH)));
    all.extend(rollout.map(|name| Owner { kind: "Rollout", name }));
    all.extend(LABELLED_WORKLOADS.map(|(kind, key)| Owner { kind, name: label(key) }));
    all.push(Owner { kind: "Pod", name: text(&metadata["name"]) });
    all.iter().filter(|owner| !owner.name.is_empty()).map(|owner| format!("{}/{}", owner.kind, owner.name)).collect()
}

impl Pod {
    /// Works out a pod's attributes. `created_minute` is the time of its creation, in minutes since the epoch.
    pub fn new(pod: &Value, created_minute: i64, label_rules: &[LabelRule]) -> Self {
        let mut container_attributes = BTreeMap::new();
        let statuses = items(&pod["status"]["containerStatuses"]).chain(items(&pod["status"]["initContainerStatuses"]));
        for status in statuses {
            // Samples of the run before a restart may still be on their way.
            for url in [&status["containerID"], &status["lastState"]["terminated"]["containerID"]] {
                if let Some((_runtime, id)) = text(url).split_once("://") {
                    container_attributes.insert(id.into(), attributes_of_container(pod, text(&status["name"])));
                }
            }
        }
        Self {
            cgroup_uid: pod_uid(&pod["metadata"]).into(),
            attributes: attributes_of_pod(pod, created_minute, label_rules),
            container_attributes,
        }
    }

    /// Whether one of its containers has this ID, or had it before its last restart.
    pub fn has_container(&self, id: &str) -> bool {
        self.container_attributes.contains_key(id)
    }

    /// Adds what a process's attributes lack. A container that the kubelet has not reported yet gets the pod's alone.
    pub fn enrich(&self, attributes: &mut Attributes) {
        // The UID from the cgroup gives way to the API server's, which differs for a static pod.
        if attributes.get(key::POD_UID) == Some(&self.cgroup_uid) {
            attributes.remove(key::POD_UID);
        }
        let of_container = attributes.get(key::CONTAINER_ID).and_then(|id| self.container_attributes.get(id));
        for (key, value) in self.attributes.iter().chain(of_container.into_iter().flatten()) {
            attributes.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The attributes that have a value. Of two with one name, the later wins.
fn non_empty<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Attributes {
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.into(), value.into())).collect()
}

fn attributes_of_pod(pod: &Value, created_minute: i64, label_rules: &[LabelRule]) -> Attributes {
    let metadata = &pod["metadata"];
    let name = text(&metadata["name"]);
    let namespace = text(&metadata["namespace"]);
    let label = |key: &str| text(&metadata["labels"][key]);
    let owners = owners(metadata, created_minute);
    let owners = Vec::from_iter(owners.into_iter().filter_map(|owner| Some((owner.attribute()?, owner))));

    let labelled_names = [label("app.kubernetes.io/instance"), label("app.kubernetes.io/name")];
    // No attribute names an Argo Rollout, but its service is called after it, as in the traces of an injected pod.
    let rollout = owners.iter().find_map(|(_, owner)| maker_of(owner.name, label(ROLLOUT_HASH)));
    let mut service_names = labelled_names.into_iter().chain(rollout).chain(owners.iter().map(|(_, owner)| owner.name));
    let built_in = [
        (key::POD_NAME, name),
        (key::POD_UID, text(&metadata["uid"])),
        (key::NAMESPACE, namespace),
        (key::NODE_NAME, text(&pod["spec"]["nodeName"])),
        (key::POD_START, text(&metadata["creationTimestamp"])),
        ("service.namespace", namespace),
        (key::SERVICE_NAME, service_names.find(|name| !name.is_empty()).unwrap_or(name)),
        ("service.version", label("app.kubernetes.io/version")),
    ];
    let from_owners = owners.iter().map(|(attribute, owner)| (*attribute, owner.name));
    let from_labels = label_rules.iter().map(|rule| (rule.attribute.as_str(), label(&rule.label)));
    let annotations = metadata["annotations"].as_object().into_iter().flatten();
    let from_annotations =
        annotations.filter_map(|(key, value)| Some((key.strip_prefix(ANNOTATION_PREFIX)?, text(value))));
    non_empty(built_in.into_iter().chain(from_owners).chain(from_labels).chain(from_annotations))
}

fn attributes_of_container(pod: &Value, container: &str) -> Attributes {
    let mut specs = items(&pod["spec"]["containers"]).chain(items(&pod["spec"]["initContainers"]));
    let image = specs.find(|spec| spec["name"] == container).map_or("", |spec| text(&spec["image"]));
    let instance = format!("{}.{}.{container}", text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
    non_empty([
        ("k8s.container.name", container),
        ("service.version", &image_version(image)),
        ("service.instance.id", &instance),
    ])
}

/// `tag@digest`, or the one of them that the image has.
fn image_version(image: &str) -> String {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    // A colon before the last slash belongs to the registry's port.
    let last_part = name.rsplit('/').next().unwrap_or_default();
    let (_, tag) = last_part.split_once(':').unwrap_or_default();
    format!("{tag}@{digest}").trim_matches('@').into()
}

/// A pod's owners, from the outermost inwards.
fn owners(metadata: &Value, created_minute: i64) -> Vec<Owner<'_>> {
    let mut found = Vec::new();
    for reference in items(&metadata["ownerReferences"]) {
        let name = text(&reference["name"]);
        let kind = text(&reference["kind"]);
        let maker = match kind {
            "ReplicaSet" => maker_of(name, text(&metadata["labels"]["pod-template-hash"]))
                .map(|name| Owner { kind: "Deployment", name }),
            "Job" => cron_job_of(name, created_minute).map(|name| Owner { kind: "CronJob", name }),
            _ => None,
        };
        found.extend(maker.into_iter().chain([Owner { kind, name }]));
    }
    found
}

/// A Deployment or Rollout names its ReplicaSet for the hash of the pod's template.
fn maker_of<'a>(replica_set: &'a str, template_hash: &str) -> Option<&'a str> {
    replica_set.strip_suffix(template_hash)?.strip_suffix('-')
}

/// A CronJob names its Job for the minute at which it was due, which has eight digits.
fn cron_job_of(job: &str, created_minute: i64) -> Option<&str> {
    let (name, suffix) = job.rsplit_once('-')?;
    let due_minute: i64 = suffix.parse().ok()?;
    (suffix.len() == 8 && due_minute.abs_diff(created_minute) <= MINUTES_IN_A_DAY).then_some(name)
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
        let replica_set = |hash: &str| json!({"labels": {"pod-template-hash": hash}, "ownerReferences": [{"kind": "ReplicaSet", "name": "cart-5f"}]});
        let mut of_rollout = replica_set("");
        of_rollout["labels"] = json!({"rollouts-pod-template-hash": "5f"});
        for (metadata, image, key, expected) in [
            (of_rollout, "", "service.name", Some("cart")),
            (replica_set("5f"), "", "k8s.deployment.name", Some("cart")),
            (replica_set(""), "", "service.name", Some("cart-5f")),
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
