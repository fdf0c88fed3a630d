//! Loads that take too long for the tests. Each fails if a pod goes without its agent.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_daemon::api::Deletion;
use serde_json::json;

use super::fleet;
use super::options::Options;
use super::statistics::ensure_flat;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::usage::Usage;

const BURST_PODS: usize = 2000;
/// A namespace of the soak is deleted this many turns after it was made.
const NAMESPACE_LIFETIME_TURNS: usize = 5;
const TURN_INTERVAL: Duration = Duration::from_secs(3);

/// Creates a pod that the example's policy selects, and gives whether it got the agent.
async fn create_pod(plane: &ControlPlane, namespace: &str, number: usize) -> Result<bool> {
    let mut pod = fleet::template("app");
    pod["metadata"]["name"] = format!("pod-{number}").into();
    let api = plane.admin.api.clone().with_timeout(Duration::from_secs(120));
    let stored = api.create(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await?;
    Ok(stored["spec"]["initContainers"].is_array())
}

/// Creates many pods at once, and prints how long that took and the operator's peak of memory.
pub async fn burst(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = fleet::prepare(&plane, options).await?;
    let started = Instant::now();
    let creations = (0..BURST_PODS).map(|number| create_pod(&plane, "billing", number));
    let were_injected = futures::future::try_join_all(creations).await?;
    let missed = were_injected.into_iter().filter(|was_injected| !was_injected).count();
    let peak = Usage::of(operator.pid())?.peak_mb;
    println!(
        "{BURST_PODS} pods at once, in {:.0?}: {missed} missed; the operator's peak is {peak:.0} MB",
        started.elapsed()
    );
    ensure!(missed == 0, "pods were missed:\n{}", plane.log_tail("kube-apiserver"));
    operator.stop().await
}

/// One turn of the soak: it fills and changes a new namespace, and deletes an old one.
///
/// Every name is new, so whatever the operator keeps by name shows as growth.
async fn churn(plane: &ControlPlane, operator: &Operator, turn: usize) -> Result<()> {
    let api = &plane.admin.api;
    let namespace = format!("churn-{turn}");
    plane.admin.apply(&fleet::namespace(&namespace), "").await?;
    let collectors = fleet::collectors_path(&namespace);
    for number in 0..2 {
        let name = format!("gateway-{turn}-{number}");
        api.create(&collectors, &fleet::collector(&name)).await?;
        api.merge(&format!("{collectors}/{name}"), &json!({"spec": {"replicas": 2}})).await?;
    }
    for number in 0..4 {
        let mut deployment = fleet::deployment(&namespace, &format!("app-{turn}-{number}"));
        // One asks for a sidecar that does not exist, so that refusals are part of the load.
        if number == 0 {
            deployment["spec"]["template"]["metadata"]["annotations"] =
                json!({"sidecar.opentelemetry.io/inject": "absent"});
        }
        plane.admin.apply(&deployment, "").await?;
        let was_injected = create_pod(plane, &namespace, number).await?;
        ensure!(was_injected, "a pod was missed:\n{}", operator.log());
    }

    // The load also has a new connection to the webhook, with a request that it must reject.
    let stray_request = http::Request::get("/").body(Vec::new())?;
    let response = Operator::client("https", operator.webhook_port)?.request_text(stray_request).await;
    ensure!(response.is_err(), "the webhook answered a request for /");

    if let Some(old) = turn.checked_sub(NAMESPACE_LIFETIME_TURNS) {
        api.delete(&format!("/api/v1/namespaces/churn-{old}"), Deletion::default()).await?;
    }
    Ok(())
}

/// What the operator holds at the end of a minute.
struct Reading {
    usage: Usage,
    tasks: u64,
}

/// Churns for many minutes, and prints what the operator holds after each. It fails if that grows.
pub async fn soak(options: &Options) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let operator = fleet::prepare(&plane, options).await?;
    let mut pace = tokio::time::interval(TURN_INTERVAL);
    let mut turn = 0;
    let mut readings = Vec::new();
    for minute in 1..=u64::from(options.minutes) {
        while operator.started.elapsed().as_secs() < minute * 60 {
            churn(&plane, &operator, turn).await?;
            turn += 1;
            pace.tick().await;
        }
        let usage = Usage::of(operator.pid())?;
        let tasks = operator.metric("binnacle_tasks ").await?;
        println!(
            "minute {minute}, turn {turn}: {:.1} MB, {tasks} tasks, {} threads, {} descriptors",
            usage.resident_mb, usage.threads, usage.descriptors
        );
        readings.push(Reading { usage, tasks });
    }
    ensure_flat("memory", readings.iter().map(|reading| reading.usage.resident_mb))?;
    ensure_flat("tasks", readings.iter().map(|reading| reading.tasks as f64))?;
    ensure_flat("descriptors", readings.iter().map(|reading| reading.usage.descriptors as f64))?;
    operator.stop().await
}
