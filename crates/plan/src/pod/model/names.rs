//! The names of containers and variables that injection adds. Most are the OpenTelemetry Operator's.

/// The sidecar's container.
pub const SIDECAR: &str = crate::collector::container::NAME;
/// The Go agent's container. Followed by `-` and a language, it names the container and volume of a copied agent.
pub const AGENT: &str = "opentelemetry-auto-instrumentation";
/// The container that saves a web server's config. That of a pod's second server has `-` and the server's name after it.
pub const CONFIG_COPIER: &str = "otel-agent-source-container-clone";
/// The container that adds the module to the config of Apache httpd.
pub const APACHE_ATTACHER: &str = "otel-agent-attach-apache";
/// The container that adds the module to the config of nginx.
pub const NGINX_ATTACHER: &str = "otel-agent-attach-nginx";

/// The variable that holds the sidecar's config.
pub const SIDECAR_CONFIG: &str = "OTEL_CONFIG";
/// The variable that holds resource attributes.
pub const ATTRIBUTES: &str = "OTEL_RESOURCE_ATTRIBUTES";
/// The variable that holds the resource attributes which the preload library adds to the application's own.
pub const DEFAULT_ATTRIBUTES: &str = "BINNACLE_DEFAULT_OTEL_RESOURCE_ATTRIBUTES";

/// A variable that the kubelet fills with a field of the pod.
#[derive(Clone, Copy)]
pub struct PodField {
    /// The variable's name.
    pub variable: &'static str,
    /// The field's path in the downward API.
    pub path: &'static str,
}

impl PodField {
    /// The text that the kubelet replaces with the field, in the value of a later variable.
    pub fn reference(self) -> String {
        format!("$({})", self.variable)
    }
}

/// The pod's name.
pub const POD_NAME: PodField = PodField { variable: "OTEL_RESOURCE_ATTRIBUTES_POD_NAME", path: "metadata.name" };
/// The pod's UID.
pub const POD_UID: PodField = PodField { variable: "OTEL_RESOURCE_ATTRIBUTES_POD_UID", path: "metadata.uid" };
/// The name of the pod's node.
pub const NODE_NAME: PodField = PodField { variable: "OTEL_RESOURCE_ATTRIBUTES_NODE_NAME", path: "spec.nodeName" };
/// The addresses of the pod and of its node, to which an exporter's endpoint may refer.
pub const ADDRESSES: [PodField; 2] = [
    PodField { variable: "OTEL_POD_IP", path: "status.podIP" },
    PodField { variable: "OTEL_NODE_IP", path: "status.hostIP" },
];
