//! The guard's own CPU and memory on a node with 250 pods.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::sandbox::{JOB, Sandbox};
use crate::usage::Usage;

const WARM_UP: Duration = Duration::from_secs(5);
const TIME: Duration = Duration::from_secs(60);

/// Prints the guard's cost.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    for number in 16..266 {
        make_pod(sandbox, number)?;
    }
    let _hogs = sandbox.start_hogs(JOB)?;
    let guard = sandbox.start_guard("cpuSuppression: {}, cpuIdle: true, cpuBurst: {}")?;
    let pid = guard.id().context("the agent has ended")?;
    sleep(WARM_UP);
    let before = Usage::of(pid)?;
    sleep(TIME);
    let after = Usage::of(pid)?;
    let percent = 100.0 * (after.cpu_seconds - before.cpu_seconds) / TIME.as_secs_f64();
    println!("cost at 250 pods: {percent:.2}% of a core, {:.1} MB", after.resident_mb);
    sandbox.stop(guard).await
}

/// Makes the cgroups of a pod with one container. Every fifth pod is BestEffort, and the others have a limit of one core.
fn make_pod(sandbox: &Sandbox, number: u32) -> Result<()> {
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
    Ok(())
}
