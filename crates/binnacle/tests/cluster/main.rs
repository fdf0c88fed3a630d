//! The operator on a real control plane. Each test starts its own; etcd and Kubernetes must be on PATH.
#![allow(clippy::unwrap_used, clippy::panic)]

mod auto;
mod auto_annotation;
mod check;
mod clients;
mod collectors;
mod faults;
mod fleet;
mod guard;
mod injection;
mod lifecycle;
mod observe;
mod properties;
mod recorder;
mod recovery;
mod resources;
mod rollback;
mod sizing;
mod states;
#[path = "../support/mod.rs"]
mod support;
mod teams;
mod waves;
mod workloads;

use std::time::Duration;

use binnacle_harness::{ControlPlane, Operator, eventually};
use serde_json::Value;

use self::observe::*;

async fn operator(plane: &ControlPlane, args: &str) -> Operator {
    Operator::local(plane, support::BINARY.as_ref(), &args.split_whitespace().collect::<Vec<_>>()).await.unwrap()
}

async fn binnacle(plane: &ControlPlane, args: &'static str, input: &'static str) -> support::Ran {
    let kubeconfig = plane.kubeconfig().display().to_string();
    tokio::task::spawn_blocking(move || support::run_with(args, &[("KUBECONFIG", &kubeconfig)], input)).await.unwrap()
}

async fn start(args: &str) -> (ControlPlane, Operator) {
    let plane = ControlPlane::start().await.unwrap();
    let operator = operator(&plane, args).await;
    (plane, operator)
}

/// The object as the server would store it, and the server's warnings.
async fn dry_run(plane: &ControlPlane, object: &str) -> anyhow::Result<(Value, String)> {
    let (out, warnings) = plane.kubectl_ok("create --dry-run=server -o json -f -", object).await?;
    Ok((serde_json::from_str(&out)?, warnings))
}

fn pod(namespace: &str, annotations: &str, container: &str) -> String {
    let annotations = annotations.replace("I/", "instrumentation.opentelemetry.io/");
    format!(
        "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: pod, namespace: {namespace}, annotations: {{{annotations}}}}},
            spec: {{containers: [{{name: app, image: app, {container}}}]}}}}"
    )
}

fn workload(kind: &str, name: &str, annotations: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: {name}}}}},
            template: {{metadata: {{labels: {{app: {name}, tier: web}}, annotations: {{{annotations}}}}},
            spec: {{containers: [{{name: app, image: app}}]}}}}, {spec}}}}}\n"
    )
}

fn collector(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {{name: {name}}},
            spec: {{config: {{receivers: {{otlp: {{protocols: {{grpc: {{}}}}}}}}, exporters: {{debug: {{}}}},
            service: {{pipelines: {{traces: {{receivers: [otlp], exporters: [debug]}}}}}}}}, {spec}}}}}\n"
    )
}

async fn metric(operator: &Operator, name: &str) -> u64 {
    operator.metric(name).await.unwrap_or(0)
}

async fn post(operator: &Operator, path: &str, body: impl Into<Vec<u8>>) -> (u16, String) {
    let request = http::Request::post(path).body(body.into().into()).unwrap();
    let response = Operator::client("https", operator.webhook_port).unwrap().send(request).await.unwrap();
    (response.status().as_u16(), String::from_utf8(response.into_body().collect_bytes().await.unwrap().into()).unwrap())
}

/// The pod webhook's own answer, with no API server between. It always allows.
async fn review(operator: &Operator, pod: &str) -> Value {
    let pod = support::yaml(pod);
    let review = serde_json::json!({"request": {"uid": "u", "namespace": pod["metadata"]["namespace"], "operation": "CREATE", "object": pod}});
    let (status, body) = post(operator, "/mutate-v1-pod", review.to_string()).await;
    let response = serde_json::from_str::<Value>(&body).unwrap()["response"].take();
    assert_eq!((status, &response["uid"], &response["allowed"]), (200, &"u".into(), &true.into()));
    response
}

const INSTRUMENTATION: &str = "{apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, metadata: {name: main}, spec: {exporter: {endpoint: 'http://gateway:4318'}}}";
const JAVA: &str = "I/inject-java: 'true'";
