//! The operator's settings, as far as they change a plan.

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
    /// The namespaces that binnacle acts on.
    pub scope: Scope,
    /// The release of the API server.
    pub kube_version: KubeVersion,
    /// The languages that may be injected.
    pub enabled: BTreeSet<Language>,
    /// Whether one pod may get the agents of several languages.
    pub multi_instrumentation: bool,
    /// The default image of each language's agent.
    pub agent_images: BTreeMap<Language, String>,
    /// The image that holds the preload library. If it is empty, the agents' variables are set in the pod's spec.
    pub preload_image: String,
    /// The architectures for which that image is built, as nodes' labels name them.
    pub preload_architectures: Vec<String>,
    /// Whether the leader withholds an injection with which pods fail, and replaces those pods.
    pub rollback: bool,
    /// Whether the nodes' agents run the inventory.
    pub inventory: bool,
    /// The default image of a collector.
    pub collector_image: String,
    /// The Instrumentation spec that `"true"` means when `enable-instrumentation-crds` is false.
    pub inline_instrumentation: Option<Value>,
    /// The names and values of the proxy variables, which are passed on to collectors in this order.
    pub proxy_env: Vec<(String, String)>,
    /// Whether a new collector gets a NetworkPolicy by default.
    pub operand_network_policy: bool,
    /// The default image of a target allocator.
    pub allocator_image: String,
    /// The default image of an OpAMP bridge.
    pub bridge_image: String,
    /// Regular expressions for the labels of a resource that its objects do not get.
    pub labels_filter: Vec<String>,
    /// Regular expressions for the annotations of a resource that its objects do not get.
    pub annotations_filter: Vec<String>,
    /// Whether collectors get ClusterRoles for what their configs need.
    pub create_rbac: bool,
    /// A secret that only the operator's replicas know, so that nobody else can mark a collector's rights as checked.
    #[serde(skip)]
    pub grant_key: String,
    /// Whether allocators use consistent hashing for targets that their own strategy cannot place.
    pub allocator_fallback: bool,
    /// Components that collectors may not use, as in `receiver.name`.
    pub banned_components: Vec<String>,
    /// The Instrumentation, as `namespace/name`, that `"true"` means in a namespace that has none.
    pub default_instrumentation: Option<String>,
    /// The namespaces and workloads to annotate, by name.
    pub auto_annotation: Option<Selection>,
    /// The rules for annotating workloads that a Service selects. A non-empty `auto_annotation` overrides them.
    pub auto_monitor: Option<Monitor>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scope: Scope::default(),
            kube_version: KubeVersion { major: 1, minor: 34 },
            enabled: Language::ALL.into_iter().filter(|language| is_enabled_by_default(*language)).collect(),
            multi_instrumentation: true,
            agent_images: Language::ALL
                .into_iter()
                .filter_map(|language| Some((language, default_agent_image(language)?)))
                .collect(),
            preload_image: String::new(),
            preload_architectures: vec![own_architecture().into()],
            rollback: true,
            inventory: false,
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

/// The architecture for which this program is built, as Kubernetes names it.
fn own_architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

fn is_enabled_by_default(language: Language) -> bool {
    match language {
        Language::Java
        | Language::Nodejs
        | Language::Python
        | Language::Dotnet
        | Language::ApacheHttpd
        | Language::Sdk => true,
        Language::Go | Language::Nginx => false,
    }
}

/// The image of a language's agent, unless a setting names another. SDK-only injection has no agent.
fn default_agent_image(language: Language) -> Option<String> {
    let path = match language {
        Language::Java => "opentelemetry-operator/autoinstrumentation-java:2.30.0",
        Language::Nodejs => "opentelemetry-operator/autoinstrumentation-nodejs:0.78.0",
        Language::Python => "opentelemetry-operator/autoinstrumentation-python:0.64b0",
        Language::Dotnet => "opentelemetry-operator/autoinstrumentation-dotnet:1.16.0",
        Language::Go => "opentelemetry-go-instrumentation/autoinstrumentation-go:v0.24.0",
        Language::ApacheHttpd | Language::Nginx => "opentelemetry-operator/autoinstrumentation-apache-httpd:1.0.4",
        Language::Sdk => return None,
    };
    Some(format!("{REGISTRY}/{path}"))
}

impl Settings {
    /// The image that a resource of this kind runs if it names none.
    pub fn default_image(&self, kind: Kind) -> &str {
        match kind {
            Kind::Allocator => &self.allocator_image,
            Kind::Bridge => &self.bridge_image,
            Kind::Collector | Kind::Instrumentation => &self.collector_image,
        }
    }
}

/// A release of Kubernetes, without its patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KubeVersion {
    /// The 1 of 1.34.
    pub major: u32,
    /// The 34 of 1.34.
    pub minor: u32,
}

impl KubeVersion {
    /// Whether an init container can keep running beside the others, with `restartPolicy: Always`.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_in_each_vendors_form() {
        for (text, expected) in [
            ("1.29", Some("1.29")),
            ("v1.30.3-eks-1", Some("1.30")),
            ("v1.28+k3s", Some("1.28")),
            ("1", None),
            ("1.x", None),
        ] {
            let version = text.parse::<KubeVersion>().ok();
            assert_eq!(version.map(|version| version.to_string()).as_deref(), expected, "{text}");
        }
    }
}
