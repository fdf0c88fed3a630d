//! What the benchmarks put in a cluster.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::options::Options;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;

/// How many collectors a benchmark creates.
pub const COLLECTORS: usize = 200;
/// The flag by which the chart turns the preload library on.
pub const PRELOAD_FLAG: &str = "--preload-image=registry.example/binnacle:1";
const CONCURRENT_WRITES: usize = 24;

/// Starts a registered binnacle, and applies the examples of annotations and of a policy.
pub async fn prepare(plane: &ControlPlane, options: &Options) -> Result<Operator> {
    let operator = Operator::local(plane, &options.binary, &["--survey-interval=20s", PRELOAD_FLAG]).await?;
    plane.admin.apply_all(include_str!("../../../../examples/policy.yaml"), "").await?;
    plane.admin.apply_all(include_str!("../../../../examples/shop.yaml"), "").await?;
    Ok(operator)
}

/// Does the work for several items at a time, and stops at the first failure.
pub async fn for_each<T>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T) -> Result<()>) -> Result<()> {
    stream::iter(items).map(|item| work(item)).buffer_unordered(CONCURRENT_WRITES).try_collect().await
}

/// A Namespace that the example's policy selects.
pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"tier": "apps"}}})
}

/// The template of a pod that the example's policy selects.
pub fn template(name: &str) -> Value {
    let variable = |n| json!({"name": format!("SETTING_{n}"), "value": format!("https://service-{n}.svc/api")});
    let env: Vec<Value> = (0..8).map(variable).collect();
    let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}});
    let container = json!({
        "name": "app", "image": format!("registry.example/{name}:1"), "env": env,
        "ports": [{"name": "http", "containerPort": 8080}], "livenessProbe": probe, "readinessProbe": probe,
        "resources": {"requests": {"cpu": "200m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
    });
    json!({"metadata": {"labels": {"app": name, "runtime": "jvm"}}, "spec": {"containers": [container]}})
}

/// A Deployment with one pod of [`template`].
pub fn deployment(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template(name)},
    })
}

/// A collector with one pipeline, from OTLP to the debug exporter.
pub fn collector(name: &str) -> Value {
    let config = json!({
        "receivers": {"otlp": {"protocols": {"grpc": {}, "http": {}}}}, "processors": {"batch": {}}, "exporters": {"debug": {}},
        "service": {"pipelines": {"traces": {"receivers": ["otlp"], "processors": ["batch"], "exporters": ["debug"]}}},
    });
    json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": {"name": name}, "spec": {"config": config}})
}

/// The path of a namespace's collectors.
pub fn collectors_path(namespace: &str) -> String {
    format!("/apis/opentelemetry.io/v1beta1/namespaces/{namespace}/opentelemetrycollectors")
}
