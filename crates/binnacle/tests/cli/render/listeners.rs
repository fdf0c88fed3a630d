//! What is inferred from a config: defaults, ports, probes, and what the NetworkPolicy admits.

use serde_json::{Value, json};

use super::{Rendered, collector, receiving};
use crate::support::{Lenient, run};
use crate::{SIDECAR, app, injected, object};

/// A collector whose pipeline has `otlp` and `debug`, and whose service has this extension.
fn with_extension(id: &str, settings: &str, spec: &str) -> String {
    collector(spec)
        .replace("config: {", &format!("config: {{extensions: {{{id}: {{{settings}}}}}, "))
        .replace("service: {", &format!("service: {{extensions: [{id}], "))
}

fn sockets(ports: &Value) -> Vec<String> {
    ports.items().iter().map(|port| format!("{}/{}", port["port"], port["protocol"].text())).collect()
}

impl Rendered {
    fn served(&self) -> Vec<String> {
        let base = self.0.iter().find(|each| each["kind"] == "Service" && each["metadata"]["name"] == "main-collector");
        base.map_or(Vec::new(), |service| sockets(&service["spec"]["ports"]))
    }

    fn admitted(&self) -> Vec<String> {
        sockets(&self.get("NetworkPolicy", "main")["spec"]["ingress"][0]["ports"])
    }

    fn container(&self) -> &Value {
        &self.get("Deployment", "main")["spec"]["template"]["spec"]["containers"][0]
    }
}

#[test]
fn each_listener_is_served_and_admitted_with_its_transport() {
    for (id, settings, expected) in [
        ("zipkin", "endpoint: '[fd00::12]:9411'", &["9411/TCP"][..]),
        ("syslog/switches", "udp: {listen_address: '0.0.0.0:5140'}", &["5140/UDP"]),
        ("syslog/firewalls", "tcp: {listen_address: '0.0.0.0:6514'}", &["6514/TCP"]),
        ("syslog/everything", "tcp: {listen_address: ':514'}, udp: {listen_address: ':514'}", &["514/TCP", "514/UDP"]),
        ("otelarrow", "protocols: {grpc: {endpoint: '0.0.0.0:4319'}}", &["4319/TCP"]),
        ("otelarrow", "", &["4317/TCP"]),
        ("statsd", "", &["8125/UDP"]),
        ("statsd", "transport: tcp", &["8125/TCP"]),
        ("carbon", "transport: udp", &["2003/UDP"]),
        ("statsd", "transport: unixgram, endpoint: /run/statsd", &[]),
        ("unheard", "protocols: {http: {endpoint: '0.0.0.0:7000'}}", &["7000/TCP"]),
        ("unheard", "http: {endpoint: 'far.example:7000'}", &[]),
    ] {
        let rendered = Rendered::of(&receiving(id, settings, ""), "");
        assert_eq!(rendered.served(), expected, "{id} {settings}");
        assert_eq!(rendered.admitted().iter().filter(|each| *each != "8888/TCP").collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_policy_admits_all_that_the_service_or_the_pod_declares() {
    let spec = "ports: [{name: tls, port: 443, targetPort: 4319}, {name: named, port: 80, targetPort: proxy}],
        additionalContainers: [{name: proxy, image: p, ports: [{name: proxy, containerPort: 8443}]}],
        initContainers: [{name: dns, image: d, restartPolicy: Always, ports: [{containerPort: 53, protocol: UDP}]}]";
    let admitted = Rendered::of(&collector(spec), "").admitted();
    assert_eq!(admitted, ["8888/TCP", "80/TCP", "4317/TCP", "443/TCP", "8443/TCP", "53/UDP", "4319/TCP"]);

    let label = "labels: {istio.io/dataplane-mode: ambient}";
    let in_namespace = object("Namespace", &format!("name: default, {label}"), "spec: {}") + &collector("");
    for input in [in_namespace, collector("").replace("name: main", &format!("name: main, {label}"))] {
        assert_eq!(Rendered::of(&input, "").admitted(), ["8888/TCP", "4317/TCP", "15008/TCP"]);
    }
}

#[test]
fn probes_ask_a_health_server_that_the_kubelet_can_reach() {
    let get = |path: &str, port: u16| json!({"httpGet": {"path": path, "port": port}});
    let own_path = "use_v2: true, http: {endpoint: '0.0.0.0:13200', status: {enabled: true, path: /health/status}}";
    for (id, settings, expected) in [
        ("healthcheckv2", own_path, get("/health/status", 13200)),
        ("healthcheckv2", "use_v2: true, http: {}", get("/status", 13133)),
        ("healthcheckv2", "use_v2: true, grpc: {}", json!({"grpc": {"port": 13132}})),
        ("healthcheckv2", "", get("/", 13133)),
        ("healthcheckv2", "use_v2: true, http: {config: {enabled: true}}", Value::Null),
        ("health_check", "endpoint: 'localhost:13133'", Value::Null),
        ("health_check", "tls: {cert_file: c, client_ca_file: a}", Value::Null),
        ("health_check", "tls: {cert_file: c}", json!({"httpGet": {"path": "/", "port": 13133, "scheme": "HTTPS"}})),
    ] {
        let rendered = Rendered::of(&with_extension(id, settings, ""), "");
        let probes = ["livenessProbe", "readinessProbe"].map(|probe| &rendered.container()[probe]);
        assert_eq!(probes, [&expected; 2], "{id} {settings}");
    }
    let opened = Rendered::of(&with_extension("healthcheckv2", "use_v2: true, http: {}", ""), "");
    let extension = &opened.file("main", "collector.yaml")["extensions"]["healthcheckv2"];
    assert_eq!(extension["http"]["endpoint"], "0.0.0.0:13133");
}

#[test]
fn a_sidecar_gets_those_too_and_keeps_the_digest_that_running_pods_have() {
    let spec = "spec: {mode: sidecar, image: 'collector:1', config: {
        extensions: {healthcheckv2: {use_v2: true, http: {endpoint: '0.0.0.0:13200'}}},
        receivers: {syslog: {udp: {listen_address: '0.0.0.0:5140'}}}, exporters: {debug: {}},
        service: {extensions: [healthcheckv2], pipelines: {logs: {receivers: [syslog], exporters: [debug]}}}}}";
    let pod = injected(&object("OpenTelemetryCollector", "name: main", spec), SIDECAR, &app(""));
    assert_eq!(pod.container("otc-container")["livenessProbe"]["httpGet"]["port"], 13200);
    let status = pod.json["metadata"]["annotations"]["binnacle.dev/status"].text();
    assert!(status.contains("563017acbab2"), "{status}");
}

#[test]
fn a_known_component_that_is_enabled_and_absent_gets_its_defaults() {
    let dropped = "spec: {config: {extensions: {}, receivers: {otlp: {protocols: {}}}, exporters: {}, service: {
        extensions: [health_check], pipelines: {traces: {receivers: [otlp, zipkin], processors: [batch], exporters: [debug]}}}}}";
    let input = object("OpenTelemetryCollector", "name: main", dropped);
    assert_eq!(run("render -f -", &input).errors, "");
    let config = Rendered::of(&input, "").file("main", "collector.yaml");
    assert_eq!(config["extensions"], json!({"health_check": {"endpoint": "0.0.0.0:13133", "path": "/"}}));
    assert_eq!(config["receivers"]["zipkin"]["endpoint"], "0.0.0.0:9411");
    assert_eq!(config["receivers"]["otlp"]["protocols"]["grpc"]["endpoint"], "0.0.0.0:4317");
    assert_eq!([&config["processors"], &config["exporters"]], [&json!({"batch": {}}), &json!({"debug": {}})]);
}

