//! Annotation and label keys. Those of each language are on [`Language`].

use crate::Language;

pub const INJECT_SIDECAR: &str = "sidecar.opentelemetry.io/inject";
pub const CONTAINER_NAMES: &str = "instrumentation.opentelemetry.io/container-names";
pub const PYTHON_PLATFORM: &str = "instrumentation.opentelemetry.io/otel-python-platform";
pub const DOTNET_RUNTIME: &str = "instrumentation.opentelemetry.io/otel-dotnet-auto-runtime";
pub const GO_TARGET: &str = "instrumentation.opentelemetry.io/otel-go-auto-target-exe";
pub const RESOURCE_PREFIX: &str = "resource.opentelemetry.io/";
/// Followed by a language: its `inject-` annotation was added by auto-annotation.
pub const MARKER_PREFIX: &str = "cloudwatch.aws.amazon.com/auto-annotate-";
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// On a pod: what was injected or refused.
pub const STATUS: &str = "binnacle.dev/status";
/// On a pod: the local volumes that do not keep the cluster autoscaler from evicting it.
pub const SAFE_TO_EVICT_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
/// On a pod: the variables that its `envFrom` Secrets hold.
pub const SECRET_ENV: &str = "binnacle.dev/env-from-secret";
/// On a pod or namespace: the exporter's TLS Secret that is known to exist there.
pub const TLS_SECRET: &str = "binnacle.dev/tls-secret";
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
/// Marks those as the operator's own.
pub const PROMETHEUS_ADDED: &str = "operator.opentelemetry.io/prometheus-annotations-added";

/// Label on a pod: the collector that its sidecar came from.
pub const SIDECAR_INJECTED: &str = "sidecar.opentelemetry.io/injected";
/// On a workload: what a restart was meant to bring about, until it is seen to have.
pub const REPAIRING: &str = "binnacle.dev/repairing";
/// On a pod template: kubectl's own way to restart it.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// On a pod template: restarted because its namespace's annotations changed.
pub const SWEPT_AT: &str = "cloudwatch.aws.amazon.com/restartedAt";

/// The OpenTelemetry Operator's, on a collector. binnacle adds none, so that nothing needs it in order to be deleted.
pub const FINALIZER: &str = "opentelemetrycollector.opentelemetry.io/finalizer";

/// A label, and its value on the objects of collectors, allocators and bridges.
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const OPERAND_MANAGER: &str = "opentelemetry-operator";
/// Label on a namespace.
pub const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";

fn pod_keys() -> impl Iterator<Item = &'static str> {
    [INJECT_SIDECAR, CONTAINER_NAMES, PYTHON_PLATFORM, DOTNET_RUNTIME, GO_TARGET, SECRET_ENV, TLS_SECRET, STATUS]
        .into_iter()
        .chain(Language::ALL.into_iter().flat_map(|language| [language.inject_key(), language.containers_key()]))
}

/// Whether injection reads this annotation from a pod.
pub fn is_pod_key(key: &str) -> bool {
    key.starts_with(RESOURCE_PREFIX) || key.starts_with(MARKER_PREFIX) || pod_keys().any(|known| known == key)
}

/// For an annotation of a pod or namespace that looks like a slip for one of ours, the key that was probably meant.
pub fn intended_key(key: &str) -> Option<String> {
    // Pods carry many annotations of other projects; this spares them the edit distances.
    let related = ["telem", "Telem", "instrumentation.", "binnacle.", "otel."].iter().any(|part| key.contains(part));
    if !related || key.len() > 120 || is_pod_key(key) {
        return None;
    }
    let lower = key.to_lowercase();
    let (prefix, name) = lower.split_once('/').unwrap_or((&lower, ""));
    if strsim::damerau_levenshtein(prefix, RESOURCE_PREFIX.trim_end_matches('/')) <= 2 {
        return key.split_once('/').map(|(_, name)| format!("{RESOURCE_PREFIX}{name}"));
    }
    if Language::ALL.iter().any(|language| language.default_image_key() == key) {
        return None;
    }
    let (distance, nearest) = pod_keys().map(|known| (strsim::damerau_levenshtein(&lower, known), known)).min()?;
    let renamed = (name == "nginx-container-names").then_some(Language::Nginx.containers_key());
    let same_name = pod_keys().find(|known| name.contains('-') && known.split('/').nth(1) == Some(name));
    let in_our_domain = matches!(prefix, "instrumentation.opentelemetry.io" | "sidecar.opentelemetry.io");
    renamed.or(same_name).or((distance <= 4 || in_our_domain).then_some(nearest)).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_matched_and_other_projects_are_left_alone() {
        let java = Language::Java.inject_key();
        for (written, meant) in [
            ("instrumentation.opentelemetry.io/inject-jav", Some(java)),
            ("instrumentation.opentelemtry.io/inject-java", Some(java)),
            ("opentelemetry.io/inject-java", Some(java)),
            ("instrumentation.opentelemetry.io/inject-Java", Some(java)),
            ("instrumentation.opentelemetry.io/nginx-container-names", Some(Language::Nginx.containers_key())),
            ("sidecar.opentelemetry.io/injected", Some(INJECT_SIDECAR)),
            ("resources.opentelemetry.io/Team", Some("resource.opentelemetry.io/Team")),
            (java, None),
            ("resource.opentelemetry.io/service.name", None),
            ("opentelemetry-operator-config/sha256", None),
            ("operator.opentelemetry.io/prometheus-annotations-added", None),
            ("sidecar.istio.io/inject", None),
        ] {
            assert_eq!(intended_key(written).as_deref(), meant, "{written}");
        }
    }
}
