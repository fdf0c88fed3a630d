use serde_json::json;

use super::*;
use crate::fixtures::{edited_resource, yaml};

const OWN_CERTIFICATES: &str = "mtls: {enabled: true, useCertManager: false, tls: {
    certificateAuthorityCertificate: {configMap: {name: ca}},
    serverCertificate: {certificateSecret: {name: s}, keySecret: {name: s, key: private}},
    clientCertificate: {certificateSecret: {name: c1}, keySecret: {name: c2}}}}";

/// The resource `shop/main`, changed by `edits`: YAML that maps paths in the spec to their new values.
fn resource(kind: Kind, edits: &str) -> Value {
    let spec = match kind {
        Kind::Collector => {
            "config:
               receivers: {otlp: {}, prometheus: {config: {scrape_configs: [{job_name: own}]}}}
               exporters: {prometheus: {}}
               service: {pipelines: {metrics: {receivers: [otlp], exporters: [prometheus]}}}"
        }
        _ => "{}",
    };
    edited_resource(spec, edits)
}

fn render_among(kind: Kind, resource: &Value, others: &[(Kind, &Value)]) -> Result<Rendered, String> {
    let mut neighbours = ResourceList::default();
    for (kind, other) in others {
        neighbours.push(*kind, other);
    }
    render(kind, resource, &neighbours, &Settings::default(), &Surroundings::default())
}

fn rendered(kind: Kind, edits: &str) -> Rendered {
    render_among(kind, &resource(kind, edits), &[]).unwrap()
}

/// An object as `Kind name`.
fn title(object: &Value) -> String {
    format!("{} {}", object["kind"].text(), object["metadata"]["name"].text())
}

/// A field of a rendered object, or null. `place` is the start of the object's title, then a JSON pointer.
fn field<'a>(rendered: &'a Rendered, place: &str) -> &'a Value {
    let (wanted, pointer) = place.split_at(place.find('/').unwrap());
    let object =
        rendered.objects.iter().find(|object| format!("{} ", title(object)).starts_with(&format!("{wanted} ")));
    object.expect(wanted).pointer(pointer).unwrap_or(&Value::Null)
}

/// Checks cases of edits, a place as [`field`] takes it, and the YAML that is expected there.
fn assert_fields(kind: Kind, cases: &[(&str, &str, &str)]) {
    for (edits, place, expected) in cases {
        assert_eq!(*field(&rendered(kind, edits), place), yaml(expected), "{edits}: {place}");
    }
}

fn config_file(rendered: &Rendered) -> Value {
    yaml(field(rendered, "ConfigMap/data").fields().next().unwrap().1.text())
}

#[test]
fn objects_come_in_the_order_in_which_they_are_needed() {
    let kinds = |rendered: &Rendered| Vec::from_iter(rendered.objects.iter().map(|each| each["kind"].text())).join(" ");
    for (kind, edits, expected) in [
        (Kind::Collector, "", "ServiceAccount ConfigMap Service Service Service Deployment PodDisruptionBudget"),
        (Kind::Collector, "mode: daemonset, serviceAccount: a", "ConfigMap Service Service Service DaemonSet"),
        (
            Kind::Collector,
            "mode: sidecar, observability/metrics/enableMetrics: true",
            "ServiceAccount ConfigMap PodMonitor",
        ),
        (
            Kind::Collector,
            "mode: statefulset, config/service/pipelines: {}, config/service/extensions: [k8s_observer], autoscaler/maxReplicas: 2",
            "ServiceAccount ConfigMap ClusterRole ClusterRoleBinding Service Service StatefulSet PodDisruptionBudget HorizontalPodAutoscaler",
        ),
        (Kind::Allocator, "allocationStrategy: least-weighted", "ServiceAccount Service ConfigMap Deployment"),
        (
            Kind::Allocator,
            "mtls/enabled: true, networkPolicy/enabled: true, observability/metrics/enableMetrics: true",
            "ServiceAccount Issuer Certificate Issuer Certificate Certificate Service NetworkPolicy ConfigMap Deployment PodDisruptionBudget ServiceMonitor",
        ),
        (Kind::Bridge, "", "ServiceAccount Service ConfigMap Deployment"),
    ] {
        assert_eq!(kinds(&rendered(kind, edits)), expected, "{edits}");
    }
}

