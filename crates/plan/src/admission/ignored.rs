//! Fields that have no effect where they are set. Each gets a warning by name.

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::collector::config::{self, Role};
use crate::collector::health;

#[rustfmt::skip]
const NOT_FOR_SIDECARS: &[&str] = &[
    "autoscaler", "dnsPolicy", "hostAliases", "hostNetwork", "hostPID", "httpRoute", "ingress.type", "ipFamilies",
    "nodeSelector", "podAnnotations", "podDisruptionBudget", "podDnsConfig", "podSecurityContext", "serviceAccount",
    "sessionAffinity", "sessionAffinityConfig", "shareProcessNamespace", "terminationGracePeriodSeconds",
    "topologySpreadConstraints", "trafficDistribution",
];

/// The OpenTelemetry Operator stored empty structs for most unset fields.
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
    fn ignored(&mut self, when: bool, fields: &[&str], why: &str) {
        for field in fields.iter().filter(|_| when) {
            if self.spec.pointer(&format!("/{}", field.replace('.', "/"))).is_some_and(is_set) {
                self.findings.warn(&format!("spec.{field}"), format!("has no effect {why}"));
            }
        }
    }

    /// `at` is empty, or the path of an embedded allocator with a dot.
    fn allocator(&mut self, at: &str, spec: &Value) {
        let least_weighted = spec["allocationStrategy"] == "least-weighted";
        self.ignored(least_weighted, &[&format!("{at}podDisruptionBudget")], "with the least-weighted strategy");
        self.ignored(
            spec["mtls"]["useCertManager"] != false,
            &[&format!("{at}mtls.tls")],
            "unless useCertManager is false",
        );
        self.ignored(
            true,
            &[&format!("{at}observability.metrics.disablePrometheusAnnotations")],
            "on an allocator, which gets none",
        );
    }

    fn collector(&mut self) {
        let spec = self.spec;
        let mode = spec["mode"].as_str().unwrap_or("deployment");
        let in_mode = format!("in {mode} mode");
        self.ignored(mode == "sidecar", NOT_FOR_SIDECARS, &in_mode);
        self.ignored(mode != "statefulset", &["serviceName", "podManagementPolicy"], &in_mode);
        self.ignored(mode != "deployment", &["deploymentUpdateStrategy.rollingUpdate"], &in_mode);
        self.ignored(mode != "daemonset", &["daemonSetUpdateStrategy.rollingUpdate"], &in_mode);
        self.ignored(mode == "daemonset", &["podDisruptionBudget", "autoscaler"], &in_mode);
        self.ignored(matches!(mode, "daemonset" | "sidecar") && spec["replicas"] != 1, &["replicas"], &in_mode);
        self.ignored(mode != "sidecar", &["args.config"], "here: the config comes from spec.config");
        self.ignored(spec["autoscaler"]["maxReplicas"].is_null(), &["autoscaler"], "without maxReplicas");
        self.ignored(spec["ingress"]["type"].is_blank(), &["ingress"], "without a type");
        self.ignored(spec["ingress"]["type"] == "route", &["ingress.tls", "ingress.ingressClassName"], "on a Route");
        self.ignored(spec["httpRoute"]["gateway"].is_blank(), &["httpRoute"], "without a gateway");
        let has_health_check =
            config::enabled(&spec["config"], Role::Extension).any(|each| !health::servers(&each).is_empty());
        self.ignored(
            !has_health_check,
            &["livenessProbe", "readinessProbe", "startupProbe"],
            "without the health_check or healthcheckv2 extension",
        );
        if spec["targetAllocator"]["enabled"] == true {
            self.allocator("targetAllocator.", &spec["targetAllocator"]);
        }
    }
}

pub fn check(kind: Kind, object: &Value, findings: &mut Findings) {
    let spec = &object["spec"];
    let mut check = Check { spec, findings };
    for index in 0..spec["ports"].items().len() {
        check.ignored(
            spec["ports"][index]["nodePort"] != 0,
            &[&format!("ports.{index}.nodePort")],
            "on a ClusterIP Service",
        );
    }
    match kind {
        Kind::Instrumentation => {
            check.ignored(true, &["go.volumeClaimTemplate", "go.volumeLimitSize"], "for Go, whose agent is not copied")
        }
        Kind::Collector => check.collector(),
        Kind::Allocator => check.allocator("", spec),
        Kind::Bridge => {}
    }
}
