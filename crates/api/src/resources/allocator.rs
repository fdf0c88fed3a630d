use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AnyMapping, Common, Json};

/// A target allocator, which shares Prometheus scrape targets among collectors.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AllocatorSpec {
    #[serde(flatten)]
    pub common: Common,
    #[serde(flatten)]
    pub allocation: Allocation,
    /// Prometheus's global section. The default is that of the attached collector.
    pub global: Json<AnyMapping>,
    /// Jobs besides those of the attached collector.
    pub scrape_configs: Vec<Json<AnyMapping>>,
    pub liveness_probe: Json<core::Probe>,
    pub readiness_probe: Json<core::Probe>,
}

/// A target allocator for this collector.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EmbeddedAllocator {
    pub enabled: Option<bool>,
    /// How often the collector asks for its targets.
    #[schemars(extend("format" = "duration", "x-default" = "30s"))]
    pub collector_target_reload_interval: Option<String>,
    #[serde(flatten)]
    pub allocation: Allocation,
    pub replicas: Option<i32>,
    #[serde(flatten)]
    pub common: AllocatorPod,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AllocatorPod {
    pub image: Option<String>,
    pub env: Option<Vec<core::EnvVar>>,
    pub resources: Option<core::ResourceRequirements>,
    pub service_account: Option<String>,
    pub security_context: Option<core::SecurityContext>,
    pub pod_security_context: Option<core::PodSecurityContext>,
    pub pod_disruption_budget: Option<super::DisruptionBudget>,
    pub node_selector: Option<super::Strings>,
    pub affinity: Option<core::Affinity>,
    pub tolerations: Option<Vec<core::Toleration>>,
    pub topology_spread_constraints: Option<Vec<core::TopologySpreadConstraint>>,
    pub observability: Option<super::Observability>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Allocation {
    #[schemars(extend("enum" = ["least-weighted", "consistent-hashing", "per-node"], "x-default" = "consistent-hashing"))]
    pub allocation_strategy: String,
    #[schemars(extend("enum" = ["", "relabel-config"], "x-default" = "relabel-config"))]
    pub filter_strategy: String,
    #[serde(rename = "prometheusCR")]
    pub prometheus_cr: PrometheusCr,
    pub mtls: Option<Mtls>,
    /// Serve scrape credentials without TLS.
    pub allow_insecure_auth_secrets: bool,
    /// How long a collector that is not ready keeps its targets.
    #[schemars(extend("format" = "duration", "x-default" = "30s"))]
    pub collector_not_ready_grace_period: Option<String>,
}

/// Discovery through the Prometheus Operator's resources. An absent selector selects nothing, an empty one everything.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrometheusCr {
    pub enabled: bool,
    pub allow_namespaces: Option<Vec<String>>,
    pub deny_namespaces: Option<Vec<String>>,
    pub secret_namespaces: Option<Vec<String>>,
    #[schemars(extend("format" = "duration", "x-default" = "30s"))]
    pub scrape_interval: Option<String>,
    #[schemars(extend("format" = "duration", "x-default" = "30s"))]
    pub evaluation_interval: Option<String>,
    pub scrape_protocols: Option<Vec<String>>,
    pub scrape_classes: Option<Vec<Json<AnyMapping>>>,
    #[serde(rename = "denyFSAccessThroughSMs")]
    pub deny_file_access: bool,
    pub service_monitor_selector: Json<LabelSelector>,
    #[schemars(extend("x-default" = {}))]
    pub service_monitor_namespace_selector: Json<LabelSelector>,
    pub pod_monitor_selector: Json<LabelSelector>,
    #[schemars(extend("x-default" = {}))]
    pub pod_monitor_namespace_selector: Json<LabelSelector>,
    pub probe_selector: Json<LabelSelector>,
    #[schemars(extend("x-default" = {}))]
    pub probe_namespace_selector: Json<LabelSelector>,
    pub scrape_config_selector: Json<LabelSelector>,
    #[schemars(extend("x-default" = {}))]
    pub scrape_config_namespace_selector: Json<LabelSelector>,
}

/// Mutual TLS between the allocator and its collectors.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mtls {
    pub enabled: bool,
    /// Have cert-manager issue the certificates. With false, tls must name them.
    #[schemars(extend("x-default" = true))]
    pub use_cert_manager: Option<bool>,
    pub tls: Option<OwnCertificates>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnCertificates {
    pub certificate_authority_certificate: Option<Authority>,
    pub server_certificate: Option<KeyPair>,
    pub client_certificate: Option<KeyPair>,
}

/// Exactly one of the two.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Authority {
    pub secret: Option<KeyReference>,
    pub config_map: Option<KeyReference>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyPair {
    pub certificate_secret: KeyReference,
    pub key_secret: KeyReference,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct KeyReference {
    #[schemars(length(min = 1))]
    pub name: String,
    /// The default is ca.crt, tls.crt or tls.key.
    #[serde(default)]
    pub key: String,
}
