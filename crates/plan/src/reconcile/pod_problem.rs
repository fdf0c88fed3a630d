//! Why a pod of a collector, allocator or bridge is not ready.

use binnacle_api::json::Lenient;
use serde_json::Value;

use super::ownership::is_being_deleted;

/// Why a pod is not ready.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodProblem {
    /// One word, as in a condition's `reason`.
    pub reason: String,
    /// A sentence that names the pod.
    pub message: String,
}

impl PodProblem {
    /// The problem of a pod, unless it is ready or being deleted.
    pub fn of(pod: &Value) -> Option<Self> {
        if condition(pod, "Ready")["status"] == "True" || is_being_deleted(pod) {
            return None;
        }
        let name = pod["metadata"]["name"].text();
        let status = &pod["status"];
        let mut containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
        if let Some(problem) = containers.find_map(|container| Self::of_container(name, container)) {
            return Some(problem);
        }
        let scheduled = condition(pod, "PodScheduled");
        if scheduled["status"] == "False" {
            return Some(Self::new("Unschedulable", format!("pod {name}: {}", scheduled["message"].text())));
        }
        Some(match status["phase"].text() {
            "Running" => Self::new("PodNotReady", format!("pod {name} runs but is not ready")),
            phase => Self::new(&format!("Pod{phase}"), format!("pod {name} is {phase}")),
        })
    }

    /// Whether it names a cause, and not just the pod's phase.
    pub fn is_specific(&self) -> bool {
        !self.reason.starts_with("Pod")
    }

    fn new(reason: &str, message: String) -> Self {
        Self { reason: reason.into(), message }
    }

    fn of_container(pod_name: &str, status: &Value) -> Option<Self> {
        if status["ready"] == true {
            return None;
        }
        let container = format!("container {} of pod {pod_name}", status["name"].text());
        // The words are the same between restarts as during a back-off, so that the status does not flap.
        let last_exit = &status["lastState"]["terminated"];
        if !last_exit.is_null() {
            let message = format!(
                "{container} keeps ending: {}, exit code {}",
                last_exit["reason"].text(),
                last_exit["exitCode"]
            );
            return Some(Self::new("CrashLoopBackOff", message));
        }
        let waiting = &status["state"]["waiting"];
        match waiting["reason"].text() {
            "" | "ContainerCreating" | "PodInitializing" => None,
            "ErrImagePull" | "ImagePullBackOff" => {
                Some(Self::new("ImagePullBackOff", format!("{container} cannot pull {}", status["image"].text())))
            }
            reason => Some(Self::new(reason, format!("{container}: {}", waiting["message"].text()))),
        }
    }
}

/// A pod's condition of this type, or null.
fn condition<'a>(pod: &'a Value, name: &str) -> &'a Value {
    pod["status"]["conditions"].items().iter().find(|each| each["type"] == name).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_most_telling_state_of_a_pod_is_its_problem() {
        let waiting = |reason: &str| {
            let state = json!({"waiting": {"reason": reason, "message": "why"}});
            json!({"phase": "Pending", "containerStatuses": [{"name": "c", "image": "i", "state": state}]})
        };
        let crashed = json!({"name": "c", "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}});
        let unschedulable = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no node"}]});
        for (status, expected) in [
            (json!({"conditions": [{"type": "Ready", "status": "True"}]}), None),
            (json!({"phase": "Running"}), Some("PodNotReady: pod p runs but is not ready")),
            (unschedulable, Some("Unschedulable: pod p: no node")),
            (waiting("ContainerCreating"), Some("PodPending: pod p is Pending")),
            (waiting("ErrImagePull"), Some("ImagePullBackOff: container c of pod p cannot pull i")),
            (waiting("InvalidImageName"), Some("InvalidImageName: container c of pod p: why")),
            (
                json!({"initContainerStatuses": [crashed]}),
                Some("CrashLoopBackOff: container c of pod p keeps ending: OOMKilled, exit code 137"),
            ),
        ] {
            let problem = PodProblem::of(&json!({"metadata": {"name": "p"}, "status": status}));
            assert_eq!(problem.map(|found| format!("{}: {}", found.reason, found.message)).as_deref(), expected);
        }
        assert_eq!(PodProblem::of(&json!({"metadata": {"deletionTimestamp": "t"}})), None);
    }
}
