//! The time and memory of `binnacle status -A` beside `kubectl get pods -A`, with every pod injected.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::statistics::spread;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::usage::run_measured;
use crate::wait::eventually;

const ROUNDS: usize = 5;
const REPLICAS: usize = 10;
const WORKLOADS_IN_NAMESPACE: usize = 20;

/// The flags of `bench-status`.
#[derive(clap::Args)]
pub struct Options {
    /// A release build of binnacle
    #[arg(long)]
    binary: PathBuf,
    #[arg(long, default_value_t = 10_000)]
    pods: usize,
}

/// Creates Deployments that ask for Java, and waits until their pods exist.
async fn fill(plane: &ControlPlane, deployments: usize) -> Result<()> {
    let spec = json!({"exporter": {"endpoint": "http://gateway:4318"}});
    let instrumentation = json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "Instrumentation", "metadata": {"name": "main"}, "spec": spec});
    plane.admin.apply(&instrumentation, "default").await?;
    for index in 0..deployments {
        let namespace = format!("team-{}", index / WORKLOADS_IN_NAMESPACE);
        let name = format!("app-{index}");
        if index % WORKLOADS_IN_NAMESPACE == 0 {
            plane.admin.create_namespace(&namespace).await?;
        }
        let template = json!({
            "metadata": {"labels": {"app": name}, "annotations": {"instrumentation.opentelemetry.io/inject-java": "default/main"}},
            "spec": {"containers": [{"name": "app", "image": "registry.example/app:1"}]},
        });
        let spec = json!({"replicas": REPLICAS, "selector": {"matchLabels": {"app": name}}, "template": template});
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments");
        plane.admin.api.create(&path, &json!({"metadata": {"name": name}, "spec": spec})).await?;
    }
    let all_exist = async || {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        let page = plane.admin.api.get("/api/v1/pods?limit=1").await?.unwrap_or_default();
        ensure!(page["metadata"]["remainingItemCount"] == deployments * REPLICAS - 1, "not all pods exist");
        Ok(())
    };
    eventually(900, all_exist).await
}

/// Fills a cluster, runs the two commands by turns, and prints their figures.
pub async fn run(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = Operator::local(&plane, &options.binary, &[]).await?;
    let deployments = options.pods / REPLICAS;
    fill(&plane, deployments).await?;

    let mut status_seconds = Vec::new();
    let mut status_peaks = Vec::new();
    let mut kubectl_seconds = Vec::new();
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let status = run_measured(plane.admin_command(&options.binary).args(["status", "-A"])).await?;
        let totals = status.output.lines().last().unwrap_or_default();
        ensure!(totals.starts_with(&format!("{deployments} current")), "the totals are {totals}");
        let kubectl = run_measured(plane.admin_command("kubectl").args(["get", "pods", "-A"])).await?;
        status_seconds.push(status.seconds);
        status_peaks.push(status.peak_mb);
        kubectl_seconds.push(kubectl.seconds);
        ratios.push(status.seconds / kubectl.seconds);
    }
    println!("{} pods; median and range of {ROUNDS} rounds", options.pods);
    println!("binnacle status: {} s, {} MB", spread(status_seconds, 2), spread(status_peaks, 0));
    println!("kubectl:         {} s", spread(kubectl_seconds, 2));
    println!("ratio:           {}", spread(ratios, 2));
    operator.stop().await
}
