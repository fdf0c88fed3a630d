//! The guard's own CPU and memory on a node with 250 pods, each of which wakes ten times a second beside a hog.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::sandbox::{JOB, PROTECTION, Sandbox};
use crate::usage::Usage;

const WARM_UP: Duration = Duration::from_secs(5);
const TIME: Duration = Duration::from_secs(60);

/// Prints the guard's cost.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    let mut dozing = Vec::new();
    for number in 16..266 {
        dozing.push(sandbox.start_load(&make_pod(sandbox, number)?, "doze")?);
    }
    let _hogs = sandbox.start_hogs(JOB)?;
    // A policy with no control leaves only the measuring.
    for spec in ["", PROTECTION, "cpuSuppression: {}, cpuIdle: true, cpuBurst: {}"] {
        measure_policy(sandbox, spec).await?;
    }
    Ok(())
}

async fn measure_policy(sandbox: &Sandbox, spec: &str) -> Result<()> {
    let guard = sandbox.start_guard(spec)?;
    let pid = guard.id().context("the agent has ended")?;
    sleep(WARM_UP);
    let before = Usage::of(pid)?;
    sleep(TIME);
    let after = Usage::of(pid)?;
    let percent = 100.0 * (after.cpu_seconds - before.cpu_seconds) / TIME.as_secs_f64();
    println!(
        "at 250 pods, with {{{spec}}}: {percent:.2}% of a core, {:.1} MB, {:.1} MB at the peak",
        after.resident_mb, after.peak_mb
    );
    sandbox.stop(guard).await
}

/// Makes the cgroups of a pod with one container, and gives the container's.
///
/// Every fifth pod is BestEffort, and the others have a limit of one core.
fn make_pod(sandbox: &Sandbox, number: u32) -> Result<String> {
    let is_best_effort = number.is_multiple_of(5);
    let class = if is_best_effort { "besteffort" } else { "burstable" };
    let pod = format!("/kubepods/{class}/pod{number:032x}");
    let pause = format!("{pod}/{:064x}", 0);
    let container = format!("{pod}/{:064x}", 1);
    for cgroup in [&pod, &pause, &container] {
        sandbox.make_cgroup(cgroup)?;
    }
    if !is_best_effort {
        sandbox.set_quota(&pod, 100_000)?;
        sandbox.set_quota(&container, 100_000)?;
    }
    Ok(container)
}
