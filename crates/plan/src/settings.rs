use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use binnacle_api::crds::Kind;
use binnacle_api::{Language, Scope, keys};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::annotate::config::{Monitor, Selection};

const REGISTRY: &str = "ghcr.io/open-telemetry";
/// The release of the collector, the target allocator and the OpAMP bridge that is run by default.
pub const OPERAND_VERSION: &str = "0.158.0";

/// The operator's settings that change a plan. It publishes them as JSON, so that the CLI judges as it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub scope: Scope,
    pub kube_version: KubeVersion,
    pub enabled: BTreeSet<Language>,
    pub multi_instrumentation: bool,
    pub agent_images: BTreeMap<Language, String>,
    pub collector_image: String,
    /// With `enable-instrumentation-crds: false`, the spec that answers `"true"`.
    pub inline_instrumentation: Option<Value>,
    /// Passed on to collectors, in order.
    pub proxy_env: Vec<(String, String)>,
    pub operand_network_policy: bool,
    pub allocator_image: String,
    pub bridge_image: String,
    /// Regular expressions for a resource's labels and annotations that its objects do not get.
    pub labels_filter: Vec<String>,
    pub annotations_filter: Vec<String>,
    /// Whether collectors get ClusterRoles for what their configs need.
    pub create_rbac: bool,
    /// Known to the operator's replicas alone, so that nobody else can mark a collector's rights as checked.
    #[serde(skip)]
    pub grant_key: String,
    pub allocator_fallback: bool,
    /// Components that collectors may not use, as in `receiver.name`.
    pub banned_components: Vec<String>,
    /// As `namespace/name`: what `"true"` means in a namespace that has no Instrumentation.
    pub default_instrumentation: Option<String>,
    pub auto_annotation: Option<Selection>,
    pub auto_monitor: Option<Monitor>,
}

impl Default for Settings {
    fn default() -> Self {
        let image = |path: &str| format!("{REGISTRY}/opentelemetry-operator/autoinstrumentation-{path}");
        Self {
            scope: Scope::default(),
            kube_version: KubeVersion { major: 1, minor: 34 },
            enabled: Language::ALL.into_iter().filter(|each| !matches!(each, Language::Go | Language::Nginx)).collect(),
            multi_instrumentation: true,
            agent_images: BTreeMap::from([
                (Language::Java, image("java:2.30.0")),
                (Language::Nodejs, image("nodejs:0.78.0")),
                (Language::Python, image("python:0.64b0")),
                (Language::Dotnet, image("dotnet:1.16.0")),
                (Language::Go, format!("{REGISTRY}/opentelemetry-go-instrumentation/autoinstrumentation-go:v0.24.0")),
                (Language::ApacheHttpd, image("apache-httpd:1.0.4")),
                (Language::Nginx, image("apache-httpd:1.0.4")),
            ]),
            collector_image: format!(
                "{REGISTRY}/opentelemetry-collector-releases/opentelemetry-collector:{OPERAND_VERSION}"
            ),
            inline_instrumentation: None,
            proxy_env: Vec::new(),
            operand_network_policy: true,
            allocator_image: format!("{REGISTRY}/opentelemetry-operator/target-allocator:{OPERAND_VERSION}"),
            bridge_image: format!("{REGISTRY}/opentelemetry-operator/operator-opamp-bridge:{OPERAND_VERSION}"),
            labels_filter: Vec::new(),
            annotations_filter: vec![keys::LAST_APPLIED.into()],
            create_rbac: true,
            grant_key: String::new(),
            allocator_fallback: false,
            banned_components: Vec::new(),
            default_instrumentation: None,
            auto_annotation: None,
            auto_monitor: None,
        }
    }
}

impl Settings {
    pub fn default_image(&self, kind: Kind) -> &str {
        match kind {
            Kind::Allocator => &self.allocator_image,
            Kind::Bridge => &self.bridge_image,
            Kind::Collector | Kind::Instrumentation => &self.collector_image,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KubeVersion {
    pub major: u32,
    pub minor: u32,
}

impl KubeVersion {
    pub fn has_native_sidecars(self) -> bool {
        self >= Self { major: 1, minor: 29 }
    }
}

/// Takes `1.29`, `v1.29.3` and vendors' forms such as `v1.29.3-eks-1`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim_start_matches('v').split(['.', '-', '+']).map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self { major, minor }),
            _ => Err(format!("{text:?} is not a Kubernetes version such as 1.34")),
        }
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