#[test]
fn a_collectors_workload_follows_its_spec() {
    assert_fields(
        Kind::Collector,
        &[
            (
                "args: {b: '2', config: x, a: '1'}",
                "Deployment/spec/template/spec/containers/0/args",
                "[--config=/conf/collector.yaml, --a=1, --b=2]",
            ),
            ("replicas: 1, autoscaler: {minReplicas: 2, maxReplicas: 3}", "Deployment/spec/replicas", "2"),
            ("replicas: 9, autoscaler/maxReplicas: 3", "Deployment/spec/replicas", "3"),
            (
                "autoscaler: {maxReplicas: 3, targetCPUUtilization: 70}",
                "HorizontalPodAutoscaler/spec/metrics",
                "[{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]",
            ),
            ("mode: statefulset", "StatefulSet/spec/serviceName", "main-collector-headless"),
            (
                "mode: statefulset, volumeClaimTemplates: [{metadata: {name: a}, status: {phase: x}}]",
                "StatefulSet/spec/volumeClaimTemplates",
                "[{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}]",
            ),
            ("hostNetwork: true", "Deployment/spec/template/spec/dnsPolicy", "ClusterFirstWithHostNet"),
            ("podDnsConfig/nameservers: [a]", "Deployment/spec/template/spec/dnsPolicy", "None"),
            ("", "Deployment/spec/template/metadata/annotations/prometheus.io~1port", "'8888'"),
            (
                "podAnnotations: {prometheus.io/port: '1'}",
                "Deployment/spec/template/metadata/annotations/prometheus.io~1port",
                "'1'",
            ),
            ("image: 'host:5000/a:v1'", "Deployment/metadata/labels/app.kubernetes.io~1version", "v1"),
            ("image: 'a@sha256:abc'", "Deployment/metadata/labels/app.kubernetes.io~1version", "abc"),
            (
                "configmaps: [{name: a.b, mountpath: /x/}]",
                "Deployment/spec/template/spec/containers/0/volumeMounts/1",
                "{name: configmap-a-b, mountPath: /var/conf/x/configmap-a-b}",
            ),
        ],
    );
}

#[test]
fn a_collector_is_exposed_as_its_spec_asks() {
    const MONITORED: &str = "observability/metrics/enableMetrics: true";
    const GATEWAY: &str = "httpRoute: {enabled: true, gateway: g}";
    assert_fields(
        Kind::Collector,
        &[
            (
                "",
                "Service main-collector/spec/ports/0",
                "{name: otlp-grpc, port: 4317, protocol: TCP, appProtocol: grpc, targetPort: 4317}",
            ),
            ("", "Service main-collector-headless/spec/clusterIP", "None"),
            ("", "Service main-collector-monitoring/spec/ports/0/port", "8888"),
            (
                "config/service/extensions: [health_check]",
                "Service main-collector-extension/spec/ports/0/port",
                "13133",
            ),
            ("mode: daemonset", "Service main-collector/spec/internalTrafficPolicy", "Local"),
            ("ingress: {type: ingress, hostname: h}", "Ingress/spec/rules/0/http/paths/1/path", "/otlp-http"),
            ("ingress: {type: ingress, hostname: h, ruleType: subdomain}", "Ingress/spec/rules/1/host", "otlp-http.h"),
            ("ingress/type: route", "Service main-collector/spec/ports/0/appProtocol", "h2c"),
            (
                "ingress: {type: route, route: {termination: edge}}",
                "Route otlp-grpc-main-route/spec/tls",
                "{termination: edge}",
            ),
            ("ingress: {type: route, route: {termination: insecure}}", "Route/spec/tls", "null"),
            (GATEWAY, "HTTPRoute/metadata/name", "main-otlp-http-httproute"),
            (GATEWAY, "HTTPRoute/spec/parentRefs/0/namespace", "shop"),
            (MONITORED, "ServiceMonitor main-collector/spec/endpoints", "[{port: prometheus}]"),
            (MONITORED, "ServiceMonitor main-monitoring-collector/spec/endpoints", "[{port: monitoring}]"),
            (&format!("{MONITORED}, mode: sidecar"), "PodMonitor/spec/podMetricsEndpoints/0", "{port: metrics}"),
        ],
    );
}

#[test]
fn a_network_policy_admits_each_port_that_is_reached() {
    let edits = "networkPolicy/enabled: true, ports: [{name: a, port: 80, targetPort: 81}], additionalContainers: [{ports: [{containerPort: 82}]}]";
    let collector = resource(Kind::Collector, edits);
    let namespace = json!({"metadata": {"labels": {"istio.io/dataplane-mode": "ambient"}}});
    let surroundings = Surroundings::of_namespace(&namespace);
    let rendered =
        render(Kind::Collector, &collector, &ResourceList::default(), &Settings::default(), &surroundings).unwrap();
    let ports = field(&rendered, "NetworkPolicy/spec/ingress/0/ports").items();
    let numbers: Value = ports.iter().map(|each| each["port"].clone()).collect();
    assert_eq!(numbers, json!([80, 8888, 4317, 4318, 8889, 82, 81, 15008]));
}

