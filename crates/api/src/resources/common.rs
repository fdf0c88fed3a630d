//! The fields that the resources which run pods have in common.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::Deserialize;

use super::untyped::{Json, Strings};

/// Settings that collectors, allocators and bridges share. Most mean what they mean in a pod or a Service.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Common {
    /// With unmanaged, the operator leaves this resource's objects as they are.
    #[schemars(extend("enum" = ["managed", "unmanaged"], "x-default" = "managed"))]
    pub management_state: String,
    /// The default is the operator's.
    pub image: String,
    pub image_pull_policy: String,
    /// Each becomes --key=value.
    pub args: Strings,
    pub env: Vec<Json<core::EnvVar>>,
    pub env_from: Vec<Json<core::EnvFromSource>>,
    /// Ports besides the inferred ones, which they replace when the number is the same.
    pub ports: Vec<Port>,
    #[schemars(extend("x-default" = 1))]
    pub replicas: Option<i32>,
    pub resources: Json<core::ResourceRequirements>,
    /// An existing account to use. Without one, an account is created.
    pub service_account: String,
    pub volumes: Vec<Json<core::Volume>>,
    pub volume_mounts: Vec<Json<core::VolumeMount>>,
    pub init_containers: Vec<Json<core::Container>>,
    pub additional_containers: Vec<Json<core::Container>>,
    pub lifecycle: Json<core::Lifecycle>,
    pub security_context: Json<core::SecurityContext>,
    pub pod_security_context: Json<core::PodSecurityContext>,
    pub pod_annotations: Strings,
    pub pod_disruption_budget: Option<DisruptionBudget>,
    pub node_selector: Strings,
    pub affinity: Json<core::Affinity>,
    pub tolerations: Vec<Json<core::Toleration>>,
    pub topology_spread_constraints: Vec<Json<core::TopologySpreadConstraint>>,
    pub priority_class_name: String,
    pub termination_grace_period_seconds: Option<i64>,
    pub host_network: bool,
    #[serde(rename = "hostPID")]
    pub host_pid: bool,
    pub host_users: Option<bool>,
    pub host_aliases: Vec<Json<core::HostAlias>>,
    pub share_process_namespace: bool,
    pub dns_policy: String,
    pub pod_dns_config: Json<core::PodDNSConfig>,
    pub ip_families: Vec<String>,
    #[schemars(extend("x-default" = "SingleStack"))]
    pub ip_family_policy: String,
    pub traffic_distribution: String,
    pub session_affinity: String,
    pub session_affinity_config: Json<core::SessionAffinityConfig>,
    pub network_policy: NetworkPolicy,
    pub observability: Observability,
}

/// A port of both the container and its Service.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["port"]))]
#[schemars(description = "")]
pub struct Port {
    pub name: String,
    pub port: i32,
    #[schemars(extend("x-default" = "TCP"))]
    pub protocol: String,
    pub app_protocol: Option<String>,
    pub target_port: Json<IntOrString>,
    pub node_port: i32,
    #[schemars(range(min = 0, max = 65535))]
    pub host_port: i32,
}

/// The settings of the pods' PodDisruptionBudget.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "The default is maxUnavailable 1.")]
pub struct DisruptionBudget {
    pub min_available: Json<IntOrString>,
    pub max_unavailable: Json<IntOrString>,
}

/// The settings of the pods' NetworkPolicy.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct NetworkPolicy {
    /// Create a NetworkPolicy that admits traffic to the container's ports.
    pub enabled: Option<bool>,
}

/// How the pods themselves are monitored.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct Observability {
    pub metrics: MetricsSettings,
}

/// How Prometheus finds the pods' own metrics.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct MetricsSettings {
    /// Create a ServiceMonitor, or for a sidecar a PodMonitor.
    pub enable_metrics: bool,
    /// Leave the prometheus.io annotations off the pods.
    pub disable_prometheus_annotations: bool,
    /// Labels for the monitor.
    pub extra_labels: Strings,
}

/// The status of a resource that runs pods.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub version: Option<String>,
    pub image: Option<String>,
    pub observed_generation: Option<i64>,
    pub scale: Option<ScaleStatus>,
    pub availability: Option<Availability>,
    /// What was asked for and has no effect.
    pub warnings: Option<Vec<String>>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Option<Vec<Condition>>,
}

/// Whether all the pods that are wanted are ready, and what is in the way.
#[derive(JsonSchema)]
pub struct Availability {
    pub available: bool,
    pub reason: String,
    pub message: String,
}

/// The part of the status that the `scale` subresource reads.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct ScaleStatus {
    pub selector: Option<String>,
    pub replicas: Option<i32>,
    /// Ready pods, a slash, and all pods.
    pub status_replicas: Option<String>,
}
