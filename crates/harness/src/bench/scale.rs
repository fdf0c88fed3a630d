//! Memory and start-up, on a cluster with many workloads, their findings, and collectors.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::contender::Contender;
use super::figures::Figures;
use super::findings::{self, INVENTORY_FLAG};
use super::fleet::{self, COLLECTORS};
use super::options::Options;
use super::{admission, collectors, copies, kubelet};
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::usage::{Usage, cpu_time};
use crate::wait::eventually;

const WORKLOADS_IN_NAMESPACE: usize = 50;
const TEMPLATE_HASH: &str = "7d9f8b6c54";
/// An operator is at rest once it has used under 2% of a core for this long.
const REST_TIME: Duration = Duration::from_secs(10);
/// Go gives memory back only after its next collection, which at rest comes every two minutes.
const LONG_REST_TIME: Duration = Duration::from_secs(150);

/// Grows one cluster to each size in turn, and prints a table for each.
pub async fn run(options: &Options) -> Result<()> {
    let mut plane = ControlPlane::start().await?;
    let local = fleet::prepare(&plane, options).await?;
    let review = admission::review(&plane).await?;
    let largest = *options.workloads.last().context("no size is given")?;
    add_namespaces(&plane, largest).await?;
    add_collectors(&plane).await?;
    plane.end_controllers();
    local.stop().await?;

    fill_first_namespace(&plane, options).await?;

    let mut present = WORKLOADS_IN_NAMESPACE;
    for &workloads in &options.workloads {
        let namespaces = Vec::from_iter((present..workloads).step_by(WORKLOADS_IN_NAMESPACE).map(namespace_of));
        copies::copy_namespace(&plane, &namespace_of(0), &namespaces).await?;
        present += namespaces.len() * WORKLOADS_IN_NAMESPACE;

        let mut figures = Figures::default();
        for round in 1..=options.rounds {
            let is_last = workloads == largest && round == options.rounds;
            for contender in Contender::all(options) {
                let mut record = |name, value| figures.add(contender, name, value);
                let operator = contender.launch_with(&plane, options, &[INVENTORY_FLAG]).await?;
                let clients = Clients::of(&operator)?;
                measure_start(&operator, &clients, &review, &mut record).await?;
                if contender == Contender::Binnacle {
                    await_survey(&operator, workloads).await?;
                }
                measure_rest(&operator, &mut record).await?;
                if contender == Contender::Binnacle {
                    ensure!(findings::writes(&operator).await == 0, "a start wrote findings again");
                }
                drop(clients);
                if is_last {
                    sleep(LONG_REST_TIME).await;
                    record("Resident memory 150 s later, MB", Usage::of(operator.pid())?.resident_mb);
                }
                operator.stop().await?;
            }
        }
        figures.print(&format!(
            "{workloads} Deployments with their ReplicaSets, pods and findings, and {COLLECTORS} collectors"
        ));
    }
    Ok(())
}

/// Creates one namespace's workloads through admission, and has their findings recorded. All others are copies.
async fn fill_first_namespace(plane: &ControlPlane, options: &Options) -> Result<()> {
    let local = Operator::local(plane, &options.binary, &[fleet::PRELOAD_FLAG, INVENTORY_FLAG]).await?;
    // Under `auto`, a first pod would start without its agent.
    findings::set_policy(plane, "java").await?;
    findings::await_policy(plane, &namespace_of(0)).await?;
    fleet::for_each(0..WORKLOADS_IN_NAMESPACE, async |number| add_workload(plane, number).await).await?;
    findings::await_recorded(&local, WORKLOADS_IN_NAMESPACE).await?;
    findings::set_policy(plane, "auto").await?;
    local.stop().await?;
    Ok(())
}

fn namespace_of(workload: usize) -> String {
    format!("team-{:05}", workload / WORKLOADS_IN_NAMESPACE)
}

async fn add_namespaces(plane: &ControlPlane, workloads: usize) -> Result<()> {
    let names = (0..workloads).step_by(WORKLOADS_IN_NAMESPACE).map(namespace_of);
    fleet::for_each(names, async |name| plane.admin.apply(&findings::namespace(&name), "").await.map(drop)).await
}

async fn add_collectors(plane: &ControlPlane) -> Result<()> {
    let add_collector = async |number| {
        let collector = fleet::collector(&format!("gateway-{number}"));
        plane.admin.api.create(&fleet::collectors_path("telemetry"), &collector).await?;
        Ok(())
    };
    fleet::for_each(0..COLLECTORS, add_collector).await?;
    collectors::await_pods(plane).await
}