#[test]
fn an_allocator_may_reach_only_the_api_server_unless_a_job_looks_elsewhere() {
    const API_SERVER: &str = "[{ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]}]";
    for (edits, expected) in [
        ("scrapeConfigs: [{kubernetes_sd_configs: [{role: pod}], file_sd_configs: []}]", API_SERVER),
        ("scrapeConfigs: [{kubernetes_sd_configs: [{api_server: a}]}]", "[{}]"),
        ("scrapeConfigs: [{dns_sd_configs: []}]", "[{}]"),
        ("prometheusCR: {enabled: true, scrapeConfigSelector: {}}", "[{}]"),
    ] {
        let edits = format!("networkPolicy/enabled: true, {edits}");
        assert_fields(Kind::Allocator, &[(&edits, "NetworkPolicy/spec/egress", expected)]);
    }
}

#[test]
fn an_allocator_takes_over_its_collectors_jobs() {
    let jobs = "[{job_name: '${env:JOB}', relabel_configs: [{replacement: $$1}]}]";
    let edits = format!("env: [{{name: JOB, value: web}}], config/receivers/prometheus/config/scrape_configs: {jobs}");
    let mut collector = resource(Kind::Collector, &edits);
    collector["metadata"]["labels"][ALLOCATOR_LABEL] = "main".into();
    let discovery = "prometheusCR: {enabled: true, scrapeInterval: 90s, podMonitorSelector: {matchLabels: {a: b}}}";
    let allocator = resource(Kind::Allocator, &format!("scrapeConfigs: [{{job_name: first}}], {discovery}"));

    let file = config_file(&render_among(Kind::Allocator, &allocator, &[(Kind::Collector, &collector)]).unwrap());
    let expected = yaml("[{job_name: first}, {job_name: web, relabel_configs: [{replacement: $1}]}]");
    assert_eq!(file["config"]["scrape_configs"], expected);
    assert_eq!(file["collector_selector"]["matchlabels"][labels::INSTANCE], "shop.main");
    assert_eq!(file["prometheus_cr"]["scrape_interval"], "1m30s");
    assert_eq!(file["prometheus_cr"]["pod_monitor_selector"], yaml("{matchlabels: {a: b}, matchexpressions: []}"));
    assert_eq!(file["prometheus_cr"].get("probe_selector"), Some(&Value::Null));

    let file = config_file(&render_among(Kind::Collector, &collector, &[(Kind::Allocator, &allocator)]).unwrap());
    let link = yaml("{endpoint: 'http://main-targetallocator:80', interval: 30s, collector_id: '${POD_NAME}'}");
    assert_eq!(file["receivers"]["prometheus"], json!({"config": {}, "target_allocator": link}));
}

