//! The spec of a TargetAllocator, and the part of it that a collector can embed.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Common, DisruptionBudget, Observability};
use super::untyped::{AnyMapping, Json, Strings};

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

/// The fields of [`Common`] that a collector's embedded allocator has.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct AllocatorPod {
    pub image: Option<String>,
    pub env: Option<Vec<core::EnvVar>>,
    pub resources: Option<core::ResourceRequirements>,
    pub service_account: Option<String>,
    pub security_context: Option<core::SecurityContext>,
    pub pod_security_context: Option<core::PodSecurityContext>,
    pub pod_disruption_budget: Option<DisruptionBudget>,
    pub node_selector: Option<Strings>,
    pub affinity: Option<core::Affinity>,
    pub tolerations: Option<Vec<core::Toleration>>,
    pub topology_spread_constraints: Option<Vec<core::TopologySpreadConstraint>>,
    pub observability: Option<Observability>,
}

/// How an allocator finds targets and shares them out.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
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

/// The certificates for mutual TLS, if the user brings them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct OwnCertificates {
    pub certificate_authority_certificate: Option<Authority>,
    pub server_certificate: Option<KeyPair>,
    pub client_certificate: Option<KeyPair>,
}

/// Where the certificate of the authority is: in a Secret or in a ConfigMap, but not both.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "Exactly one of the two.")]
pub struct Authority {
    pub secret: Option<KeyReference>,
    pub config_map: Option<KeyReference>,
}

/// Where a certificate and its private key are.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct KeyPair {
    pub certificate_secret: KeyReference,
    pub key_secret: KeyReference,
}

/// One key of a Secret or a ConfigMap.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct KeyReference {
    #[schemars(length(min = 1))]
    pub name: String,
    /// The default is ca.crt, tls.crt or tls.key.
    #[serde(default)]
    pub key: String,
}
