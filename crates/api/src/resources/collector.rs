//! The spec of an OpenTelemetryCollector, in v1beta1.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::autoscaling::v2 as autoscaling;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::networking::v1::IngressTLS;
use schemars::JsonSchema;
use serde::Deserialize;

use super::allocator::EmbeddedAllocator;
use super::common::Common;
use super::untyped::{AnyMapping, Json, Strings};

/// An OpenTelemetry Collector, run as a workload or injected as a sidecar.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["config"]))]
pub struct CollectorSpec {
    #[serde(flatten)]
    pub common: Common,
    /// The default is deployment. It cannot be changed.
    pub mode: Mode,
    pub config: Json<Config>,
    /// How many earlier ConfigMaps to keep.
    #[schemars(range(min = 1), extend("x-default" = 3))]
    pub config_versions: Option<i64>,
    /// ConfigMaps to mount under /var/conf.
    pub configmaps: Vec<ConfigMapMount>,
    #[schemars(length(min = 1))]
    pub command: Vec<String>,
    #[schemars(extend("enum" = ["automatic", "none"]))]
    pub upgrade_strategy: String,
    /// Scales this resource with a HorizontalPodAutoscaler.
    pub autoscaler: Option<Autoscaler>,
    pub ingress: Ingress,
    pub http_route: Option<HttpRoute>,
    pub liveness_probe: Json<ProbeTimings>,
    pub readiness_probe: Json<ProbeTimings>,
    pub startup_probe: Json<ProbeTimings>,
    pub daemon_set_update_strategy: Json<apps::DaemonSetUpdateStrategy>,
    pub deployment_update_strategy: Json<apps::DeploymentStrategy>,
    /// The Service that governs the StatefulSet. The default is the headless one.
    pub service_name: String,
    #[schemars(extend("enum" = ["OrderedReady", "Parallel"]))]
    pub pod_management_policy: String,
    pub volume_claim_templates: Vec<Json<core::PersistentVolumeClaim>>,
    pub persistent_volume_claim_retention_policy: Json<apps::StatefulSetPersistentVolumeClaimRetentionPolicy>,
    pub target_allocator: Json<EmbeddedAllocator>,
}

/// How a collector is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Mode {
    DaemonSet,
    #[default]
    Deployment,
    Sidecar,
    StatefulSet,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The collector's own configuration.
#[derive(JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Config {
    pub receivers: AnyMapping,
    pub exporters: AnyMapping,
    pub processors: Option<AnyMapping>,
    pub connectors: Option<AnyMapping>,
    pub extensions: Option<AnyMapping>,
    pub service: ConfigService,
}

/// The `service` section of a collector's config.
#[derive(JsonSchema)]
#[schemars(description = "")]
pub struct ConfigService {
    pub extensions: Option<Vec<String>>,
    pub telemetry: Option<AnyMapping>,
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub pipelines: BTreeMap<String, Pipeline>,
}

/// One pipeline of a collector's config.
#[derive(JsonSchema)]
#[schemars(description = "")]
pub struct Pipeline {
    pub receivers: Vec<String>,
    pub processors: Option<Vec<String>>,
    pub exporters: Vec<String>,
}

/// A ConfigMap to mount in a collector's container.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct ConfigMapMount {
    pub name: String,
    pub mountpath: String,
}

/// The settings of a collector's HorizontalPodAutoscaler.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Autoscaler {
    #[schemars(range(min = 1))]
    pub min_replicas: Option<i32>,
    #[schemars(range(min = 1))]
    pub max_replicas: Option<i32>,
    /// In percent. The default is 90 if there is no memory target either.
    #[serde(rename = "targetCPUUtilization")]
    #[schemars(range(min = 1))]
    pub target_cpu_utilization: Option<i32>,
    #[schemars(range(min = 1))]
    pub target_memory_utilization: Option<i32>,
    pub metrics: Vec<Json<CustomMetric>>,
    pub behavior: Json<autoscaling::HorizontalPodAutoscalerBehavior>,
}

/// A metric to scale on, besides CPU and memory.
#[derive(JsonSchema)]
#[schemars(description = "")]
pub struct CustomMetric {
    /// Only Pods is supported.
    #[serde(rename = "type")]
    pub kind: String,
    pub pods: Option<autoscaling::PodsMetricSource>,
}

/// Exposes the receivers through an Ingress or OpenShift Routes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ingress {
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["ingress", "route"]))]
    pub kind: String,
    #[schemars(extend("enum" = ["path", "subdomain"]))]
    pub rule_type: String,
    pub hostname: String,
    pub annotations: Strings,
    pub tls: Vec<Json<IngressTLS>>,
    pub ingress_class_name: Option<String>,
    pub route: Route,
}

/// The settings of OpenShift Routes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct Route {
    #[schemars(extend("enum" = ["insecure", "edge", "passthrough", "reencrypt"]))]
    pub termination: String,
}

/// Exposes the HTTP receivers through the Gateway API.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["enabled", "gateway"]))]
pub struct HttpRoute {
    pub enabled: bool,
    /// The Gateway to attach to.
    pub gateway: String,
    /// The default is the collector's.
    pub gateway_namespace: String,
    pub hostnames: Vec<String>,
}

/// Timings of a probe. The probe itself comes from the health_check extension.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProbeTimings {
    #[schemars(range(min = 0))]
    pub initial_delay_seconds: Option<i32>,
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<i32>,
    #[schemars(range(min = 1))]
    pub period_seconds: Option<i32>,
    #[schemars(range(min = 1))]
    pub success_threshold: Option<i32>,
    #[schemars(range(min = 1))]
    pub failure_threshold: Option<i32>,
    #[schemars(range(min = 1))]
    pub termination_grace_period_seconds: Option<i64>,
}