/// Creates a Deployment, its ReplicaSet, its pod and its report, as the controllers and the agent would.
async fn add_workload(plane: &ControlPlane, number: usize) -> Result<()> {
    let api = &plane.admin.api;
    let namespace = namespace_of(number);
    let name = format!("app-{number}");
    let apps = format!("/apis/apps/v1/namespaces/{namespace}");
    let deployment = api.create(&format!("{apps}/deployments"), &fleet::deployment(&namespace, &name)).await?;

    let mut pod = fleet::template(&name);
    pod["metadata"]["labels"]["pod-template-hash"] = TEMPLATE_HASH.into();
    let labels = &pod["metadata"]["labels"];
    let replica_set = json!({
        "metadata": {"name": format!("{name}-{TEMPLATE_HASH}"), "labels": labels, "ownerReferences": owned_by(&deployment)},
        "spec": {"selector": {"matchLabels": labels}, "template": pod},
    });
    let replica_set = api.create(&format!("{apps}/replicasets"), &replica_set).await?;

    pod["metadata"]["generateName"] = format!("{name}-{TEMPLATE_HASH}-").into();
    pod["metadata"]["ownerReferences"] = owned_by(&replica_set);
    // No node has two pods of one namespace, so each pod has a report of its own, which is the dearest case.
    pod["spec"]["nodeName"] = format!("node-{number}").into();
    let pod = api.create(&format!("/api/v1/namespaces/{namespace}/pods"), &pod).await?;
    ensure!(pod["spec"]["initContainers"].is_array(), "the policy did not inject {}", pod["metadata"]);
    kubelet::report_ready(api, &pod).await?;
    findings::report(api, &pod).await
}

/// The `ownerReferences` of an object that `owner` controls.
fn owned_by(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true}])
}

/// Clients of an operator's ports. Their connections stay open while it comes to rest, as an API server's would.
struct Clients {
    health: kube::Client,
    webhook: kube::Client,
}

impl Clients {
    fn of(operator: &Operator) -> Result<Self> {
        Ok(Self {
            health: Operator::client("http", operator.health_port)?,
            webhook: Operator::client("https", operator.webhook_port)?,
        })
    }
}

/// Times an operator that was just launched, until it is ready and until it injects.
async fn measure_start(
    operator: &Operator,
    clients: &Clients,
    review: &[u8],
    record: &mut impl FnMut(&'static str, f64),
) -> Result<()> {
    let is_ready = async || {
        clients.health.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
        Ok(())
    };
    record("Start to `/readyz`, ms", milliseconds_until(operator, is_ready).await?);
    let injects = async || admission::check_injection(&clients.webhook, review).await;
    record("Start to the first injected pod, ms", milliseconds_until(operator, injects).await?);
    Ok(())
}

/// The time from the operator's start until a check first passes.
async fn milliseconds_until(operator: &Operator, check: impl AsyncFn() -> Result<()>) -> Result<f64> {
    while let Err(error) = check().await {
        ensure!(operator.started.elapsed().as_secs() < 300, "{error:#}\n{}", operator.log());
        sleep(Duration::from_millis(5)).await;
    }
    Ok(operator.started.elapsed().as_secs_f64() * 1e3)
}

/// Waits until binnacle's survey has found every workload with its report, and its watch every pod, so that their cost is counted.
async fn await_survey(operator: &Operator, workloads: usize) -> Result<()> {
    let has_surveyed = async || {
        let current = operator.metric(r#"binnacle_workloads{state="current"}"#).await?;
        // The peer writes its own default images into the Instrumentation as it starts, which makes the pods stale.
        let stale = operator.metric(r#"binnacle_workloads{state="stale"}"#).await?;
        let count = current + stale;
        ensure!(count >= workloads as u64, "the survey found only {count} injected workloads");
        let sending = operator.metric(findings::SENDING).await?;
        ensure!(sending >= workloads as u64, "the survey found only {sending} workloads that send");
        let watched = operator.metric("binnacle_watched_pods").await?;
        ensure!(watched >= workloads as u64, "the leader watches only {watched} pods");
        Ok(())
    };
    eventually(600, has_surveyed).await
}

/// Waits until the operator is at rest, and records what it has used by then.
async fn measure_rest(operator: &Operator, record: &mut impl FnMut(&'static str, f64)) -> Result<()> {
    let is_at_rest = async || {
        let before = cpu_time(operator.pid())?;
        sleep(REST_TIME).await;
        let used = cpu_time(operator.pid())?.saturating_sub(before);
        ensure!(used < REST_TIME / 50, "it never came to rest");
        Ok(())
    };
    eventually(300, is_at_rest).await?;
    let usage = Usage::of(operator.pid())?;
    record("Resident memory at rest, MB", usage.resident_mb);
    record("Its peak since the start, MB", usage.peak_mb);
    record("CPU from start to rest, s", usage.cpu_seconds);

    let before = cpu_time(operator.pid())?;
    sleep(2 * REST_TIME).await;
    let used = cpu_time(operator.pid())?.saturating_sub(before);
    record("CPU at rest, ms a second", used.as_secs_f64() * 1e3 / (2 * REST_TIME).as_secs_f64());
    Ok(())
}
