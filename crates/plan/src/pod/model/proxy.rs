//! The proxies that service meshes and the like add to a pod. They are never the application.

use super::names::SIDECAR;

const NAMES: &[&str] = &[
    "istio-proxy",
    "linkerd-proxy",
    "kuma-sidecar",
    "consul-dataplane",
    "envoy-sidecar",
    "nginx-mesh-sidecar",
    "cloud-sql-proxy",
    "daprd",
    "queue-proxy",
    "vault-agent",
    SIDECAR,
];

/// The default user IDs of the proxies of Istio, Linkerd, Kuma and Consul. A mesh may add its proxy after we do.
pub const USERS: [i64; 4] = [1337, 2102, 5678, 5995];

/// Whether a container of this name is a known proxy, or a collector's sidecar.
pub fn is_proxy(container: &str) -> bool {
    NAMES.contains(&container)
}
