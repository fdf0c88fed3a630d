//! Annotation and label keys. Those that each language has are methods of [`Language`].

mod misspelling;

pub use self::misspelling::intended_key;
use crate::{Injection, Language};

/// On a pod or namespace: asks for a sidecar collector, and may name it.
pub const INJECT_SIDECAR: &str = "sidecar.opentelemetry.io/inject";
/// On a pod or namespace: the containers to instrument, for any language.
pub const CONTAINER_NAMES: &str = "instrumentation.opentelemetry.io/container-names";
/// On a pod or namespace: the C library that the Python agent must be built for.
pub const PYTHON_PLATFORM: &str = "instrumentation.opentelemetry.io/otel-python-platform";
/// On a pod or namespace: the runtime identifier that the .NET agent must be built for.
pub const DOTNET_RUNTIME: &str = "instrumentation.opentelemetry.io/otel-dotnet-auto-runtime";
/// On a pod: the path of the Go program to trace.
pub const GO_TARGET: &str = "instrumentation.opentelemetry.io/otel-go-auto-target-exe";
/// Followed by a resource attribute's name: the value of that attribute.
pub const RESOURCE_PREFIX: &str = "resource.opentelemetry.io/";
/// Followed by a language: its `inject-` annotation was added by auto-annotation.
pub const MARKER_PREFIX: &str = "cloudwatch.aws.amazon.com/auto-annotate-";
/// On a pod: the container that kubectl picks when none is named.
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
/// On any object: what `kubectl apply` last wrote.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// On a pod: what was injected or refused.
pub const STATUS: &str = "binnacle.dev/status";
/// On a pod: the local volumes that do not keep the cluster autoscaler from evicting it.
pub const SAFE_TO_EVICT_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
/// On a pod: the variables that its `envFrom` Secrets hold.
pub const SECRET_ENV: &str = "binnacle.dev/env-from-secret";
/// On a pod or namespace: the exporter's TLS Secret that is known to exist there.
pub const TLS_SECRET: &str = "binnacle.dev/tls-secret";
/// On a pod or namespace: `true` injects an agent although the container has another.
pub const ALLOW_OTHER_AGENT: &str = "binnacle.dev/allow-other-agent";
/// On a pod or namespace: `true` injects a named language although the inventory has found another.
pub const ALLOW_LANGUAGE_MISMATCH: &str = "binnacle.dev/allow-language-mismatch";
/// On a pod or namespace: `false` sets the agent's variables in the pod's spec, with no preload library.
pub const PRELOAD: &str = "binnacle.dev/preload";
/// On an Instrumentation or collector: the other namespaces that may refer to it.
pub const ALLOWED_NAMESPACES: &str = "binnacle.dev/allowed-namespaces";
/// On a sidecar collector: `true` lets the kubelet expand `$(VAR)` and `$$` in the config.
pub const KUBELET_EXPANSION: &str = "binnacle.dev/kubelet-expansion";

/// On a collector's workload: a digest of how it reaches its allocator.
pub const ALLOCATOR_LINK: &str = "binnacle.dev/allocator";
/// On the workload of a collector, allocator or bridge: the corrections that wait for its pod template to change.
pub const DEFERRED: &str = "binnacle.dev/deferred";
/// On a collector: a digest of the rights that its last writer was found to hold.
pub const RIGHTS_CHECKED: &str = "binnacle.dev/rights-checked";

/// On a collector's pods: whether, where and at which path to scrape them.
pub const PROMETHEUS: [&str; 3] = ["prometheus.io/scrape", "prometheus.io/port", "prometheus.io/path"];
/// Marks the [`PROMETHEUS`] annotations as the operator's own.
pub const PROMETHEUS_ADDED: &str = "operator.opentelemetry.io/prometheus-annotations-added";

/// Label on a pod: the collector that its sidecar came from.
pub const SIDECAR_INJECTED: &str = "sidecar.opentelemetry.io/injected";
/// On a workload: what a restart was meant to bring about, until it is seen to have.
pub const REPAIRING: &str = "binnacle.dev/repairing";
/// On a pod template: kubectl's own way to restart it.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// On a pod template: restarted because its namespace's annotations changed.
pub const SWEPT_AT: &str = "cloudwatch.aws.amazon.com/restartedAt";

