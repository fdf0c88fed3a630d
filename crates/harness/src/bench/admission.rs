//! The cost of one admission over TLS: a Java agent and a sidecar for a 6 KB pod, beside a peer if one is given.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use serde_json::{Value, json};

use crate::{ControlPlane, Operator};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(3);
const POD_BYTES: usize = 6000;

#[derive(clap::Args)]
pub struct Options {
    /// A release build of binnacle
    #[arg(long)]
    binary: PathBuf,
    /// The OpenTelemetry Operator's binary
    #[arg(long)]
    peer: Option<PathBuf>,
}

/// The review that the API server sends for a pod of the example's Deployment.
async fn review(plane: &ControlPlane) -> Result<Vec<u8>> {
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
    let mut pod = plane.admin.api.create("/api/v1/namespaces/shop/pods?dryRun=All", &pod).await?;
    pod["metadata"]["annotations"] = json!({
        "sidecar.opentelemetry.io/inject": "telemetry/sidecar",
        "instrumentation.opentelemetry.io/inject-java": "telemetry/standard",
    });
    pod["metadata"]["annotations"]["example.com/notes"] =
        "x".repeat(POD_BYTES.saturating_sub(pod.to_string().len())).into();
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

/// CPU time of all the process's threads.
fn cpu(operator: &Operator) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for task in std::fs::read_dir(format!("/proc/{}/task", operator.pid()))? {
        let statistics = std::fs::read_to_string(task?.path().join("schedstat"))?;
        total += Duration::from_nanos(statistics.split(' ').next().context("schedstat is empty")?.parse()?);
    }
    Ok(total)
}

/// Microseconds of the operator's CPU for each admission, over one round of requests one after another.
async fn round(operator: &Operator, review: &[u8]) -> Result<f64> {
    let client = Operator::client("https", operator.webhook_port)?;
    let admit = async || -> Result<String> {
        let request = http::Request::post("/mutate-v1-pod").header("content-type", "application/json");
        Ok(client.request_text(request.body(review.to_vec())?).await?)
    };
    let answer: Value = serde_json::from_str(&admit().await?)?;
    let patch =
        base64::engine::general_purpose::STANDARD.decode(answer["response"]["patch"].as_str().unwrap_or_default())?;
    let patch = String::from_utf8(patch)?;
    ensure!(
        ["-javaagent:", "otc-container", "k8s.deployment.name=cart"].iter().all(|part| patch.contains(part)),
        "it did not inject: {answer}"
    );
    let (started, before, mut count) = (Instant::now(), cpu(operator)?, 0);
    while started.elapsed() < ROUND {
        admit().await?;
        count += 1;
    }
    Ok(cpu(operator)?.saturating_sub(before).as_secs_f64() * 1e6 / f64::from(count))
}

pub(crate) fn spread(mut values: Vec<f64>, decimals: usize) -> String {
    values.sort_by(f64::total_cmp);
    format!(
        "{:.decimals$} ({:.decimals$} to {:.decimals$})",
        values[values.len() / 2],
        values[0],
        values[values.len() - 1]
    )
}

pub async fn run(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let ours = Operator::local(&plane, &options.binary, &[]).await?;
    plane.admin.apply_all(include_str!("../../../examples/shop.yaml"), "").await?;
    let review = review(&plane).await?;
    let peer = match &options.peer {
        Some(binary) => Some(Operator::peer(&plane, binary, None, &[]).await?),
        None => None,
    };
    let (mut own, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        own.push(round(&ours, &review).await?);
        if let Some(peer) = &peer {
            theirs.push(round(peer, &review).await?);
        }
    }
    println!("CPU per admission over TLS, for a review of {} bytes; median and range of {ROUNDS} rounds", review.len());
    println!("binnacle: {} µs", spread(own.clone(), 0));
    if peer.is_some() {
        println!("peer:     {} µs", spread(theirs.clone(), 0));
        println!("ratio:    {}", spread(own.iter().zip(theirs).map(|(own, theirs)| own / theirs).collect(), 3));
    }
    ours.stop().await
}
