//! What the inventory keeps of a pod.

use binnacle_api::json::Lenient;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

/// The containers of meshes that take over a pod's outgoing connections.
const MESH_PROXIES: [&str; 6] =
    ["istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane", "envoy-sidecar", "nginx-mesh-sidecar"];

/// The annotation of a pod whose connections Istio takes over with no sidecar.
const ISTIO_AMBIENT: &str = "ambient.istio.io/redirection";

/// A pod on this node.
#[derive(Debug, PartialEq, Eq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// Whether a mesh takes over its connections, with a sidecar or from the node.
    pub has_mesh_proxy: bool,
    pub has_host_network: bool,
    /// Whether it has succeeded or failed, so that none of its containers will run again.
    pub is_finished: bool,
    /// Its containers and native sidecars. Other init containers, and ephemeral ones, are left out.
    pub containers: Vec<Container>,
}

/// A container in a pod's spec.
#[derive(Debug, PartialEq, Eq)]
pub struct Container {
    pub name: String,
    pub image: String,
    /// Set while it runs.
    pub run: Option<Run>,
}

/// One run of a container. A restart makes another.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// The container runtime's ID for it.
    pub id: String,
    pub started: Option<Timestamp>,
    pub is_restart: bool,
}

impl Pod {
    /// Picks the fields out of a whole pod.
    pub fn new(pod: &Value) -> Self {
        let metadata = &pod["metadata"];
        let spec = &pod["spec"];
        let status = &pod["status"];
        let sidecars = spec["initContainers"].items().iter().filter(|container| container["restartPolicy"] == "Always");
        let lasting = spec["containers"].items().iter().chain(sidecars);
        let containers: Vec<Container> = lasting.map(|container| Container::new(container, status)).collect();
        let has_sidecar = containers.iter().any(|container| MESH_PROXIES.contains(&container.name.as_str()));
        Self {
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
            uid: metadata["uid"].text().into(),
            has_mesh_proxy: has_sidecar || metadata["annotations"][ISTIO_AMBIENT] == "enabled",
            has_host_network: spec["hostNetwork"] == true,
            is_finished: matches!(status["phase"].text(), "Succeeded" | "Failed"),
            containers,
        }
    }
}

impl Container {
    fn new(spec: &Value, pod_status: &Value) -> Self {
        let mut statuses =
            pod_status["containerStatuses"].items().iter().chain(pod_status["initContainerStatuses"].items());
        Self {
            name: spec["name"].text().into(),
            image: spec["image"].text().into(),
            run: statuses.find(|status| status["name"] == spec["name"]).and_then(Run::new),
        }
    }
}

impl Run {
    fn new(status: &Value) -> Option<Self> {
        let running = status["state"].get("running")?;
        let (_runtime, id) = status["containerID"].text().split_once("://")?;
        Some(Self {
            id: id.into(),
            started: running["startedAt"].text().parse().ok(),
            is_restart: status["restartCount"].as_u64().is_some_and(|count| count > 0),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sidecars_count_and_only_a_running_container_has_a_run() {
        let status = |name: &str, state: &str| json!({"name": name, "containerID": format!("containerd://{name}-id"), "state": {state: {}}});
        let pod = Pod::new(&json!({
            "spec": {
                "initContainers": [{"name": "migrate"}, {"name": "istio-proxy", "restartPolicy": "Always"}],
                "containers": [{"name": "app"}, {"name": "crashed"}, {"name": "pulling"}],
            },
            "status": {
                "initContainerStatuses": [status("migrate", "running"), status("istio-proxy", "running")],
                "containerStatuses": [status("crashed", "waiting"), status("app", "running")],
            },
        }));
        let runs = pod.containers.iter().map(|each| (each.name.as_str(), each.run.as_ref().map(|run| run.id.as_str())));
        assert_eq!(
            Vec::from_iter(runs),
            [("app", Some("app-id")), ("crashed", None), ("pulling", None), ("istio-proxy", Some("istio-proxy-id"))]
        );
        assert!(pod.has_mesh_proxy && !pod.is_finished);
    }
}
