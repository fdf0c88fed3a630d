//! The spec of an Instrumentation.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::Deserialize;

use super::untyped::{Json, Strings};
use crate::Language;

/// How to instrument the pods that refer to this resource.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InstrumentationSpec {
    pub exporter: Exporter,
    /// Becomes OTEL_PROPAGATORS.
    #[schemars(extend("items" = {
        "type": "string", "enum": ["tracecontext", "baggage", "b3", "b3multi", "jaeger", "xray", "ottrace", "none"]
    }))]
    pub propagators: Vec<String>,
    pub sampler: Sampler,
    pub resource: ResourceSettings,
    pub defaults: Defaults,
    /// Variables for every language. The container's own win, then the language's.
    pub env: Vec<Json<core::EnvVar>>,
    /// Pull policy of the agent images.
    pub image_pull_policy: String,
    /// Security context of the added init containers. The default is that of the instrumented container.
    pub init_container_security_context: Json<core::SecurityContext>,
    pub java: Java,
    pub nodejs: PlainAgent,
    pub python: PlainAgent,
    pub dotnet: PlainAgent,
    pub go: Go,
    pub apache_httpd: ApacheHttpd,
    pub nginx: Nginx,
}

impl InstrumentationSpec {
    /// The settings and resources of a language's agent. SDK-only injection has none.
    pub fn agent(&self, language: Language) -> Option<(&Agent, &Json<core::ResourceRequirements>)> {
        let plain = match language {
            Language::Java => return Some((&self.java.agent, &self.java.resources)),
            Language::Nodejs => &self.nodejs,
            Language::Python => &self.python,
            Language::Dotnet => &self.dotnet,
            Language::Go => &self.go.plain,
            Language::ApacheHttpd => &self.apache_httpd.plain,
            Language::Nginx => &self.nginx.plain,
            Language::Sdk => return None,
        };
        Some((&plain.agent, &plain.resource_requirements))
    }
}

/// Where agents send telemetry.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Exporter {
    /// Becomes OTEL_EXPORTER_OTLP_ENDPOINT.
    pub endpoint: String,
    pub tls: Option<ExporterTls>,
}

/// Certificates, from objects in the namespace of the instrumented pod.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExporterTls {
    #[serde(rename = "secretName")]
    pub secret_name: String,
    #[serde(rename = "configMapName")]
    pub config_map_name: String,
    /// A key of the ConfigMap, or else of the Secret, or an absolute path.
    pub ca_file: String,
    /// A key of the Secret, or an absolute path.
    pub cert_file: String,
    /// A key of the Secret, or an absolute path.
    pub key_file: String,
}

/// Becomes OTEL_TRACES_SAMPLER and OTEL_TRACES_SAMPLER_ARG, if the container sets neither.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sampler {
    #[serde(rename = "type")]
    #[schemars(extend("enum" = [
        "always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off",
        "parentbased_traceidratio", "jaeger_remote", "parentbased_jaeger_remote", "xray"
    ]))]
    pub kind: String,
    pub argument: String,
}

/// The resource attributes that agents report.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct ResourceSettings {
    /// Attributes for every pod. Those of the pod itself win.
    pub resource_attributes: Strings,
    /// Also report the UIDs of the pod and its owners.
    #[serde(rename = "addK8sUIDAttributes")]
    pub add_uids: bool,
}

/// Where resource attributes come from when nothing sets them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Defaults {
    /// Take service.name and service.version from the pod's app.kubernetes.io labels.
    pub use_labels_for_resource_attributes: bool,
}

/// The settings that every language's agent has.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Agent {
    /// The image that holds the agent. The default is the operator's.
    pub image: String,
    /// Variables for this language. The container's own win.
    pub env: Vec<Json<core::EnvVar>>,
    /// Keep the agent on an ephemeral claim instead of an emptyDir.
    pub volume_claim_template: Json<core::PersistentVolumeClaimTemplate>,
    /// Size limit of the emptyDir. The default is 200Mi.
    pub volume_limit_size: Json<Quantity>,
}

/// An agent's settings and its resources, under the key that every language but Java uses.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct PlainAgent {
    #[serde(flatten)]
    pub agent: Agent,
    /// Resources of the added containers. The default follows the pod's QoS class.
    pub resource_requirements: Json<core::ResourceRequirements>,
}

/// The settings of the Java agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct Java {
    #[serde(flatten)]
    pub agent: Agent,
    /// Resources of the added containers. The default follows the pod's QoS class.
    pub resources: Json<core::ResourceRequirements>,
    pub extensions: Vec<JavaExtension>,
}

/// A folder of agent extensions in an image.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct JavaExtension {
    pub image: String,
    pub dir: String,
}

/// The settings of the Go agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Go {
    #[serde(flatten)]
    pub plain: PlainAgent,
    /// Security context of the agent. The default is privileged and root.
    pub security_context: Json<core::SecurityContext>,
}

/// The settings of the Apache httpd module.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct ApacheHttpd {
    #[serde(flatten)]
    pub plain: PlainAgent,
    /// Directives of the module, as name and value.
    pub attrs: Vec<Json<core::EnvVar>>,
    /// 2.4, the default, or 2.2.
    pub version: String,
    /// The folder of httpd.conf. The default is /usr/local/apache2/conf.
    #[schemars(length(max = 256), extend("pattern" = "^[A-Za-z0-9._/-]*$"))]
    pub config_path: String,
}

/// The settings of the nginx module.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Nginx {
    #[serde(flatten)]
    pub plain: PlainAgent,
    /// Directives of the module, as name and value.
    pub attrs: Vec<Json<core::EnvVar>>,
    /// The default is /etc/nginx/nginx.conf.
    #[schemars(length(max = 256), extend("pattern" = "^[A-Za-z0-9._/-]*$"))]
    pub config_file: String,
}

/// The status of an Instrumentation.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct InstrumentationStatus {
    /// Written by the OpenTelemetry Operator only.
    pub upgrade_blocked_versions: Option<Strings>,
}
