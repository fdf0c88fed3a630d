use binnacle_api::json::read;
use serde_json::json;

use super::*;

/// A spec that runs one component, with `PORT=7` in its environment.
fn spec_with(role: Role, id: &str, settings: &Value) -> CollectorSpec {
    let service = match role {
        Role::Extension => json!({"extensions": [id]}),
        _ => json!({"pipelines": {"logs": {role.section(): [id]}}}),
    };
    let config = json!({role.section(): {id: settings}, "service": service});
    read(&json!({"env": [{"name": "PORT", "value": "7"}], "config": config})).unwrap()
}

/// The ports as `name:number/protocol`, with `?` after one that is not certain.
fn summary(ports: &[Port]) -> String {
    let describe =
        |port: &Port| format!("{}:{}/{}{}", port.name, port.number, port.protocol, if port.certain { "" } else { "?" });
    Vec::from_iter(ports.iter().map(describe)).join(" ")
}

#[test]
fn each_component_opens_the_ports_of_its_servers() {
    use Role::{Exporter, Extension, Receiver};
    for (role, id, settings, expected) in [
        (Receiver, "otlp", json!({"protocols": {"http": null}}), "otlp-http:4318/TCP"),
        (Receiver, "otlp/a_b", json!({"protocols": {"grpc": {"endpoint": ":1"}}}), "otlp-a-b-grpc:1/TCP"),
        (Receiver, "jaeger", json!({"protocols": {"thrift_compact": null}}), "port-6831:6831/UDP"),
        (Receiver, "statsd", json!({}), "statsd:8125/UDP"),
        (Receiver, "statsd", json!({"transport": "tcp"}), "statsd:8125/TCP"),
        (Receiver, "statsd", json!({"transport": "unixgram"}), ""),
        (Receiver, "zipkin", json!({"endpoint": "[fd00::12]:${env:PORT}"}), "zipkin:7/TCP"),
        (Receiver, "tcplog", json!({}), ""),
        (Receiver, "udplog", json!({"listen_address": "0.0.0.0:2"}), "udplog:2/UDP"),
        (Receiver, "redis", json!({"endpoint": "localhost:6379"}), ""),
        (Receiver, "prometheus", json!({}), ""),
        (
            Receiver,
            "prometheus",
            json!({"api_server": {"enabled": true, "server_config": {"endpoint": ":3"}}}),
            "prometheus:3/TCP",
        ),
        (Receiver, "custom", json!({"endpoint": "0.0.0.0:4"}), "custom:4/TCP"),
        (Receiver, "custom", json!({"endpoint": "localhost:4"}), "custom:4/TCP?"),
        (Receiver, "custom", json!({"endpoint": "db.example.com:4"}), ""),
        (Receiver, "syslog", json!({"udp": {"listen_address": ":514"}}), "syslog-udp:514/UDP"),
        (Receiver, "otelarrow", json!({}), "otelarrow-grpc:4317/TCP"),
        (Exporter, "prometheus", json!({"endpoint": ":5"}), "prometheus:5/TCP"),
        (Exporter, "otlp", json!({"endpoint": ":5"}), ""),
        (Extension, "health_check", json!({}), "health-check:13133/TCP"),
        (Extension, "healthcheckv2", json!({"use_v2": true, "grpc": {}}), "port-13132:13132/TCP"),
        (Extension, "jaeger_query", json!({"grpc": {"endpoint": ":6"}}), "jaeger-query:16686/TCP jaeger-query-2:6/TCP"),
        (Extension, "jaeger_query", json!({"grpc": {"endpoint": ":16686"}}), "jaeger-query:16686/TCP"),
    ] {
        let spec = spec_with(role, id, &settings);
        assert_eq!(summary(&Ports::of(&spec).inferred(&[role])), expected, "{id} {settings}");
    }
}

#[test]
fn without_corrections_the_first_digits_after_a_colon_are_the_port() {
    for (id, endpoint, expected) in [
        ("zipkin", "[fd00::12]:9", "zipkin:12/TCP"),
        ("zipkin", ":${env:PORT}", "zipkin:9411/TCP"),
        ("custom", "db.example.com:4", "custom:4/TCP?"),
    ] {
        let spec = spec_with(Role::Receiver, id, &json!({"endpoint": endpoint}));
        let ports = Ports { spec: &spec, corrections: CorrectionSet::without(&Correction::ALL) };
        assert_eq!(summary(&ports.inferred(&[Role::Receiver])), expected, "{endpoint}");
    }
}

#[test]
fn the_metrics_port_comes_from_a_reader_or_the_address() {
    let reader = |port: Value| json!({"readers": [{"pull": {"exporter": {"prometheus": {"port": port}}}}]});
    for (metrics, expected) in [
        (json!(null), "metrics:8888/TCP"),
        (json!({"address": "0.0.0.0:9"}), "metrics:9/TCP"),
        (reader(json!(9)), "metrics:9/TCP"),
        (reader(json!("${PORT:-9}")), "metrics:9/TCP"),
        (reader(json!(70000)), "metrics:8888/TCP"),
        (json!({"readers": [{"periodic": {}}]}), "metrics:8888/TCP?"),
        (json!({"level": "None"}), "metrics:8888/TCP?"),
    ] {
        let spec = read(&json!({"config": {"service": {"telemetry": {"metrics": metrics}}}})).unwrap();
        assert_eq!(summary(&[Ports::of(&spec).metrics()]), expected, "{metrics}");
    }
}

#[test]
fn declared_ports_replace_inferred_ones_and_keep_their_names() {
    let spec = read(&json!({"ports": [{"name": "web", "port": 1}]})).unwrap();
    let udp = Port { protocol: "UDP".into(), ..Port::tcp("web", 2) };
    let inferred = vec![Port::tcp("other", 1), Port::tcp("web", 2), udp, Port::tcp("large", 70000)];
    assert_eq!(summary(&Ports::of(&spec).after_declared(inferred)), "web:1/TCP port-2:2/TCP udp-2:2/UDP");
}
