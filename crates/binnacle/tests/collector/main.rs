//! A real OpenTelemetry Collector judges the configs that binnacle writes. `BINNACLE_OTELCOL` names it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::process::Command;

use support::{Lenient, Pod, objects, output, read};

/// Scalars that YAML dialects read differently, where the collector demands a type, and `$` in each of its forms.
const AWKWARD: &str = r#"
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: main}
spec:
  mode: MODE
  env: [{name: BACKEND, value: backend}]
  config:
    extensions: {health_check: }
    receivers:
      otlp: {protocols: {grpc: , http: {max_request_body_size: 20971520}}}
      zipkin:
      prometheus:
        config:
          scrape_configs:
            - job_name: "0123"
              static_configs: [{targets: ["localhost:8888"]}]
              relabel_configs: [{regex: (.*), replacement: "$$1 $${1}", target_label: a}]
    processors:
      batch: {send_batch_size: 10000000, timeout: 1s}
      metricstransform: {transforms: [{include: "^a(.*)$$", match_type: regexp, action: update, new_name: "b$${1}"}]}
    exporters:
      debug:
      otlp:
        endpoint: ${env:BACKEND}:4317
        tls: {insecure: true}
        headers: {a: "true", b: "1e3", c: "0x1F", d: "2001-12-14", e: "0o17", f: "1_000", g: "~", h: "$(BACKEND)", i: "no"}
    service:
      extensions: [health_check]
      pipelines:
        traces: {receivers: [otlp, zipkin], processors: [batch], exporters: [debug, otlp]}
        metrics: {receivers: [prometheus], processors: [metricstransform], exporters: [debug]}
"#;

/// Runs `validate` with a container's own arguments and variables, in a private network namespace.
fn validate(args: &[String], env: &BTreeMap<String, String>) -> Result<(), String> {
    let collector = std::env::var("BINNACLE_OTELCOL").expect("set BINNACLE_OTELCOL, or run `just test-collector`");
    let env = env.iter().map(|(name, value)| match value.as_str() {
        "<limits.memory>" => (name, "1073741824"),
        downward if downward.starts_with('<') => (name, "2"),
        value => (name, value),
    });
    let mut command = Command::new("unshare");
    let ran = command.args(["--map-root-user", "--net", &collector, "validate"]).args(args).envs(env).output().unwrap();
    if ran.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&ran.stderr).into()) }
}

fn validate_workloads(resources: &str) -> Vec<Result<(), String>> {
    let rendered = objects(&output("render -f -", resources));
    let one = |workload| {
        let pod = Pod::last_of(vec![workload]);
        let name = &pod.spec()["volumes"].items().first()?["configMap"]["name"];
        let map = rendered.iter().find(|each| each["kind"] == "ConfigMap" && each["metadata"]["name"] == *name)?;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("collector.yaml"), map["data"]["collector.yaml"].as_str()?).unwrap();
        let mounted = |arg: &str| arg.replace("=/conf", &format!("={}", folder.path().display()));
        let args: Vec<String> = pod.container("otc-container")["args"].texts().map(mounted).collect();
        Some(validate(&args, &pod.env("otc-container")))
    };
    rendered.iter().filter(|object| object["spec"]["template"].is_object()).cloned().filter_map(one).collect()
}

#[test]
fn it_accepts_config_files() {
    assert_eq!(validate_workloads(&read("examples/collectors.yaml")), [Ok(()), Ok(())]);
    for mode in ["deployment", "daemonset", "statefulset", "statefulset\n  targetAllocator: {enabled: true}"] {
        assert_eq!(validate_workloads(&AWKWARD.replace("MODE", mode)), [Ok(())], "{mode}");
    }
}

#[test]
fn it_accepts_sidecar_configs() {
    let pod =
        "---\n{apiVersion: v1, kind: Pod, metadata: {name: pod, annotations: {sidecar.opentelemetry.io/inject: main}},
        spec: {containers: [{name: app, image: app}]}}";
    for input in [read("examples/shop.yaml"), AWKWARD.replace("MODE", "sidecar") + pod] {
        let pod = Pod::injected(&input, "");
        let args: Vec<String> = pod.container("otc-container")["args"].texts().map(Into::into).collect();
        assert_eq!(validate(&args, &pod.env("otc-container")), Ok(()));
    }
}

#[test]
fn it_refuses_what_admission_warns_of() {
    let miswired = AWKWARD.replace("MODE", "deployment").replace("[batch]", "[batch/absent]");
    assert!(support::run("render -f -", &miswired).errors.contains("batch/absent"));
    assert!(validate_workloads(&miswired)[0].as_ref().unwrap_err().contains("batch/absent"));
}
