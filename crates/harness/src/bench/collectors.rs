//! The API requests that bring collectors up, by the API server's own audit log. Each round has a new control plane.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{self, COLLECTORS};
use super::{Figures, Options};
use crate::{ControlPlane, Operator, eventually};

const QUIET: Duration = Duration::from_secs(5);
const REST: Duration = Duration::from_secs(30);

pub async fn await_pods(plane: &ControlPlane) -> Result<()> {
    let all_exist = async || {
        sleep(Duration::from_secs(1)).await;
        let page = plane.admin.api.get("/api/v1/namespaces/telemetry/pods?limit=1").await?.unwrap_or_default();
        ensure!(page["metadata"]["remainingItemCount"] == COLLECTORS - 1, "not all collectors have a pod");
        Ok(())
    };
    eventually(300, all_exist).await
}

/// The Lease is left out, since its requests count time and not work.
fn requests(plane: &ControlPlane) -> Result<Vec<String>> {
    Ok(plane.operator_requests()?.into_iter().filter(|request| !request.contains(" leases ")).collect())
}

/// How many requests there have been, once no more come.
async fn await_quiet(plane: &ControlPlane) -> Result<usize> {
    let quiet = async || {
        let before = requests(plane)?.len();
        sleep(QUIET).await;
        ensure!(requests(plane)?.len() == before, "the requests do not end");
        Ok(before)
    };
    eventually(300, quiet).await
}

fn writes(requests: &[String]) -> f64 {
    requests.iter().filter(|request| !["get ", "list ", "watch "].iter().any(|verb| request.starts_with(verb))).count()
        as f64
}

pub async fn run(options: &Options) -> Result<()> {
    let mut figures = Figures::default();
    for contender in (0..options.rounds).flat_map(|_| options.contenders()) {
        let (plane, path) = (ControlPlane::start().await?, fleet::collectors_path("telemetry"));
        let local = Operator::local(&plane, &options.binary, &[]).await?;
        plane.admin.create_namespace("telemetry").await?;
        // No webhook is registered later, so both get a resource that already has its defaults.
        let defaulted = plane.admin.api.create(&format!("{path}?dryRun=All"), &fleet::collector("any")).await?;
        local.stop().await?;
        let operator = options.launch(&plane, contender).await?;
        let before = await_quiet(&plane).await?;
        let add = async |number| {
            let mut collector = defaulted.clone();
            collector["metadata"] = json!({"name": format!("gateway-{number}")});
            Ok(plane.admin.api.create(&path, &collector).await.map(drop)?)
        };
        fleet::for_each(0..COLLECTORS, add).await?;
        await_pods(&plane).await?;
        let after = await_quiet(&plane).await?;
        sleep(REST).await;
        let all = requests(&plane)?;
        figures.add(contender, "Requests", (after - before) as f64);
        figures.add(contender, "Of those, writes", writes(&all[before..after]));
        figures.add(contender, "Writes in 30 s at rest", writes(&all[after..]));
        operator.stop().await?;
    }
    figures.print(&format!("Bringing {COLLECTORS} collectors up"));
    Ok(())
}
