//! Fields that have no effect where they are set. Each gets a warning by name.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::resources::Mode;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::collector::config::{self, Role};
use crate::collector::health;
use crate::collector::view::{AllocatorView, IngressType, ResourceView, Strategy};

#[rustfmt::skip]
const NOT_FOR_SIDECARS: &[&str] = &[
    "autoscaler", "dnsPolicy", "hostAliases", "hostNetwork", "hostPID", "httpRoute", "ingress.type", "ipFamilies",
    "nodeSelector", "podAnnotations", "podDisruptionBudget", "podDnsConfig", "podSecurityContext", "serviceAccount",
    "sessionAffinity", "sessionAffinityConfig", "shareProcessNamespace", "terminationGracePeriodSeconds",
    "topologySpreadConstraints", "trafficDistribution",
];

/// Warns of each field of a resource that is set and has no effect.
pub fn check(kind: Kind, resource: ResourceView<'_>, findings: &mut Findings) {
    let spec = resource.spec();
    let mut check = Check { spec, findings };
    for (index, port) in spec["ports"].items().iter().enumerate() {
        if port["nodePort"] != 0 {
            check.warn_if_set(&[&format!("ports.{index}.nodePort")], "on a ClusterIP Service");
        }
    }
    match kind {
        Kind::Instrumentation => {
            check.warn_if_set(&["go.volumeClaimTemplate", "go.volumeLimitSize"], "for Go, whose agent is not copied");
        }
        Kind::Collector => {
            check.mode(resource.mode());
            check.collector_features(resource.config());
        }
        Kind::Allocator => check.allocator("", spec),
        Kind::Bridge => {}
    }
}

/// Whether a field says anything. The OpenTelemetry Operator stored empty structs for most unset fields.
fn is_set(value: &Value) -> bool {
    if value.is_object() {
        value.fields().any(|(_, field)| is_set(field))
    } else {
        !value.is_blank() && *value != false
    }
}

struct Check<'a> {
    spec: &'a Value,
    findings: &'a mut Findings,
}

impl Check<'_> {
    /// Warns of those of the fields that are set. Each is a path in the spec, with dots between the keys.
    fn warn_if_set(&mut self, fields: &[&str], why: &str) {
        for field in fields {
            if self.spec.pointer(&format!("/{}", field.replace('.', "/"))).is_some_and(is_set) {
                self.findings.warn(&format!("spec.{field}"), format!("has no effect {why}"));
            }
        }
    }

    /// Checks the fields of a collector that only some modes use.
    fn mode(&mut self, mode: Mode) {
        let in_mode = format!("in {mode} mode");
        if mode == Mode::Sidecar {
            self.warn_if_set(NOT_FOR_SIDECARS, &in_mode);
        }
        if mode != Mode::StatefulSet {
            self.warn_if_set(&["serviceName", "podManagementPolicy"], &in_mode);
        }
        if mode != Mode::Deployment {
            self.warn_if_set(&["deploymentUpdateStrategy.rollingUpdate"], &in_mode);
        }
        if mode == Mode::DaemonSet {
            self.warn_if_set(&["podDisruptionBudget", "autoscaler"], &in_mode);
        } else {
            self.warn_if_set(&["daemonSetUpdateStrategy.rollingUpdate"], &in_mode);
        }
        if matches!(mode, Mode::DaemonSet | Mode::Sidecar) && self.spec["replicas"] != 1 {
            self.warn_if_set(&["replicas"], &in_mode);
        }
        if mode != Mode::Sidecar {
            self.warn_if_set(&["args.config"], "here: the config comes from spec.config");
        }
    }

    /// Checks the fields of a collector that depend on another field.
    fn collector_features(&mut self, config: &Value) {
        let spec = self.spec;
        if spec["autoscaler"]["maxReplicas"].is_null() {
            self.warn_if_set(&["autoscaler"], "without maxReplicas");
        }
        let ingress_type = &spec["ingress"]["type"];
        if ingress_type.is_blank() {
            self.warn_if_set(&["ingress"], "without a type");
        }
        if IngressType::named(ingress_type.text()) == Some(IngressType::Route) {
            self.warn_if_set(&["ingress.tls", "ingress.ingressClassName"], "on a Route");
        }
        if spec["httpRoute"]["gateway"].is_blank() {
            self.warn_if_set(&["httpRoute"], "without a gateway");
        }
        if config::enabled(config, Role::Extension).all(|extension| health::servers(&extension).is_empty()) {
            self.warn_if_set(
                &["livenessProbe", "readinessProbe", "startupProbe"],
                "without the health_check or healthcheckv2 extension",
            );
        }
        let allocator = &spec["targetAllocator"];
        if AllocatorView(allocator).is_enabled() {
            self.allocator("targetAllocator.", allocator);
        }
    }

    /// Checks an allocator's settings. `prefix` is their path in the spec with a dot, or empty if they are the spec.
    fn allocator(&mut self, prefix: &str, allocator: &Value) {
        if Strategy::named(allocator["allocationStrategy"].text()) == Strategy::LeastWeighted {
            self.warn_if_set(&[&format!("{prefix}podDisruptionBudget")], "with the least-weighted strategy");
        }
        if allocator["mtls"]["useCertManager"] != false {
            self.warn_if_set(&[&format!("{prefix}mtls.tls")], "unless useCertManager is false");
        }
        self.warn_if_set(
            &[&format!("{prefix}observability.metrics.disablePrometheusAnnotations")],
            "on an allocator, which gets none",
        );
    }
}
