use binnacle_api::Scope;
use serde_json::json;

use super::*;
use crate::fixtures::{edited_resource, yaml};

/// A resource with no findings, changed by `edits`: YAML that maps paths in the spec to their new values.
fn resource(kind: Kind, edits: &str) -> Value {
    let spec = match kind {
        Kind::Collector => {
            "config:
               receivers: {otlp: {protocols: {grpc: {}}}, prometheus: {}}
               exporters: {debug: {}}
               service: {pipelines: {logs: {receivers: [otlp], exporters: [debug]}}}"
        }
        Kind::Bridge => "{endpoint: 'ws://server', capabilities: {ReportsHealth: true}}",
        Kind::Instrumentation => "sampler: {type: always_on}",
        Kind::Allocator => "{}",
    };
    edited_resource(spec, edits)
}

/// Each finding as its level and path.
fn summary(findings: &Findings) -> String {
    let mut lines = Vec::new();
    for (level, found) in [("error", &findings.errors), ("warning", &findings.warnings), ("advice", &findings.advice)] {
        lines.extend(found.iter().map(|finding| format!("{level} {}", finding.path.join("."))));
    }
    lines.join(", ")
}

fn assert_findings(kind: Kind, cases: &[(&str, &str)]) {
    for (edits, expected) in cases {
        let findings = validate(kind, &resource(kind, edits), None, &Settings::default());
        assert_eq!(summary(&findings), *expected, "{edits}: {findings:?}");
    }
}

#[test]
fn shared_fields_are_checked() {
    assert_findings(
        Kind::Allocator,
        &[
            ("", ""),
            ("replicas: -1", "error spec.replicas"),
            ("replicas: many", "error spec"),
            ("ports: [{name: A, port: 0}]", "error spec.ports.0.name, error spec.ports.0.port"),
            ("ports: [{name: a, port: 1, nodePort: 30000}]", "warning spec.ports.0.nodePort"),
            ("resources/limits/cpu: lots", "error spec.resources.limits"),
            ("resources/limits/cpu: 1, resources/requests/cpu: 1001m", "warning spec.resources.requests"),
            ("podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}", "warning spec.podDisruptionBudget"),
            ("volumeMounts: [{name: a}, {name: b}], volumes: [{name: a}]", "warning spec.volumeMounts.1.name"),
        ],
    );
}

#[test]
fn a_collectors_fields_must_suit_its_mode_and_each_other() {
    assert_findings(
        Kind::Collector,
        &[
            ("", ""),
            ("mode: sidecar, priorityClassName: high", "error spec.priorityClassName"),
            ("mode: sidecar, hostNetwork: true", "warning spec.hostNetwork"),
            ("mode: daemonset, replicas: 2", "warning spec.replicas"),
            ("mode: daemonset, deploymentUpdateStrategy/type: Recreate", "error spec.deploymentUpdateStrategy"),
            ("volumeClaimTemplates: [{}]", "error spec.volumeClaimTemplates"),
            ("serviceName: a", "warning spec.serviceName"),
            ("args/config: a", "warning spec.args.config"),
            ("ingress/hostname: a", "warning spec.ingress"),
            ("ingress: {type: route, ingressClassName: a}", "warning spec.ingress.ingressClassName"),
            ("ingress: {type: ingress, ruleType: subdomain}", "error spec.ingress.hostname"),
            ("livenessProbe/periodSeconds: 1", "warning spec.livenessProbe"),
        ],
    );
}

#[test]
fn a_config_that_cannot_start_is_reported() {
    assert_findings(
        Kind::Collector,
        &[
            ("config/receivers/otlp/protocols/grcp: {}", "error spec.config.receivers.otlp.protocols.grcp"),
            ("config/receivers/otlp/protocols/grpc/endpoint: ':70000'", "error spec.config"),
            ("config/receivers/otlp/protocols/grpc/endpoint: ':8888'", "warning spec.config"),
            ("config/reciever: {}", "warning spec.config.reciever"),
            ("config/exporters: {}", "warning spec.config.service"),
            ("config/service/pipelines: {}", "warning spec.config.service.pipelines"),
            ("config/exporters/debug: null", "advice spec.config"),
            (
                "config/receivers/k8sobjects/objects: [{name: widgets}], config/service/pipelines/logs/receivers: [k8sobjects]",
                "warning spec.config",
            ),
        ],
    );
}

