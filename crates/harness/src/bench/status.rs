//! The time and memory of `binnacle status -A` beside `kubectl get pods -A`, with every pod injected.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::process::Command;

use super::spread;
use crate::usage::run_measured;
use crate::{ControlPlane, Operator, eventually};

const ROUNDS: usize = 5;
const REPLICAS: usize = 10;
const WORKLOADS_IN_NAMESPACE: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    /// A release build of binnacle
    #[arg(long)]
    binary: PathBuf,
    #[arg(long, default_value_t = 10_000)]
    pods: usize,
}

async fn fill(plane: &ControlPlane, pods: usize) -> Result<()> {
    let spec = json!({"exporter": {"endpoint": "http://gateway:4318"}});
    let instrumentation = json!({"apiVersion": "opentelemetry.io/v1alpha1", "kind": "Instrumentation", "metadata": {"name": "main"}, "spec": spec});
    plane.admin.apply(&instrumentation, "default", "").await?;
    for index in 0..pods / REPLICAS {
        let (namespace, name) = (format!("team-{}", index / WORKLOADS_IN_NAMESPACE), format!("app-{index}"));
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
    eventually(900, async || {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        let page = plane.admin.api.get("/api/v1/pods?limit=1").await?.unwrap_or_default();
        ensure!(page["metadata"]["remainingItemCount"] == pods / REPLICAS * REPLICAS - 1, "not all pods exist");
        Ok(())
    })
    .await
}

async fn measure(plane: &ControlPlane, command: &mut Command) -> Result<(f64, f64, String)> {
    run_measured(command.env("KUBECONFIG", plane.kubeconfig()).env("KUBECACHEDIR", plane.folder().join("cache"))).await
}

pub async fn run(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = Operator::local(&plane, &options.binary, &[]).await?;
    fill(&plane, options.pods).await?;
    let (mut own, mut theirs, mut memory) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let (seconds, peak, table) = measure(&plane, Command::new(&options.binary).args(["status", "-A"])).await?;
        let totals = table.lines().last().unwrap_or_default();
        ensure!(totals.starts_with(&format!("{} current", options.pods / REPLICAS)), "the totals are {totals}");
        own.push(seconds);
        memory.push(peak);
        theirs.push(measure(&plane, Command::new("kubectl").args(["get", "pods", "-A"])).await?.0);
    }
    println!("{} pods; median and range of {ROUNDS} rounds", options.pods);
    println!("binnacle status: {} s, {} MB", spread(own.clone(), 2), spread(memory, 0));
    println!("kubectl:         {} s", spread(theirs.clone(), 2));
    println!("ratio:           {}", spread(own.iter().zip(theirs).map(|(own, theirs)| own / theirs).collect(), 2));
    operator.stop().await
}
