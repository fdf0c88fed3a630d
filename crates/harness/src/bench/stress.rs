//! Loads that take too long for the tests. Each fails if a pod goes without its agent.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Options, ensure_flat, fleet};
use crate::usage::Usage;
use crate::{ControlPlane, Operator};

const BURST: usize = 2000;

/// Whether it got the agent.
async fn create_pod(plane: &ControlPlane, namespace: &str, number: usize) -> Result<bool> {
    let mut pod = fleet::template("app");
    pod["metadata"]["name"] = format!("pod-{number}").into();
    let api = plane.admin.api.clone().with_timeout(Duration::from_secs(120));
    Ok(api.create(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await?["spec"]["initContainers"].is_array())
}

pub async fn burst(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = fleet::prepare(&plane, options).await?;
    let started = Instant::now();
    let pods = futures::future::try_join_all((0..BURST).map(|number| create_pod(&plane, "billing", number))).await?;
    let (missed, peak) = (pods.iter().filter(|is_injected| !**is_injected).count(), Usage::of(operator.pid())?.peak_mb);
    println!(
        "{BURST} pods at once, in {:.0?}: {missed} missed; the operator's peak is {peak:.0} MB",
        started.elapsed()
    );
    ensure!(missed == 0, "pods were missed:\n{}", plane.log_tail("kube-apiserver"));
    operator.stop().await
}

/// A namespace with new names throughout is filled, changed and deleted, so whatever is kept by name shows as growth.
async fn churn(plane: &ControlPlane, operator: &Operator, turn: usize) -> Result<()> {
    let (api, namespace) = (&plane.admin.api, format!("churn-{turn}"));
    plane.admin.apply(&fleet::namespace(&namespace), "", "").await?;
    for number in 0..2 {
        let (path, name) = (fleet::collectors_path(&namespace), format!("gateway-{turn}-{number}"));
        api.create(&path, &fleet::collector(&name)).await?;
        api.merge(&format!("{path}/{name}"), &json!({"spec": {"replicas": 2}})).await?;
    }
    for number in 0..4 {
        let mut deployment = fleet::deployment(&namespace, &format!("app-{turn}-{number}"));
        if number == 0 {
            deployment["spec"]["template"]["metadata"]["annotations"] =
                json!({"sidecar.opentelemetry.io/inject": "absent"});
        }
        plane.admin.apply(&deployment, "", "").await?;
        ensure!(create_pod(plane, &namespace, number).await?, "a pod was missed:\n{}", operator.log());
    }
    ensure!(
        Operator::client("https", operator.webhook_port)?
            .request_text(http::Request::get("/").body(Vec::new())?)
            .await
            .is_err()
    );
    if let Some(old) = turn.checked_sub(5) {
        api.delete(&format!("/api/v1/namespaces/churn-{old}"), json!({})).await?;
    }
    Ok(())
}

pub async fn soak(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = fleet::prepare(&plane, options).await?;
    let (mut turn, mut readings, mut pace) = (0, Vec::new(), tokio::time::interval(Duration::from_secs(3)));
    for minute in 1..=u64::from(options.minutes) {
        while operator.started.elapsed().as_secs() < minute * 60 {
            churn(&plane, &operator, turn).await?;
            turn += 1;
            pace.tick().await;
        }
        let (usage, tasks) = (Usage::of(operator.pid())?, operator.metric("binnacle_tasks ").await?);
        let (memory, descriptors) = (usage.resident_mb, usage.descriptors);
        println!(
            "minute {minute}, turn {turn}: {memory:.1} MB, {tasks} tasks, {} threads, {descriptors} descriptors",
            usage.threads
        );
        readings.push([memory, tasks as f64, descriptors as f64]);
    }
    ensure_flat(["memory", "tasks", "descriptors"], &readings)?;
    operator.stop().await
}