#[test]
fn an_autoscaler_needs_bounds_and_something_to_measure() {
    assert_findings(
        Kind::Collector,
        &[
            ("autoscaler/minReplicas: 1", "error spec.autoscaler.maxReplicas, warning spec.autoscaler"),
            (
                "replicas: 3, autoscaler: {minReplicas: 3, maxReplicas: 2}",
                "error spec.replicas, error spec.autoscaler.minReplicas",
            ),
            ("autoscaler: {maxReplicas: 2, targetCPUUtilization: 50}", "error spec.autoscaler.targetCPUUtilization"),
            ("autoscaler: {maxReplicas: 2, targetCPUUtilization: 50}, resources/limits/cpu: 1", ""),
            (
                "autoscaler: {maxReplicas: 2, targetCPUUtilization: 50}, resources/limits/cpu: 1, initContainers: [{}, {restartPolicy: Always}]",
                "error spec.autoscaler.targetCPUUtilization",
            ),
            ("autoscaler: {maxReplicas: 2, metrics: [{type: External}]}", "error spec.autoscaler.metrics.0"),
            (
                "autoscaler: {maxReplicas: 2, metrics: [{type: Pods, pods: {target: {type: Value, value: 1m}}}]}",
                "error spec.autoscaler.metrics.0",
            ),
            (
                "autoscaler: {maxReplicas: 2, behavior: {scaleUp: {stabilizationWindowSeconds: 3601}}}",
                "error spec.autoscaler.behavior.scaleUp.stabilizationWindowSeconds",
            ),
        ],
    );
}

#[test]
fn a_limit_range_can_supply_the_request_that_an_autoscaler_needs() {
    let collector = resource(Kind::Collector, "autoscaler: {maxReplicas: 2, targetMemoryUtilization: 50}");
    for (limit, is_excused) in [
        ("{type: Container, default: {memory: 1Gi}}", true),
        ("{type: Container, default: {cpu: 1}}", false),
        ("{type: Pod, max: {memory: 1Gi}}", false),
    ] {
        let mut findings = validate(Kind::Collector, &collector, None, &Settings::default());
        autoscaler::excuse_defaulted(&mut findings, &[json!({"spec": {"limits": [yaml(limit)]}})]);
        assert_eq!(!autoscaler::reports_missing_request(&findings), is_excused, "{limit}");
    }
}

#[test]
fn a_collectors_own_allocator_must_suit_its_mode_and_receiver() {
    const RECEIVER_ERROR: &str = "error spec.config.receivers.prometheus.config";
    assert_findings(
        Kind::Collector,
        &[
            ("targetAllocator/enabled: true, mode: statefulset", ""),
            ("targetAllocator: {enabled: true, allocationStrategy: per-node}, mode: daemonset", ""),
            ("targetAllocator/enabled: true", "error spec.targetAllocator"),
            ("targetAllocator/enabled: true, mode: daemonset", "error spec.targetAllocator.allocationStrategy"),
            (
                "targetAllocator: {enabled: true, collectorTargetReloadInterval: 1d}, mode: statefulset",
                "error spec.targetAllocator.collectorTargetReloadInterval",
            ),
            (
                "targetAllocator/enabled: true, mode: statefulset, config/receivers/prometheus/config: {}",
                RECEIVER_ERROR,
            ),
            (
                "targetAllocator/enabled: true, mode: statefulset, config/receivers/prometheus/config/scrape_configs: ['${A}']",
                "warning spec.config.receivers.prometheus.config",
            ),
        ],
    );
}

#[test]
fn an_allocator_and_a_bridge_are_checked() {
    assert_findings(
        Kind::Allocator,
        &[
            ("prometheusCR: {allowNamespaces: [a], denyNamespaces: [b]}", "error spec.prometheusCR"),
            ("prometheusCR/scrapeInterval: 1d", "error spec.prometheusCR.scrapeInterval"),
            (
                "allocationStrategy: least-weighted, podDisruptionBudget/minAvailable: 1",
                "warning spec.podDisruptionBudget",
            ),
            ("mtls/tls/certificateAuthorityCertificate/secret/name: a", "warning spec.mtls.tls"),
            (
                "mtls: {enabled: true, useCertManager: false}",
                "error spec.mtls.tls.serverCertificate, error spec.mtls.tls.clientCertificate, \
                 error spec.mtls.tls.certificateAuthorityCertificate",
            ),
        ],
    );
    assert_findings(
        Kind::Bridge,
        &[
            ("", ""),
            ("endpoint: ' ', capabilities: {}", "error spec.endpoint, error spec.capabilities"),
            ("tls: {insecure: true, insecure_skip_verify: true}", "error spec.tls"),
        ],
    );
}

#[test]
fn an_instrumentations_sampler_and_exporter_are_checked() {
    const ARGUMENT_ERROR: &str = "error spec.sampler.argument";
    assert_findings(
        Kind::Instrumentation,
        &[
            ("", ""),
            ("sampler: {}", "advice spec.sampler.type"),
            ("sampler: {type: parentbased_traceidratio, argument: '1.5'}", ARGUMENT_ERROR),
            ("sampler: {type: jaeger_remote, argument: 'endpoint=a,pollingIntervalMs=5'}", ""),
            ("sampler: {type: jaeger_remote, argument: 'endpoint='}", ARGUMENT_ERROR),
            ("sampler: {type: jaeger_remote, argument: 'initialSamplingRate=2'}", ARGUMENT_ERROR),
            ("sampler: {type: jaeger_remote, argument: 'a'}", ARGUMENT_ERROR),
            ("exporter/endpoint: 'https://a'", "advice spec.exporter.tls"),
            ("exporter/tls/cert_file: /a", "warning spec.exporter.endpoint, warning spec.exporter.tls"),
            ("nginx/configFile: '/a;b'", "error spec.nginx.configFile"),
            ("go/volumeLimitSize: 1Gi", "warning spec.go.volumeLimitSize"),
        ],
    );
}

