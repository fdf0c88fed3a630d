//! What the planners need to know of a pod.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use binnacle_linux::cgroup::Qos;
use serde_json::Value;

const CLASS_LABEL: &str = "koordinator.sh/qosClass";
/// That of `system-cluster-critical`.
const CRITICAL: i64 = 2_000_000_000;

/// By the UID that their cgroups are named for.
pub type Pods = HashMap<String, Arc<Pod>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    pub name: String,
    pub id: String,
    /// In bytes.
    pub memory_request: u64,
    pub memory_limit: Option<u64>,
    /// In cores.
    pub cpu_limit: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub cgroup_uid: String,
    /// Koordinator's label, or empty.
    pub label: String,
    /// By that label, or else by Kubernetes. `None` for the label `SYSTEM`.
    pub class: Option<Qos>,
    pub is_best_effort: bool,
    /// Why it is never evicted, and is not starved.
    pub essential: Option<&'static str>,
    pub priority: i64,
    pub is_running: bool,
    pub is_terminating: bool,
    /// Koordinator's `kubernetes.io/batch-cpu`, in cores.
    pub batch_cpu: Option<f64>,
    pub containers: Vec<Container>,
}

impl Pod {
    pub fn new(pod: &Value) -> Self {
        let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
        let label = metadata["labels"][CLASS_LABEL].text();
        let class = match (label, status["qosClass"].text()) {
            ("SYSTEM", _) => None,
            ("LSE" | "LSR", _) => Some(Qos::Guaranteed),
            ("LS", _) => Some(Qos::Burstable),
            ("BE", _) | (_, "BestEffort") => Some(Qos::BestEffort),
            (_, "Guaranteed") => Some(Qos::Guaranteed),
            _ => Some(Qos::Burstable),
        };
        let (priority, mirror) =
            (spec["priority"].as_i64().unwrap_or(0), metadata["annotations"]["kubernetes.io/config.mirror"].as_str());
        let reasons = [
            (priority >= CRITICAL, "it is critical"),
            (mirror.is_some(), "it is a static pod"),
            (
                metadata["ownerReferences"].items().iter().any(|owner| owner["kind"] == "DaemonSet"),
                "it belongs to a DaemonSet",
            ),
            (class != Some(Qos::BestEffort), "its label koordinator.sh/qosClass says so"),
        ];
        let amount = |container: &Value, list: &str, name: &str| {
            millis(&container["resources"][list][name]).map(|millis| millis as f64 / 1000.0)
        };
        let is_lasting = |container: &&Value| container["restartPolicy"] == "Always";
        let containers =
            spec["containers"].items().iter().chain(spec["initContainers"].items().iter().filter(is_lasting));
        let container = |container: &Value| {
            let mut statuses =
                status["containerStatuses"].items().iter().chain(status["initContainerStatuses"].items());
            let id = statuses
                .find(|status| status["name"] == container["name"])
                .and_then(|status| status["containerID"].text().split_once("://"));
            Container {
                name: container["name"].text().into(),
                id: id.unwrap_or_default().1.into(),
                memory_request: amount(container, "requests", "memory").unwrap_or(0.0) as u64,
                memory_limit: amount(container, "limits", "memory").map(|bytes| bytes as u64),
                cpu_limit: amount(container, "limits", "cpu"),
            }
        };
        Self {
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
            uid: metadata["uid"].text().into(),
            cgroup_uid: binnacle_linux::cgroup::pod_uid(metadata).into(),
            label: label.into(),
            class,
            is_best_effort: status["qosClass"] == "BestEffort",
            essential: reasons.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why),
            priority,
            is_running: status["phase"] == "Running",
            is_terminating: !metadata["deletionTimestamp"].is_null(),
            batch_cpu: containers
                .clone()
                .filter_map(|each| amount(each, "requests", "kubernetes.io/batch-cpu"))
                .map(|millis| millis / 1000.0)
                .reduce(|a, b| a + b),
            containers: containers.map(container).collect(),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn may_be_evicted(&self, labelled_only: bool) -> bool {
        self.is_running && self.essential.is_none() && (!labelled_only || self.label == "BE")
    }
}
