//! Fields that have no effect where they are set. Each gets a warning by name.

use std::collections::BTreeSet;

use binnacle_api::crds::Kind;
use binnacle_api::keys;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::Settings;
use crate::collector::ports::Ports;
use crate::json::Lenient;
use crate::render::{self, Mend};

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
    mends: BTreeSet<Mend>,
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

    fn needs(&mut self, when: bool, mend: Mend, fields: &[&str]) {
        let why = format!("without the mend {}; see {}", serde_json::json!(mend).text(), keys::MENDS);
        self.ignored(when && !self.mends.contains(&mend), fields, &why);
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
        self.go_limits(at, spec);
    }

    fn go_limits(&mut self, at: &str, spec: &Value) {
        for (index, variable) in spec["env"].items().iter().enumerate() {
            self.needs(
                matches!(variable["name"].text(), "GOMEMLIMIT" | "GOMAXPROCS"),
                Mend::IgnoredFields,
                &[&format!("{at}env.{index}")],
            );
        }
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
            spec["config"]["service"]["extensions"].texts().any(|id| id.split('/').next() == Some("health_check"));
        self.ignored(
            !has_health_check,
            &["livenessProbe", "readinessProbe", "startupProbe"],
            "without the health_check extension",
        );
        self.needs(mode == "daemonset", Mend::IgnoredFields, &["topologySpreadConstraints"]);
        self.needs(mode == "sidecar", Mend::SidecarMonitor, &["observability.metrics.enableMetrics"]);
        if spec["targetAllocator"]["enabled"] == true {
            self.allocator("targetAllocator.", &spec["targetAllocator"]);
        }
        if let Some(spec) =
            crate::json::read(spec).ok().filter(|_| mode != "sidecar" && !self.mends.contains(&Mend::Ports))
        {
            let [guessed, exact] = [false, true].map(|exact| Ports { spec: &spec, exact }.of_container());
            if guessed != exact {
                self.findings.warn(
                    "spec.config",
                    format!("has an endpoint whose port is misread without the mend ports; see {}", keys::MENDS),
                );
            }
        }
    }
}

pub fn check(kind: Kind, object: &Value, settings: &Settings, findings: &mut Findings) {
    let mends = match render::mends(object["metadata"]["annotations"][keys::MENDS].as_str(), settings) {
        Ok(mends) => mends,
        Err(error) => return findings.error("metadata.annotations", error),
    };
    let spec = &object["spec"];
    let mut check = Check { spec, mends, findings };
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
        Kind::Allocator => {
            check.allocator("", spec);
            check.needs(true, Mend::IgnoredFields, &["dnsPolicy", "hostPID"]);
        }
        Kind::Bridge => {
            check.needs(spec["volumeMounts"].is_blank(), Mend::IgnoredFields, &["volumes"]);
            check.go_limits("", spec);
        }
    }
}
