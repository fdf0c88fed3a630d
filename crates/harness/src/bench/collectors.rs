//! The API requests that bring collectors up, by the API server's own audit log. Each round has a new control plane.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::sleep;

use super::contender::Contender;
use super::figures::Figures;
use super::fleet::{self, COLLECTORS};
use super::options::Options;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;
use crate::wait::eventually;

/// The time without a request after which an operator counts as done.
const QUIET_TIME: Duration = Duration::from_secs(5);
const REST_TIME: Duration = Duration::from_secs(30);

/// Waits until every collector in the namespace `telemetry` has a pod.
pub async fn await_pods(plane: &ControlPlane) -> Result<()> {
    let all_exist = async || {
        sleep(Duration::from_secs(1)).await;
        let page = plane.admin.api.get("/api/v1/namespaces/telemetry/pods?limit=1").await?.unwrap_or_default();
        ensure!(page["metadata"]["remainingItemCount"] == COLLECTORS - 1, "not all collectors have a pod");
        Ok(())
    };
    eventually(300, all_exist).await
}

/// The operator's requests so far. Those for the Lease are left out, since they count time and not work.
fn requests(plane: &ControlPlane) -> Result<Vec<String>> {
    Ok(plane.operator_requests()?.into_iter().filter(|request| !request.contains(" leases ")).collect())
}

/// Waits until no more requests come, and gives how many there have been.
async fn await_quiet(plane: &ControlPlane) -> Result<usize> {
    let quiet = async || {
        let before = requests(plane)?.len();
        sleep(QUIET_TIME).await;
        ensure!(requests(plane)?.len() == before, "the requests do not end");
        Ok(before)
    };
    eventually(300, quiet).await
}

fn count_writes(requests: &[String]) -> f64 {
    let is_read = |request: &str| ["get ", "list ", "watch "].iter().any(|verb| request.starts_with(verb));
    requests.iter().filter(|request| !is_read(request)).count() as f64
}

/// Measures the contenders by turns, and prints the table.
pub async fn run(options: &Options) -> Result<()> {
    let mut figures = Figures::default();
    for _ in 0..options.rounds {
        for contender in Contender::all(options) {
            measure(options, contender, &mut figures).await?;
        }
    }
    figures.print(&format!("Bringing {COLLECTORS} collectors up"));
    Ok(())
}

async fn measure(options: &Options, contender: Contender, figures: &mut Figures) -> Result<()> {
    let plane = ControlPlane::start().await?;
    let path = fleet::collectors_path("telemetry");
    let local = Operator::local(&plane, &options.binary, &[]).await?;
    plane.admin.create_namespace("telemetry").await?;
    // No webhook is registered later, so both get a resource that already has its defaults.
    let defaulted = plane.admin.api.dry_run().create(&path, &fleet::collector("any")).await?;
    local.stop().await?;

    let operator = contender.launch(&plane, options).await?;
    let before = await_quiet(&plane).await?;
    let add_collector = async |number| {
        let mut collector = defaulted.clone();
        collector["metadata"] = json!({"name": format!("gateway-{number}")});
        plane.admin.api.create(&path, &collector).await?;
        Ok(())
    };
    fleet::for_each(0..COLLECTORS, add_collector).await?;
    await_pods(&plane).await?;
    let after = await_quiet(&plane).await?;
    sleep(REST_TIME).await;

    let all = requests(&plane)?;
    figures.add(contender, "Requests", (after - before) as f64);
    figures.add(contender, "Of those, writes", count_writes(&all[before..after]));
    figures.add(contender, "Writes in 30 s at rest", count_writes(&all[after..]));
    operator.stop().await
}
