//! The cost of one admission over TLS: a Java agent and a sidecar for a 6 KB pod.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::Engine;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::contender::Contender;
use super::figures::Figures;
use super::fleet;
use super::options::Options;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::usage::cpu_time;
use crate::wait::eventually;

const ROUND_TIME: Duration = Duration::from_secs(3);
const POD_BYTES: usize = 6000;
const IN_FLIGHT: usize = 32;

/// The review that the API server sends for a pod of the example's Deployment.
pub async fn review(plane: &ControlPlane) -> Result<Vec<u8>> {
    let admitted = plane.admin.await_pod("shop", "app=cart").await?;
    let mut metadata = json!({"namespace": "shop"});
    for key in ["generateName", "labels", "ownerReferences"] {
        metadata[key] = admitted["metadata"][key].clone();
    }
    let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}});
    let env: Vec<Value> = (0..25)
        .map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("https://service-{n}.shop.svc:8080/api")}))
        .collect();
    let container = json!({
        "name": "cart",
        "image": "registry.example/cart:1.4.0",
        "env": env,
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "200m", "memory": "256Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
    });
    let pod = json!({"metadata": metadata, "spec": {"containers": [container]}});
    let mut pod = plane.admin.api.dry_run().create("/api/v1/namespaces/shop/pods", &pod).await?;
    pod["metadata"]["annotations"] = json!({
        "sidecar.opentelemetry.io/inject": "telemetry/sidecar",
        "instrumentation.opentelemetry.io/inject-java": "telemetry/standard",
    });
    let padding = "x".repeat(POD_BYTES.saturating_sub(pod.to_string().len()));
    pod["metadata"]["annotations"]["example.com/notes"] = padding.into();
    let request = json!({
        "uid": "benchmark",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": "shop",
        "operation": "CREATE",
        "userInfo": {"username": "system:serviceaccount:kube-system:replicaset-controller"},
        "object": pod,
    });
    Ok(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string().into())
}

async fn admit(client: &kube::Client, review: &[u8]) -> Result<String> {
    let request = http::Request::post("/mutate-v1-pod").header("content-type", "application/json");
    Ok(client.request_text(request.body(review.to_vec())?).await?)
}

/// Fails unless the answer has the agent, the sidecar and the Deployment's name.
pub async fn check_injection(client: &kube::Client, review: &[u8]) -> Result<()> {
    let answer: Value = serde_json::from_str(&admit(client, review).await?)?;
    let patch = answer["response"]["patch"].as_str().unwrap_or_default();
    let patch = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(patch)?)?;
    let parts = ["/otel-auto-instrumentation-java", "otc-container", "k8s.deployment.name=cart"];
    ensure!(parts.iter().all(|part| patch.contains(part)), "it did not inject: {answer}");
    Ok(())
}

/// Sends one review after another for the time of a round, and gives the milliseconds that each took.
async fn admit_for_a_round(client: &kube::Client, review: &[u8]) -> Result<Vec<f64>> {
    let started = Instant::now();
    let mut times = Vec::new();
    while started.elapsed() < ROUND_TIME {
        let sent = Instant::now();
        let answer = admit(client, review).await?;
        ensure!(answer.contains("JSONPatch"), "an answer had no patch");
        times.push(sent.elapsed().as_secs_f64() * 1e3);
    }
    Ok(times)
}

/// The operator's CPU time for one admission, in microseconds, with one request at a time.
async fn cpu_for_each(operator: &Operator, client: &kube::Client, review: &[u8]) -> Result<f64> {
    let before = cpu_time(operator.pid())?;
    let count = admit_for_a_round(client, review).await?.len();
    let cpu = cpu_time(operator.pid())?.saturating_sub(before);
    Ok(cpu.as_secs_f64() * 1e6 / count as f64)
}

/// The 99th percentile of the latency, in milliseconds, with many requests in flight.
async fn p99_latency(client: &kube::Client, review: &[u8]) -> Result<f64> {
    // This opens the connections, so that no handshake is timed.
    try_join_all((0..IN_FLIGHT).map(|_| check_injection(client, review))).await?;
    let mut times = try_join_all((0..IN_FLIGHT).map(|_| admit_for_a_round(client, review))).await?.concat();
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() * 99 / 100])
}

/// Starts all contenders, measures them by turns, and prints the table.
pub async fn run(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let local = fleet::prepare(&plane, options).await?;
    let review = review(&plane).await?;
    local.stop().await?;

    let mut running = Vec::new();
    for contender in Contender::all(options) {
        running.push((contender, contender.launch(&plane, options).await?));
    }
    let mut figures = Figures::default();
    for _ in 0..options.rounds {
        for (contender, operator) in &running {
            let client = Operator::client("https", operator.webhook_port)?;
            eventually(60, async || check_injection(&client, &review).await).await?;
            figures.add(*contender, "CPU for each, µs", cpu_for_each(operator, &client, &review).await?);
            figures.add(*contender, "p99 latency with 32 in flight, ms", p99_latency(&client, &review).await?);
        }
    }
    figures.print(&format!("Admissions over TLS, of a review of {} bytes", review.len()));
    Ok(())
}