#[test]
fn a_broken_attachment_is_an_error() {
    let mut labelled = resource(Kind::Collector, "");
    labelled["metadata"]["labels"][ALLOCATOR_LABEL] = "main".into();
    let mut owned = resource(Kind::Allocator, "");
    owned["metadata"]["ownerReferences"] = json!([{"kind": Kind::Collector.name(), "name": "gone"}]);
    let without_receiver = resource(Kind::Collector, "targetAllocator/enabled: true, config/receivers: {}");
    let twice = [(Kind::Collector, &labelled), (Kind::Collector, &labelled)];
    for (kind, resource, others, expected) in [
        (Kind::Collector, &labelled, &[][..], "names TargetAllocator main, which does not exist"),
        (Kind::Collector, &without_receiver, &[], "needs a receiver named exactly prometheus"),
        (Kind::Allocator, &owned, &[], "its owner, collector gone, does not exist"),
        (Kind::Allocator, &resource(Kind::Allocator, ""), &twice, "2 collectors name it"),
    ] {
        let error = render_among(kind, resource, others).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn both_sides_of_mutual_tls_mount_their_certificates() {
    const ISSUED: &str = "mtls/enabled: true";
    const VOLUMES: &str = "Deployment/spec/template/spec/volumes";
    assert_fields(
        Kind::Allocator,
        &[
            (ISSUED, &format!("{VOLUMES}/1"), "{name: main-ta-server-cert, secret: {secretName: main-ta-server-cert}}"),
            (ISSUED, "Issuer main-self-signed-issuer/spec", "{selfSigned: {}}"),
            (ISSUED, "Certificate main-ta-client-cert/spec/dnsNames/2", "main-targetallocator.shop.svc.cluster.local"),
            (ISSUED, "Service/spec/ports/1/targetPort", "https"),
            (OWN_CERTIFICATES, &format!("{VOLUMES}/1"), "{name: main-ta-server-cert-0, configMap: {name: ca}}"),
            // The certificate and its key share a volume.
            (OWN_CERTIFICATES, &format!("{VOLUMES}/3"), "null"),
            (
                OWN_CERTIFICATES,
                "Deployment/spec/template/spec/containers/0/volumeMounts/3",
                "{name: main-ta-server-cert-1, mountPath: /tls/tls.key, subPath: private, readOnly: true}",
            ),
        ],
    );
    for (mtls, volume, secret) in [("mtls: {enabled: true}", 1, "main-ta-client-cert"), (OWN_CERTIFICATES, 3, "c2")] {
        let rendered = rendered(Kind::Collector, &format!("targetAllocator: {{enabled: true, {mtls}}}"));
        assert_eq!(field(&rendered, VOLUMES)[volume]["secret"]["secretName"], secret);
        let link = &config_file(&rendered)["receivers"]["prometheus"]["target_allocator"];
        assert_eq!(link["endpoint"], "https://main-targetallocator:443");
    }
}

#[test]
fn a_kind_that_is_not_installed_is_a_warning_unless_the_pods_need_it() {
    let surroundings = Surroundings { missing: ["Route", "Certificate"].into(), ..Surroundings::default() };
    let render_there = |kind, edits| {
        render(kind, &resource(kind, edits), &ResourceList::default(), &Settings::default(), &surroundings)
    };
    let rendered = render_there(Kind::Collector, "ingress/type: route").unwrap();
    assert_eq!(rendered.warnings, ["Route is not installed in the cluster, so none is created"]);
    assert!(rendered.find(kinds::ROUTE).is_none());
    assert!(render_there(Kind::Allocator, "mtls/enabled: true").unwrap_err().starts_with("mtls needs cert-manager"));
    assert!(render_there(Kind::Allocator, OWN_CERTIFICATES).is_ok());
}

#[test]
fn a_bridges_file_has_the_order_in_which_go_writes_it() {
    let edits = "endpoint: e, capabilities: {A: true}, tls/insecure: true, proxy: {url: u, headers: {h: v}}, description/non_identifying_attributes: {k: v}";
    let expected = "\
capabilities:
  A: true
description:
  non_identifying_attributes:
    k: v
endpoint: e
proxy:
  url: u
  headers:
    h: v
tls:
  insecure: true
";
    assert_eq!(field(&rendered(Kind::Bridge, edits), "ConfigMap/data/remoteconfiguration.yaml"), expected);
}

#[test]
fn a_role_names_its_owner_and_gets_none_of_the_users_labels() {
    let mut collector = resource(Kind::Collector, "config/service/extensions: [k8s_observer]");
    collector["metadata"]["uid"] = "u".into();
    collector["metadata"]["labels"]["team"] = "a".into();
    collector["metadata"]["annotations"] = json!({"note": "n", "binnacle.dev/rights-checked": "x"});
    let rendered = render_among(Kind::Collector, &collector, &[]).unwrap();
    for (place, expected) in [
        ("Service/metadata/labels/team", "a"),
        ("Service/metadata/annotations", "{note: 'n'}"),
        ("Service/metadata/ownerReferences/0/uid", "u"),
        ("ClusterRole/metadata/labels/team", "null"),
        ("ClusterRole/metadata/ownerReferences", "null"),
        ("ClusterRole main-shop-cluster-role/metadata/annotations/binnacle.dev~1owner", "shop/main"),
        ("ClusterRoleBinding/subjects/0/name", &collector_account(&collector)),
    ] {
        assert_eq!(*field(&rendered, place), yaml(expected), "{place}");
    }
}

#[test]
fn openshift_gives_the_first_group_of_the_namespace() {
    for (annotations, expected) in [
        ("{openshift.io/sa.scc.supplemental-groups: 100/10, openshift.io/sa.scc.uid-range: 200/10}", Some(100)),
        ("{openshift.io/sa.scc.uid-range: 200-209}", Some(200)),
        ("{}", None),
    ] {
        assert_eq!(Surroundings::openshift_group(&json!({"metadata": {"annotations": yaml(annotations)}})), expected);
    }
}