/// The OpenTelemetry Operator's finalizer on a collector. binnacle adds none, so no deletion ever waits for it.
pub const FINALIZER: &str = "opentelemetrycollector.opentelemetry.io/finalizer";

/// Label: the tool that manages an object.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// The value of [`MANAGED_BY`] on the objects of collectors, allocators and bridges.
pub const OPERAND_MANAGER: &str = "opentelemetry-operator";
/// Label on a node: its processor's architecture.
pub const NODE_ARCHITECTURE: &str = "kubernetes.io/arch";
/// Label on a node: its operating system.
pub const NODE_OS: &str = "kubernetes.io/os";
/// Label on a namespace: the Pod Security level that is enforced there.
pub const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";

impl Language {
    /// The annotation that asks for this language's agent.
    pub fn inject_key(self) -> &'static str {
        match self {
            Self::Java => "instrumentation.opentelemetry.io/inject-java",
            Self::Nodejs => "instrumentation.opentelemetry.io/inject-nodejs",
            Self::Python => "instrumentation.opentelemetry.io/inject-python",
            Self::Dotnet => "instrumentation.opentelemetry.io/inject-dotnet",
            Self::Go => "instrumentation.opentelemetry.io/inject-go",
            Self::ApacheHttpd => "instrumentation.opentelemetry.io/inject-apache-httpd",
            Self::Nginx => "instrumentation.opentelemetry.io/inject-nginx",
            Self::Sdk => "instrumentation.opentelemetry.io/inject-sdk",
        }
    }

    /// The annotation which says that auto-annotation added the [`Language::inject_key`].
    pub fn marker_key(self) -> String {
        format!("{MARKER_PREFIX}{}", self.name())
    }

    /// The annotation that lists the containers to instrument with this language.
    pub fn containers_key(self) -> &'static str {
        match self {
            Self::Java => "instrumentation.opentelemetry.io/java-container-names",
            Self::Nodejs => "instrumentation.opentelemetry.io/nodejs-container-names",
            Self::Python => "instrumentation.opentelemetry.io/python-container-names",
            Self::Dotnet => "instrumentation.opentelemetry.io/dotnet-container-names",
            Self::Go => "instrumentation.opentelemetry.io/go-container-names",
            Self::ApacheHttpd => "instrumentation.opentelemetry.io/apache-httpd-container-names",
            // Irregular upstream, and so in users' manifests.
            Self::Nginx => "instrumentation.opentelemetry.io/inject-nginx-container-names",
            Self::Sdk => "instrumentation.opentelemetry.io/sdk-container-names",
        }
    }

    /// The annotation in which the OpenTelemetry Operator noted, on an Instrumentation, the default image that it
    /// wrote.
    pub fn default_image_key(self) -> String {
        format!("instrumentation.opentelemetry.io/default-auto-instrumentation-{}-image", self.name())
    }
}

impl Injection {
    /// The annotation that asks for it. It is empty for [`Injection::Auto`], which has none.
    pub fn key(self) -> &'static str {
        match self {
            Self::Sidecar => INJECT_SIDECAR,
            Self::Auto => "",
            Self::Agent(language) => language.inject_key(),
        }
    }
}

/// The whole keys that injection reads from a pod.
fn pod_keys() -> impl Iterator<Item = &'static str> {
    [INJECT_SIDECAR, CONTAINER_NAMES, PYTHON_PLATFORM, DOTNET_RUNTIME, GO_TARGET]
        .into_iter()
        .chain([SECRET_ENV, TLS_SECRET, ALLOW_OTHER_AGENT, ALLOW_LANGUAGE_MISMATCH, PRELOAD, STATUS])
        .chain(Language::ALL.into_iter().flat_map(|language| [language.inject_key(), language.containers_key()]))
}

/// Whether injection reads this annotation from a pod.
pub fn is_pod_key(key: &str) -> bool {
    key.starts_with(RESOURCE_PREFIX) || key.starts_with(MARKER_PREFIX) || pod_keys().any(|known| known == key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_is_asked_for_by_its_name() {
        for language in Language::ALL {
            assert_eq!(language.inject_key(), format!("instrumentation.opentelemetry.io/inject-{}", language.name()));
            assert_eq!(serde_json::json!(language), language.name());
        }
    }
}
