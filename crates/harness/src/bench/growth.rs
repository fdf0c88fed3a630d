//! Whether the cost of planning grows in proportion to each list that a user can make long.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::options::Options;
use super::statistics::spread;
use crate::usage::run_measured;

/// Ten times the input may cost this many times as much. Quadratic work costs towards a hundred.
const MAX_GROWTH: f64 = 20.0;

/// One list, and the manifests that have so many items in it.
struct Shape {
    name: &'static str,
    /// The number of items in the smaller of the two inputs.
    small: usize,
    manifests: fn(usize) -> Vec<Value>,
}

const SHAPES: [Shape; 3] = [
    Shape { name: "Variables", small: 1500, manifests: variables },
    Shape { name: "Volumes", small: 500, manifests: volumes },
    Shape { name: "Preview policies", small: 500, manifests: previews },
];

/// Prints by how much the cost grows with each list. It fails if one grows too much in every round.
pub async fn run(options: &Options) -> Result<()> {
    println!("\n| Ten times the | Times the cost |\n|---|---|");
    let mut too_steep = Vec::new();
    for shape in SHAPES {
        let mut ratios = Vec::new();
        for _ in 0..options.rounds {
            let small = seconds_to_explain(options, &(shape.manifests)(shape.small)).await?;
            let large = seconds_to_explain(options, &(shape.manifests)(shape.small * 10)).await?;
            ratios.push(large / small);
        }
        if ratios.iter().all(|ratio| *ratio > MAX_GROWTH) {
            too_steep.push(shape.name);
        }
        println!("| {} | {} |", shape.name, spread(ratios, 1));
    }
    ensure!(too_steep.is_empty(), "the cost grows faster than the input for: {}", too_steep.join(", "));
    Ok(())
}

async fn seconds_to_explain(options: &Options, manifests: &[Value]) -> Result<f64> {
    let input = tempfile::NamedTempFile::new()?;
    std::fs::write(&input, json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string())?;
    let run = run_measured(Command::new(&options.binary).args(["explain", "-f"]).arg(input.path())).await?;
    ensure!(run.output.contains("injected (Injected)"), "the pod was not injected: {}", run.output);
    Ok(run.seconds)
}

fn list(count: usize, item: impl Fn(usize) -> Value) -> Vec<Value> {
    (0..count).map(item).collect()
}

fn instrumentation(spec: Value) -> Value {
    json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "Instrumentation", "metadata": {"name": "a"}, "spec": spec})
}

fn pod(annotations: Value, volumes: Vec<Value>) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "annotations": annotations},
        "spec": {"containers": [{"name": "app", "image": "app"}], "volumes": volumes},
    })
}

fn variables(count: usize) -> Vec<Value> {
    let env = list(count, |number| json!({"name": format!("V{number}"), "value": "1"}));
    vec![
        instrumentation(json!({"env": env})),
        pod(json!({"instrumentation.opentelemetry.io/inject-java": "a"}), vec![]),
    ]
}

fn volumes(count: usize) -> Vec<Value> {
    let named = |prefix: &str| list(count, |number| json!({"name": format!("{prefix}{number}"), "emptyDir": {}}));
    let mounts = list(count, |number| json!({"name": format!("a{number}"), "mountPath": format!("/{number}")}));
    let config = json!({
        "receivers": {"zipkin": {}}, "exporters": {"debug": {}},
        "service": {"pipelines": {"traces": {"receivers": ["zipkin"], "exporters": ["debug"]}}},
    });
    let collector = json!({
        "apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "metadata": {"name": "a"},
        "spec": {"mode": "sidecar", "config": config, "volumes": named("a"), "volumeMounts": mounts},
    });
    vec![collector, pod(json!({"sidecar.opentelemetry.io/inject": "a"}), named("b"))]
}

fn previews(count: usize) -> Vec<Value> {
    let mut manifests = list(count, |number| {
        json!({
            "apiVersion": "binnacle.dev/v1alpha1", "kind": "InstrumentationPolicy",
            "metadata": {"name": format!("p{number}")}, "spec": {"selector": {}, "languages": ["java"], "preview": true},
        })
    });
    manifests.extend([
        instrumentation(json!({})),
        pod(json!({"instrumentation.opentelemetry.io/inject-java": "a"}), vec![]),
    ]);
    manifests
}
