use super::*;

#[test]
fn a_known_receiver_is_defined_and_listens_on_every_address() {
    let on = |port: &str| json!({"endpoint": format!("0.0.0.0:{port}")});
    for (id, written, expected) in [
        ("otlp", None, json!({"protocols": {"grpc": on("4317"), "http": on("4318")}})),
        ("otlp", Some(json!({"protocols": {"http": null}})), json!({"protocols": {"http": on("4318")}})),
        ("zipkin", None, on("9411")),
        ("zipkin", Some(json!({"endpoint": ":1"})), on("1")),
        ("zipkin", Some(json!({"endpoint": "1"})), on("1")),
        ("zipkin", Some(json!({"endpoint": "localhost:1"})), json!({"endpoint": "localhost:1"})),
        ("k8s_events", None, json!({})),
        ("k8s_events/other", None, json!(null)),
        ("tcplog", None, json!(null)),
        ("otlp/${env:NAME}", None, json!(null)),
    ] {
        let mut config = json!({"service": {"pipelines": {"logs": {"receivers": [id]}}}});
        if let Some(settings) = written {
            config["receivers"][id] = settings;
        }
        complete(&mut config);
        assert_eq!(config["receivers"][id], expected, "{id}");
    }
}

#[test]
fn own_metrics_and_prometheus_exporters_get_the_first_free_ports() {
    let mut config = json!({
        "exporters": {"prometheus/a": {"endpoint": ":8888"}, "prometheus/b": null},
        "service": {"pipelines": {"metrics": {"exporters": ["prometheus/a", "prometheus/b"]}}},
    });
    fill_endpoints(&mut config);
    assert_eq!(config["exporters"]["prometheus/a"]["endpoint"], "0.0.0.0:8888");
    assert_eq!(config["service"]["telemetry"]["metrics"]["readers"][0]["pull"]["exporter"]["prometheus"]["port"], 8889);
    assert_eq!(config["exporters"]["prometheus/b"]["endpoint"], "0.0.0.0:8890");
}

#[test]
fn a_health_server_is_opened_unless_it_shows_the_config() {
    let shows_config = json!({"config": {"enabled": true}});
    let mut config = json!({
        "extensions": {"healthcheckv2": {"use_v2": true, "http": shows_config, "grpc": {}}},
        "service": {"extensions": ["healthcheckv2", "health_check"]},
    });
    complete(&mut config);
    let expected = json!({
        "healthcheckv2": {"use_v2": true, "http": shows_config, "grpc": {"endpoint": "0.0.0.0:13132"}},
        "health_check": {"endpoint": "0.0.0.0:13133", "path": "/"},
    });
    assert_eq!(config["extensions"], expected);
}

#[test]
fn only_what_was_applied_as_null_is_restored() {
    let applied =
        json!({"receivers": {"otlp/a": {"protocols": {"grpc": null}}}, "exporters": {"debug": null, "file": {"a": 1}}});
    let mut config = json!({});
    restore_dropped(&mut config, &applied);
    assert_eq!(config, json!({"receivers": {"otlp/a": {"protocols": {"grpc": {}}}}, "exporters": {"debug": {}}}));
}
