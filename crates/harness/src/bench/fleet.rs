//! What the benchmarks put in a cluster.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::Options;
use crate::{ControlPlane, Operator};

pub const COLLECTORS: usize = 200;
const WRITERS: usize = 24;

/// Starts a registered binnacle, and applies the examples of annotations and of a policy.
pub async fn prepare(plane: &ControlPlane, options: &Options) -> Result<Operator> {
    let operator = Operator::local(plane, &options.binary, &["--survey-interval=20s"]).await?;
    plane.admin.apply_all(include_str!("../../../../examples/policy.yaml"), "").await?;
    plane.admin.apply_all(include_str!("../../../../examples/shop.yaml"), "").await?;
    Ok(operator)
}

pub async fn for_each<T>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T) -> Result<()>) -> Result<()> {
    stream::iter(items).map(|item| work(item)).buffer_unordered(WRITERS).try_collect().await
}

/// One that the example's policy selects.
pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"tier": "apps"}}})
}

/// Of a pod that the example's policy selects.
pub fn template(name: &str) -> Value {
    let env = Vec::from_iter(
        (0..8).map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("https://service-{n}.svc/api")})),
    );
    let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}});
    let container = json!({
        "name": "app", "image": format!("registry.example/{name}:1"), "env": env,
        "ports": [{"name": "http", "containerPort": 8080}], "livenessProbe": probe, "readinessProbe": probe,
        "resources": {"requests": {"cpu": "200m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
    });
    json!({"metadata": {"labels": {"app": name, "runtime": "jvm"}}, "spec": {"containers": [container]}})
}

pub fn deployment(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template(name)},
    })
}

pub fn collector(name: &str) -> Value {
    let config = json!({
        "receivers": {"otlp": {"protocols": {"grpc": {}, "http": {}}}}, "processors": {"batch": {}}, "exporters": {"debug": {}},
        "service": {"pipelines": {"traces": {"receivers": ["otlp"], "processors": ["batch"], "exporters": ["debug"]}}},
    });
    json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": {"name": name}, "spec": {"config": config}})
}

pub fn collectors_path(namespace: &str) -> String {
    format!("/apis/opentelemetry.io/v1beta1/namespaces/{namespace}/opentelemetrycollectors")
}
