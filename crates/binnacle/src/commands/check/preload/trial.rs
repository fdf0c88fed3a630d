//! The pod that tries the preload image, and what its status shows.

use std::time::Duration;

use binnacle_api::json::Lenient;
use binnacle_api::preload;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::commands::check::pod;

/// The labels of the pod. The first keeps it from being injected.
pub const SELECTOR: &str = "app.kubernetes.io/name=binnacle,app.kubernetes.io/component=check";
/// How long the pod gets to finish.
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// The container that asks the registry, even if the node has a copy, as one that runs the operator does.
const PULL: &str = "pull";
/// The container that does what an injected pod's does.
const INSTALL: &str = "install";

/// The pod that tries an image, on a node of one of its architectures if those are known.
pub fn pod(image: &str, architectures: &[String]) -> Value {
    let has_registry = !image.starts_with("localhost/");
    let mut containers = Vec::from_iter(has_registry.then(|| installer(PULL, image, "Always")));
    containers.push(installer(INSTALL, image, "IfNotPresent"));
    let volumes: Vec<Value> = containers.iter().map(|each| json!({"name": each["name"], "emptyDir": {}})).collect();

    let mut pod = pod::restricted(containers);
    pod["metadata"]["labels"] = SELECTOR.split(',').filter_map(|label| label.split_once('=')).collect();
    let spec = &mut pod["spec"];
    spec["volumes"] = volumes.into();
    spec["restartPolicy"] = "Never".into();
    spec["nodeSelector"] = json!({"kubernetes.io/os": "linux"});
    if !architectures.is_empty() {
        let rule = json!({"key": "kubernetes.io/arch", "operator": "In", "values": architectures});
        let required = json!({"nodeSelectorTerms": [{"matchExpressions": [rule]}]});
        spec["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
    }
    spec["automountServiceAccountToken"] = false.into();
    spec["terminationGracePeriodSeconds"] = 0.into();
    // The kubelet stops pulling by itself if this command is killed.
    spec["activeDeadlineSeconds"] = (2 * TIMEOUT).as_secs().into();
    pod
}

fn installer(name: &str, image: &str, pull_policy: &str) -> Value {
    let mut container = pod::container(name, image);
    container["imagePullPolicy"] = pull_policy.into();
    container["command"] = json!([preload::PROGRAM_IN_IMAGE, "install", preload::FOLDER]);
    container["volumeMounts"] = json!([{"name": name, "mountPath": preload::FOLDER}]);
    container["terminationMessagePolicy"] = "FallbackToLogsOnError".into();
    container
}

/// Whether such a pod is too old for any check to be waiting for it.
pub fn is_abandoned(pod: &Value, now: Timestamp) -> bool {
    let created = pod["metadata"]["creationTimestamp"].text().parse::<Timestamp>();
    created.is_ok_and(|created| now.duration_since(created).as_secs_f64() > 2.0 * TIMEOUT.as_secs_f64())
}

/// What the pod showed of the image. Each text is the cause, in Kubernetes's words.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// The registry gave it, and it ran.
    Pulled,
    /// It has no registry. The node has a copy, which ran.
    Loaded,
    /// The registry did not give it. The node has a copy, which ran.
    OnlyCached(String),
    /// The node cannot get it.
    NotPulled(String),
    /// It does not install the library on that node.
    Failed(String),
    /// The pod did not get far enough to tell.
    Untried(String),
}

impl Outcome {
    /// Reads a pod's status. `None` while the pod is under way.
    pub fn of(pod: &Value) -> Option<Self> {
        let status = &pod["status"];
        if let Some(condition) = status["conditions"].items().iter().find(|each| each["reason"] == "Unschedulable") {
            return Some(Self::Untried(condition["message"].text().into()));
        }
        // Only a pod that the kubelet rejects or evicts has a reason of its own.
        if status["phase"] == "Failed" && status["reason"].is_string() {
            return Some(Self::Untried(cause(status)));
        }
        let state_of = |name: &str| {
            let container = status["containerStatuses"].items().iter().find(|each| each["name"] == name);
            container.map(|container| &container["state"])
        };
        let installed = Self::of_container(state_of(INSTALL)?)?;
        if installed != Self::Pulled {
            return Some(installed);
        }
        let Some(pull) = state_of(PULL) else { return Some(Self::Loaded) };
        Some(match Self::of_container(pull)? {
            Self::NotPulled(cause) => Self::OnlyCached(cause),
            other => other,
        })
    }

    /// Reads one container's state, as if it were the only container.
    fn of_container(state: &Value) -> Option<Self> {
        if let Some(ended) = state.get("terminated") {
            return Some(if ended["exitCode"] == 0 { Self::Pulled } else { Self::Failed(cause(ended)) });
        }
        let waiting = &state["waiting"];
        match waiting["reason"].text() {
            "" | "ContainerCreating" | "PodInitializing" => None,
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                Some(Self::Failed(cause(waiting)))
            }
            _ => Some(Self::NotPulled(cause(waiting))),
        }
    }
}

/// The message of a state, or its reason if it has none.
fn cause(state: &Value) -> String {
    state["message"].as_str().unwrap_or(state["reason"].text()).trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_image_with_a_registry_is_asked_of_it() {
        let policies = |image| {
            let pod = pod(image, &[]);
            pod["spec"]["containers"].items().iter().map(|each| each["imagePullPolicy"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(policies("localhost/binnacle:1"), ["IfNotPresent"]);
        assert_eq!(policies("localhost:5000/binnacle:1"), ["Always", "IfNotPresent"]);
    }

    #[test]
    fn the_containers_states_give_the_outcome() {
        let ran = json!({"terminated": {"exitCode": 0}});
        let starting = json!({"waiting": {"reason": "ContainerCreating"}});
        let denied = json!({"waiting": {"reason": "ErrImagePull", "message": "401"}});
        let crashed = json!({"terminated": {"exitCode": 128, "reason": "StartError"}});
        for (pull, install, expected) in [
            (Some(&ran), &ran, Some(Outcome::Pulled)),
            (None, &ran, Some(Outcome::Loaded)),
            (Some(&denied), &ran, Some(Outcome::OnlyCached("401".into()))),
            (Some(&denied), &denied, Some(Outcome::NotPulled("401".into()))),
            (None, &crashed, Some(Outcome::Failed("StartError".into()))),
            (Some(&starting), &ran, None),
            (Some(&denied), &starting, None),
        ] {
            let mut statuses = vec![json!({"name": INSTALL, "state": install})];
            statuses.extend(pull.map(|state| json!({"name": PULL, "state": state})));
            assert_eq!(Outcome::of(&json!({"status": {"containerStatuses": statuses}})), expected, "{statuses:?}");
        }
    }

    #[test]
    fn a_pod_that_no_node_runs_says_nothing_of_the_image() {
        for (status, expected) in [
            (json!({"phase": "Pending"}), None),
            (json!({"conditions": [{"reason": "Unschedulable", "message": "full"}]}), Some("full")),
            (json!({"phase": "Failed", "reason": "OutOfcpu"}), Some("OutOfcpu")),
        ] {
            assert_eq!(Outcome::of(&json!({"status": status})), expected.map(|cause| Outcome::Untried(cause.into())));
        }
    }

    #[test]
    fn the_pod_of_a_running_check_is_not_abandoned() {
        let pod = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}});
        assert!(!is_abandoned(&pod, "2026-01-01T00:01:10Z".parse().unwrap()));
        assert!(is_abandoned(&pod, "2026-01-01T00:02:10Z".parse().unwrap()));
    }
}
