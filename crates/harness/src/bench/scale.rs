//! Memory and start-up, on a cluster with many workloads and collectors.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::fleet::{self, COLLECTORS};
use super::{Contender, Figures, Options, admission};
use crate::usage::{Usage, cpu_time};
use crate::{ControlPlane, Operator, eventually};

const WORKLOADS_IN_NAMESPACE: usize = 50;
const REST: Duration = Duration::from_secs(10);
/// Go gives memory back only after its next collection, which at rest comes every two minutes.
const LONG_REST: Duration = Duration::from_secs(150);

fn team(workload: usize) -> String {
    format!("team-{}", workload / WORKLOADS_IN_NAMESPACE)
}

/// A Deployment, its ReplicaSet and its pod, as the controllers would make them but with a third of the writes.
async fn add_workload(plane: &ControlPlane, number: usize) -> Result<()> {
    let (api, namespace, name) = (&plane.admin.api, team(number), format!("app-{number}"));
    let owned_by = |owner: &Value| {
        let metadata = &owner["metadata"];
        json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true}])
    };
    let apps = format!("/apis/apps/v1/namespaces/{namespace}");
    let deployment = api.create(&format!("{apps}/deployments"), &fleet::deployment(&namespace, &name)).await?;
    let mut pod = fleet::template(&name);
    pod["metadata"]["labels"]["pod-template-hash"] = "7d9f8b6c54".into();
    let labels = &pod["metadata"]["labels"];
    let metadata =
        json!({"name": format!("{name}-7d9f8b6c54"), "labels": labels, "ownerReferences": owned_by(&deployment)});
    let set = json!({"metadata": metadata, "spec": {"selector": {"matchLabels": labels}, "template": pod}});
    let set = api.create(&format!("{apps}/replicasets"), &set).await?;
    pod["metadata"]["generateName"] = format!("{name}-7d9f8b6c54-").into();
    pod["metadata"]["ownerReferences"] = owned_by(&set);
    let pod = api.create(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await?;
    ensure!(pod["spec"]["initContainers"].is_array(), "the policy did not inject {}", pod["metadata"]);
    Ok(())
}

/// The milliseconds from the operator's start until a check first passes.
async fn time_until(operator: &Operator, check: impl AsyncFn() -> Result<()>) -> Result<f64> {
    while let Err(error) = check().await {
        ensure!(operator.started.elapsed().as_secs() < 300, "{error:#}\n{}", operator.log());
        sleep(Duration::from_millis(5)).await;
    }
    Ok(operator.started.elapsed().as_secs_f64() * 1e3)
}

async fn round(
    plane: &ControlPlane,
    options: &Options,
    contender: Contender,
    review: &[u8],
    workloads: usize,
    figures: &mut Figures,
) -> Result<Operator> {
    let operator = options.launch(plane, contender).await?;
    let (health, webhook) =
        (Operator::client("http", operator.health_port)?, Operator::client("https", operator.webhook_port)?);
    let is_ready = async || Ok(health.request_text(http::Request::get("/readyz").body(Vec::new())?).await.map(drop)?);
    figures.add(contender, "Start to `/readyz`, ms", time_until(&operator, is_ready).await?);
    let injects = async || admission::check_injection(&webhook, review).await;
    figures.add(contender, "Start to the first injected pod, ms", time_until(&operator, injects).await?);
    if contender == Contender::Ours {
        // The peer writes its own default images into the Instrumentation as it starts, which makes the pods stale.
        let surveyed = async || {
            let count = operator.metric(r#"binnacle_workloads{state="current"}"#).await?
                + operator.metric(r#"binnacle_workloads{state="stale"}"#).await?;
            ensure!(count >= workloads as u64, "the survey found only {count} injected workloads");
            Ok(())
        };
        eventually(120, surveyed).await?;
    }
    let rests = async || {
        let before = cpu_time(operator.pid())?;
        sleep(REST).await;
        ensure!(cpu_time(operator.pid())?.saturating_sub(before) < REST / 50, "it never came to rest");
        Ok(())
    };
    eventually(300, rests).await?;
    let usage = Usage::of(operator.pid())?;
    figures.add(contender, "Resident memory at rest, MB", usage.resident_mb);
    figures.add(contender, "Its peak since the start, MB", usage.peak_mb);
    figures.add(contender, "CPU from start to rest, s", usage.cpu_seconds);
    Ok(operator)
}

pub async fn run(options: &Options) -> Result<()> {
    let mut plane = ControlPlane::start().await?;
    let local = fleet::prepare(&plane, options).await?;
    let review = admission::review(&plane).await?;
    let most = *options.workloads.last().context("no size is given")?;
    let teams = (0..most).step_by(WORKLOADS_IN_NAMESPACE).map(team);
    fleet::for_each(teams, async |name| plane.admin.apply(&fleet::namespace(&name), "", "").await.map(drop)).await?;
    let add_collector = async |number| {
        let collector = fleet::collector(&format!("gateway-{number}"));
        Ok(plane.admin.api.create(&fleet::collectors_path("telemetry"), &collector).await.map(drop)?)
    };
    fleet::for_each(0..COLLECTORS, add_collector).await?;
    super::collectors::await_pods(&plane).await?;
    plane.end_controllers();
    local.stop().await?;
    let mut present = 0;
    for &workloads in &options.workloads {
        let local = Operator::local(&plane, &options.binary, &[]).await?;
        fleet::for_each(present..workloads, async |number| add_workload(&plane, number).await).await?;
        local.stop().await?;
        present = workloads;
        let mut figures = Figures::default();
        for number in 1..=options.rounds {
            for contender in options.contenders() {
                let operator = round(&plane, options, contender, &review, workloads, &mut figures).await?;
                if workloads == most && number == options.rounds {
                    sleep(LONG_REST).await;
                    figures.add(contender, "Resident memory 150 s later, MB", Usage::of(operator.pid())?.resident_mb);
                }
                operator.stop().await?;
            }
        }
        figures.print(&format!("{workloads} Deployments with their ReplicaSets and pods, and {COLLECTORS} collectors"));
    }
    Ok(())
}
