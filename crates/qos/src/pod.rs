//! What the planners need to know of a pod.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use binnacle_linux::cgroup::{Qos, pod_uid};
use serde_json::Value;

/// The priority of `system-cluster-critical`.
const CRITICAL_PRIORITY: i64 = 2_000_000_000;

/// A node's pods, by the UID that their cgroups are named for.
pub type Pods = HashMap<String, Arc<Pod>>;

/// A value of Koordinator's label `koordinator.sh/qosClass`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassLabel {
    /// `SYSTEM`.
    System,
    /// `LSE` or `LSR`: latency-sensitive, with CPUs of its own.
    Reserved,
    /// `LS`.
    LatencySensitive,
    /// `BE`.
    BestEffort,
}

/// Why a pod is never evicted or starved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Essential {
    /// It has a system-critical priority.
    Critical,
    /// The kubelet runs it from a file.
    Static,
    /// A DaemonSet owns it.
    Daemon,
    /// Its class, by Koordinator's label or else by Kubernetes, is not BestEffort.
    HigherClass,
}

/// A container that runs for as long as its pod does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    /// Its name in the pod.
    pub name: String,
    /// The runtime's ID for it, which is empty until it has started.
    pub id: String,
    /// Its request for memory, in bytes.
    pub memory_request: u64,
    /// Its limit on memory, in bytes.
    pub memory_limit: Option<u64>,
    /// Its limit on CPU, in cores.
    pub cpu_limit: Option<f64>,
}

/// A pod, reduced to the fields that the guard reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its UID in the API server.
    pub uid: String,
    /// The UID in its cgroup's name, which differs for a static pod.
    pub cgroup_uid: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Koordinator's label, if it has one with a known value.
    pub label: Option<ClassLabel>,
    /// Its class by that label, or else by Kubernetes. The label `SYSTEM` puts it in no class.
    pub class: Option<Qos>,
    /// Whether Kubernetes classes it as BestEffort, so that the class's limit holds for it.
    pub is_best_effort: bool,
    /// Why it is essential, if it is.
    pub essential: Option<Essential>,
    /// Its scheduling priority.
    pub priority: i64,
    /// Whether its phase is `Running`.
    pub is_running: bool,
    /// Whether it is being deleted.
    pub is_terminating: bool,
    /// Whether the kubelet may be about to write its weight, which an idle cgroup refuses: it is starting or being resized.
    pub awaits_weight: bool,
    /// Its request for Koordinator's `kubernetes.io/batch-cpu`, in cores.
    pub batch_cpu: Option<f64>,
    /// Its containers and sidecars.
    pub containers: Vec<Container>,
}

impl ClassLabel {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "SYSTEM" => Some(Self::System),
            "LSE" | "LSR" => Some(Self::Reserved),
            "LS" => Some(Self::LatencySensitive),
            "BE" => Some(Self::BestEffort),
            _ => None,
        }
    }
}

impl fmt::Display for Essential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Critical => "it is critical",
            Self::Static => "it is a static pod",
            Self::Daemon => "it belongs to a DaemonSet",
            Self::HigherClass => "its label koordinator.sh/qosClass says so",
        })
    }
}

impl Container {
    fn new(spec: &Value, pod_status: &Value) -> Self {
        let mut statuses =
            pod_status["containerStatuses"].items().iter().chain(pod_status["initContainerStatuses"].items());
        let status = statuses.find(|status| status["name"] == spec["name"]).unwrap_or(&Value::Null);
        let (_runtime, id) = status["containerID"].text().split_once("://").unwrap_or_default();
        Self {
            name: spec["name"].text().into(),
            id: id.into(),
            memory_request: resource(spec, "requests", "memory").unwrap_or(0.0) as u64,
            memory_limit: resource(spec, "limits", "memory").map(|bytes| bytes as u64),
            cpu_limit: resource(spec, "limits", "cpu"),
        }
    }
}

impl Pod {
    /// Reads a Pod object. A field that is missing counts as empty.
    pub fn new(pod: &Value) -> Self {
        let metadata = &pod["metadata"];
        let spec = &pod["spec"];
        let status = &pod["status"];

        let label = ClassLabel::parse(metadata["labels"]["koordinator.sh/qosClass"].text());
        let class = class_of(label, status["qosClass"].text());
        let priority = spec["priority"].as_i64().unwrap_or(0);
        let sidecars = spec["initContainers"].items().iter().filter(|each| each["restartPolicy"] == "Always");
        let containers = spec["containers"].items().iter().chain(sidecars);
        // Koordinator counts this resource in thousandths of a core.
        let batch_millicores =
            containers.clone().filter_map(|each| resource(each, "requests", "kubernetes.io/batch-cpu"));
        Self {
            namespace: metadata["namespace"].as_str().unwrap_or("default").into(),
            name: metadata["name"].text().into(),
            uid: metadata["uid"].text().into(),
            cgroup_uid: pod_uid(metadata).into(),
            labels: metadata["labels"].fields().map(|(key, value)| (key.clone(), value.text().into())).collect(),
            label,
            class,
            is_best_effort: status["qosClass"] == "BestEffort",
            essential: why_essential(metadata, priority, class),
            priority,
            is_running: status["phase"] == "Running",
            is_terminating: !metadata["deletionTimestamp"].is_null(),
            awaits_weight: is_starting(status) || is_being_resized(status),
            batch_cpu: batch_millicores.map(|millicores| millicores / 1000.0).reduce(|a, b| a + b),
            containers: containers.map(|each| Container::new(each, status)).collect(),
        }
    }