#[test]
fn an_update_is_compared_with_what_it_replaces() {
    let claim = |size: &str| {
        format!("mode: statefulset, volumeClaimTemplates: [{{metadata: {{name: a}}, spec: {{resources: {size}}}}}]")
    };
    for (old, new, expected) in [
        ("", "mode: deployment", ""),
        ("", "mode: daemonset", "error spec.mode"),
        ("replicas: 5", "replicas: 5, autoscaler/maxReplicas: 2", ""),
        (&claim("1"), &claim("1"), ""),
        (&claim("1"), &claim("2"), "advice spec.volumeClaimTemplates"),
        ("mode: statefulset", &claim("1"), "advice spec.volumeClaimTemplates"),
    ] {
        let old = resource(Kind::Collector, old);
        let findings = validate(Kind::Collector, &resource(Kind::Collector, new), Some(&old), &Settings::default());
        assert_eq!(summary(&findings), expected, "{new}");
    }
}

#[test]
fn the_operators_settings_and_our_annotations_have_a_say() {
    let mut collector = resource(Kind::Collector, "");
    collector["metadata"]["annotations"]["binnacle.dev/allowed-namespace"] = "a".into();
    let scope = Scope::new("other", "binnacle-system").unwrap();
    let settings = Settings { scope, banned_components: vec!["exporter.debug".into()], ..Settings::default() };
    assert_eq!(
        summary(&validate(Kind::Collector, &collector, None, &settings)),
        "error spec.config, warning metadata.namespace, warning metadata.annotations"
    );
}

#[test]
fn defaults_depend_on_the_spec_and_on_what_it_replaces() {
    let scaled = "replicas: 4, autoscaler/maxReplicas: 9";
    for (kind, old, new, pointer, expected) in [
        (Kind::Collector, None, "", "/mode", json!("deployment")),
        (Kind::Collector, None, "", "/networkPolicy/enabled", json!(true)),
        (Kind::Collector, Some(""), "", "/networkPolicy/enabled", json!(null)),
        (Kind::Collector, None, "ingress/type: route", "/ingress/route/termination", json!("edge")),
        (Kind::Collector, None, "ingress/type: ingress", "/ingress/ruleType", json!("path")),
        (Kind::Collector, None, "targetAllocator/enabled: true", "/targetAllocator/replicas", json!(1)),
        (
            Kind::Collector,
            None,
            scaled,
            "/autoscaler",
            json!({"maxReplicas": 9, "minReplicas": 4, "targetCPUUtilization": 90}),
        ),
        (Kind::Collector, Some("replicas: 4, autoscaler/minReplicas: 2"), scaled, "/autoscaler/minReplicas", json!(2)),
        (Kind::Collector, None, "config/exporters: {}", "/config/exporters/debug", json!({})),
        (
            Kind::Collector,
            None,
            "config/exporters: {}, mode: sidecar, args/config: a",
            "/config/exporters/debug",
            json!(null),
        ),
        (Kind::Bridge, None, "capabilities/ReportsStatus: false", "/capabilities/ReportsStatus", json!(true)),
    ] {
        let mut object = resource(kind, new);
        apply_defaults_over(kind, &mut object, old.map(|old| resource(kind, old)).as_ref(), &Settings::default());
        assert_eq!(object["spec"].pointer(pointer).unwrap_or(&Value::Null), &expected, "{new}");
    }
}

#[test]
fn nulls_are_put_back_only_by_the_apply_that_dropped_them() {
    let applied = resource(Kind::Collector, "config/receivers/otlp/protocols/http: null");
    let mut written = resource(Kind::Collector, "");
    written["metadata"]["annotations"][keys::LAST_APPLIED] = applied.to_string().into();
    for (old, expected) in [(None, "advice spec.config"), (Some(&written), "warning spec.config")] {
        let mut object = written.clone();
        apply_defaults_over(Kind::Collector, &mut object, old, &Settings::default());
        assert_eq!(object["spec"]["config"]["receivers"]["otlp"]["protocols"].get("http").is_some(), old.is_none());
        assert_eq!(summary(&validate(Kind::Collector, &object, old, &Settings::default())), expected);
    }
}

#[test]
fn a_policys_names_must_have_their_forms() {
    for (spec, expected) in [
        ("{languages: [java], selector: {workloads: [{name: 'web-*'}]}}", ""),
        ("{selector: {}}", "warning languages"),
        ("{sidecar: a/b/c, selector: {}}", "error sidecar"),
        ("{sidecar: a, selector: {}, exclude: [{workloads: [{name: '*-web'}]}]}", "error exclude.0.workloads.0.name"),
        ("{sidecar: a, selector: {workload: []}}", "error selector.workload"),
    ] {
        assert_eq!(summary(&policy::check(&mut yaml(spec))), expected, "{spec}");
    }
}
