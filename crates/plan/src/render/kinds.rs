//! The kinds of object that are rendered. Watches and pruning come from this one table.

use serde_json::Value;

/// A kind of object that a resource can become.
#[derive(Debug, PartialEq, Eq)]
pub struct ChildKind {
    /// Its `apiVersion`.
    pub api_version: &'static str,
    /// Its `kind`.
    pub name: &'static str,
    /// Its name in the API's paths.
    pub plural: &'static str,
}

macro_rules! kinds {
    ($($constant:ident: $api_version:literal $name:literal $plural:literal,)*) => {
        $(
            #[doc = concat!("The kind `", $name, "`.")]
            pub const $constant: &ChildKind = &ChildKind { api_version: $api_version, name: $name, plural: $plural };
        )*
        /// Every kind that is rendered.
        pub const ALL: &[&ChildKind] = &[$($constant),*];
    };
}

kinds! {
    SERVICE_ACCOUNT: "v1" "ServiceAccount" "serviceaccounts",
    CONFIG_MAP: "v1" "ConfigMap" "configmaps",
    SERVICE: "v1" "Service" "services",
    DEPLOYMENT: "apps/v1" "Deployment" "deployments",
    STATEFUL_SET: "apps/v1" "StatefulSet" "statefulsets",
    DAEMON_SET: "apps/v1" "DaemonSet" "daemonsets",
    AUTOSCALER: "autoscaling/v2" "HorizontalPodAutoscaler" "horizontalpodautoscalers",
    DISRUPTION_BUDGET: "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets",
    INGRESS: "networking.k8s.io/v1" "Ingress" "ingresses",
    NETWORK_POLICY: "networking.k8s.io/v1" "NetworkPolicy" "networkpolicies",
    CLUSTER_ROLE: "rbac.authorization.k8s.io/v1" "ClusterRole" "clusterroles",
    CLUSTER_ROLE_BINDING: "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "clusterrolebindings",
    ALLOCATOR: "opentelemetry.io/v1alpha1" "TargetAllocator" "targetallocators",
    SERVICE_MONITOR: "monitoring.coreos.com/v1" "ServiceMonitor" "servicemonitors",
    POD_MONITOR: "monitoring.coreos.com/v1" "PodMonitor" "podmonitors",
    ROUTE: "route.openshift.io/v1" "Route" "routes",
    HTTP_ROUTE: "gateway.networking.k8s.io/v1" "HTTPRoute" "httproutes",
    ISSUER: "cert-manager.io/v1" "Issuer" "issuers",
    CERTIFICATE: "cert-manager.io/v1" "Certificate" "certificates",
}

/// A label selector that every child matches.
pub const MANAGED: &str = "app.kubernetes.io/managed-by=opentelemetry-operator";

impl ChildKind {
    /// The kind of an object, if it is one that is rendered.
    pub fn of(object: &Value) -> Option<&'static Self> {
        ALL.iter().copied().find(|kind| object["kind"] == kind.name)
    }

    /// Whether a cluster may lack it.
    pub fn is_optional(&self) -> bool {
        [ALLOCATOR, SERVICE_MONITOR, POD_MONITOR, ROUTE, HTTP_ROUTE, ISSUER, CERTIFICATE].contains(&self)
    }

    /// Whether its objects have no namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        [CLUSTER_ROLE, CLUSTER_ROLE_BINDING].contains(&self)
    }

    /// Whether it runs pods.
    pub fn is_workload(&self) -> bool {
        [DEPLOYMENT, STATEFUL_SET, DAEMON_SET].contains(&self)
    }

    /// Whether the workload must be left as it is when this cannot be applied, because new pods would not start.
    pub fn is_prerequisite(&self) -> bool {
        [SERVICE_ACCOUNT, CONFIG_MAP].contains(&self)
    }
}