    /// The pod as `namespace/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether it must not be idle for now: the kubelet is about to write its weight, or it needs the CPU to exit.
    pub fn needs_its_weight(&self) -> bool {
        self.awaits_weight || self.is_terminating
    }

    /// Whether the guard may evict it. With `labelled_only`, it must have the label `BE`.
    pub fn may_be_evicted(&self, labelled_only: bool) -> bool {
        let is_labelled = self.label == Some(ClassLabel::BestEffort);
        self.is_running && self.essential.is_none() && (is_labelled || !labelled_only)
    }

    /// The container that a cgroup belongs to.
    pub fn container_of(&self, cgroup: &str) -> Option<&Container> {
        self.containers.iter().find(|container| !container.id.is_empty() && cgroup.contains(&container.id))
    }

    /// The CPU limit, in cores, of the container that a cgroup belongs to, or else of the whole pod.
    pub fn cpu_limit_of(&self, cgroup: &str) -> Option<f64> {
        match self.container_of(cgroup) {
            Some(container) => container.cpu_limit,
            None => self.containers.iter().map(|container| container.cpu_limit).sum(),
        }
    }
}

/// The name of the pod whose cgroup is named for `uid`, or that UID if the pod is not listed.
pub fn name_of(uid: &str, pods: Option<&Pods>) -> Arc<str> {
    pods.and_then(|pods| pods.get(uid)).map_or(uid.into(), |pod| pod.id().into())
}

fn is_starting(status: &Value) -> bool {
    let mut containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    status["phase"] == "Pending" && containers.all(|container| container["containerID"].is_null())
}

fn is_being_resized(status: &Value) -> bool {
    // Before Kubernetes 1.33, the field `resize` says so.
    let has_condition = status["conditions"].items().iter().any(|condition| condition["type"] == "PodResizeInProgress");
    has_condition || status["resize"] == "InProgress"
}

fn class_of(label: Option<ClassLabel>, kubernetes_class: &str) -> Option<Qos> {
    match (label, kubernetes_class) {
        (Some(ClassLabel::System), _) => None,
        (Some(ClassLabel::Reserved), _) | (None, "Guaranteed") => Some(Qos::Guaranteed),
        (Some(ClassLabel::BestEffort), _) | (None, "BestEffort") => Some(Qos::BestEffort),
        (Some(ClassLabel::LatencySensitive) | None, _) => Some(Qos::Burstable),
    }
}

fn why_essential(metadata: &Value, priority: i64, class: Option<Qos>) -> Option<Essential> {
    if priority >= CRITICAL_PRIORITY {
        Some(Essential::Critical)
    } else if metadata["annotations"]["kubernetes.io/config.mirror"].is_string() {
        Some(Essential::Static)
    } else if metadata["ownerReferences"].items().iter().any(|owner| owner["kind"] == "DaemonSet") {
        Some(Essential::Daemon)
    } else if class != Some(Qos::BestEffort) {
        Some(Essential::HigherClass)
    } else {
        None
    }
}

/// A quantity in a container's `requests` or `limits`.
fn resource(container: &Value, list: &str, name: &str) -> Option<f64> {
    millis(&container["resources"][list][name]).map(|millis| millis as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn koordinators_label_wins_over_the_class() {
        for (label, kubernetes_class, class, essential) in [
            ("", "BestEffort", Some(Qos::BestEffort), None),
            ("other", "Guaranteed", Some(Qos::Guaranteed), Some(Essential::HigherClass)),
            ("", "", Some(Qos::Burstable), Some(Essential::HigherClass)),
            ("BE", "Guaranteed", Some(Qos::BestEffort), None),
            ("LS", "BestEffort", Some(Qos::Burstable), Some(Essential::HigherClass)),
            ("LSR", "Burstable", Some(Qos::Guaranteed), Some(Essential::HigherClass)),
            ("SYSTEM", "BestEffort", None, Some(Essential::HigherClass)),
        ] {
            let pod = Pod::new(&json!({
                "metadata": {"labels": {"koordinator.sh/qosClass": label}},
                "status": {"qosClass": kubernetes_class},
            }));
            assert_eq!((pod.class, pod.essential), (class, essential), "{label} {kubernetes_class}");
        }
    }
}
