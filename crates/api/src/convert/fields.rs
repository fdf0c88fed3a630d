//! How the specs of the two versions differ. Both the conversion and the v1alpha1 schema are made from these tables.
//!
//! Each path is a JSON pointer into the spec.

/// The fields that v1alpha1 does not have.
pub(crate) const V1BETA1_ONLY: &[&str] = &[
    "/command",
    "/configVersions",
    "/dnsPolicy",
    "/hostAliases",
    "/hostPID",
    "/hostUsers",
    "/httpRoute",
    "/ipFamilies",
    "/ipFamilyPolicy",
    "/networkPolicy",
    "/observability/metrics/extraLabels",
    "/persistentVolumeClaimRetentionPolicy",
    "/podDnsConfig",
    "/podManagementPolicy",
    "/readinessProbe",
    "/sessionAffinity",
    "/sessionAffinityConfig",
    "/startupProbe",
    "/targetAllocator/allowInsecureAuthSecrets",
    "/targetAllocator/collectorNotReadyGracePeriod",
    "/targetAllocator/collectorTargetReloadInterval",
    "/targetAllocator/mtls",
    "/targetAllocator/observability/metrics/extraLabels",
    "/targetAllocator/prometheusCR/allowNamespaces",
    "/targetAllocator/prometheusCR/denyNamespaces",
    "/targetAllocator/prometheusCR/evaluationInterval",
    "/targetAllocator/prometheusCR/podMonitorNamespaceSelector",
    "/targetAllocator/prometheusCR/probeNamespaceSelector",
    "/targetAllocator/prometheusCR/probeSelector",
    "/targetAllocator/prometheusCR/scrapeConfigNamespaceSelector",
    "/targetAllocator/prometheusCR/scrapeConfigSelector",
    "/targetAllocator/prometheusCR/scrapeProtocols",
    "/targetAllocator/prometheusCR/secretNamespaces",
    "/targetAllocator/prometheusCR/serviceMonitorNamespaceSelector",
];

/// A field that both versions have, under different names.
pub(crate) struct Renamed {
    pub v1alpha1: &'static str,
    pub v1beta1: &'static str,
}

pub(crate) const RENAMED: [Renamed; 3] = [
    Renamed { v1alpha1: "/updateStrategy", v1beta1: "/daemonSetUpdateStrategy" },
    Renamed {
        v1alpha1: "/observability/metrics/DisablePrometheusAnnotations",
        v1beta1: "/observability/metrics/disablePrometheusAnnotations",
    },
    Renamed {
        v1alpha1: "/targetAllocator/observability/metrics/DisablePrometheusAnnotations",
        v1beta1: "/targetAllocator/observability/metrics/disablePrometheusAnnotations",
    },
];

/// Maps of labels in v1alpha1, where an absent one selects everything; label selectors in v1beta1, where it does not.
pub(crate) const SELECTORS: [&str; 2] =
    ["/targetAllocator/prometheusCR/podMonitorSelector", "/targetAllocator/prometheusCR/serviceMonitorSelector"];
/// The section that holds the [`SELECTORS`].
pub(crate) const PROMETHEUS_CR: &str = "/targetAllocator/prometheusCR";