#[test]
fn exporters_and_the_collectors_own_metrics_share_no_port() {
    let exporting = |exporters: &str, ids: &str| {
        collector("").replace("{debug: {}}", &format!("{{{exporters}}}")).replace("[debug]", &format!("[{ids}]"))
    };
    let own_port =
        |rendered: &Rendered| sockets(&rendered.get("Service", "main-collector-monitoring")["spec"]["ports"]);

    let two = Rendered::of(&exporting("prometheus: {}, prometheus/b: {}", "prometheus, prometheus/b"), "");
    assert_eq!(two.file("main", "collector.yaml")["exporters"]["prometheus"]["endpoint"], "0.0.0.0:8889");
    assert_eq!(two.served(), ["4317/TCP", "8889/TCP", "8890/TCP"]);
    assert_eq!(own_port(&two), ["8888/TCP"]);

    let explicit = Rendered::of(&exporting("prometheus: {endpoint: '0.0.0.0:8888'}", "prometheus"), "");
    assert_eq!(own_port(&explicit), ["8889/TCP"]);
    let template = &explicit.get("Deployment", "main")["spec"]["template"];
    assert_eq!(template["metadata"]["annotations"]["prometheus.io/port"], "8889");

    let clash = run("render -f -", exporting("prometheus: {endpoint: '0.0.0.0:4317'}", "prometheus"));
    assert!(clash.errors.contains("gives port 4317 to both otlp-grpc and prometheus"), "{clash:?}");
}

#[test]
fn a_stateful_set_without_ports_has_the_service_that_it_names() {
    let rendered = Rendered::of(&receiving("filelog", "", "mode: statefulset"), "");
    let named = rendered.get("StatefulSet", "main")["spec"]["serviceName"].text();
    assert_eq!(rendered.get("Service", named)["spec"]["clusterIP"], "None");
}
