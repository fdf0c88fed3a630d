//! A server's latency beside a hog, under each kind of policy.

use std::fs;
use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_qos::layout::Controller;
use binnacle_qos::snapshot::{Pool, Usage};

use super::nginx::{self, Load};
use super::sandbox::{JOB, SERVICE, Sandbox};
use crate::bench::statistics::spread;

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(8);
const WARM_UP: Duration = Duration::from_secs(2);
/// The policies to compare. `None` is no guard.
const VARIANTS: [Option<&str>; 5] = [
    None,
    Some("cpuSuppression: {policy: cfsQuota}"),
    Some("cpuSuppression: {policy: cfsQuota}, cpuIdle: true"),
    Some("cpuSuppression: {policy: cpuset}"),
    Some("cpuSuppression: {policy: cpuset}, cpuIdle: true"),
];

/// The server's latency in one round, in milliseconds.
struct Latency {
    median: f64,
    p99: f64,
    /// The server's mean wait for a CPU in a request.
    wait: f64,
}

/// One round beside the hog.
struct Trial {
    /// The median, as a multiple of the server's alone.
    median_ratio: f64,
    /// The p99, as a multiple of the server's alone.
    p99_ratio: f64,
    wait: f64,
    /// The share of its budget that the hog used.
    budget_used: f64,
}

/// Prints a table of the variants, which take turns in each round.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let nginx = nginx::start(sandbox, port)?;
    sleep(Duration::from_secs(1));
    let cost = cpu_per_request(sandbox, port)?;
    println!(
        "nginx takes {:.2} ms of CPU a request, and is asked for a quarter of the CPUs",
        cost.as_secs_f64() * 1000.0
    );
    let load = Load { port, clients: sandbox.cpus as u32, gap: cost * 4 };

    let mut baselines = Vec::new();
    let mut results = VARIANTS.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        let alone = round(sandbox, &load)?;
        let _hogs = sandbox.start_hogs(JOB)?;
        for (spec, trials) in VARIANTS.into_iter().zip(&mut results) {
            trials.push(trial(sandbox, &load, spec, &alone).await?);
        }
        baselines.push(alone);
    }

    println!("\n| | Median | p99 | Wait for a CPU, ms | The hog's use of its budget |\n|---|---|---|---|---|");
    println!("| alone, ms | {} | |", cells(&baselines, &[|alone| alone.median, |alone| alone.p99, |alone| alone.wait]));
    for (spec, trials) in VARIANTS.into_iter().zip(results) {
        let cells = cells(
            &trials,
            &[|each| each.median_ratio, |each| each.p99_ratio, |each| each.wait, |each| each.budget_used],
        );
        println!("| {} | {cells} |", spec.unwrap_or("unguarded"));
    }
    sandbox.stop(nginx).await
}

/// The cells of one row: each column's spread over the rounds.
fn cells<T>(rounds: &[T], columns: &[fn(&T) -> f64]) -> String {
    let cell = |column: &fn(&T) -> f64| spread(Vec::from_iter(rounds.iter().map(column)), 2);
    columns.iter().map(cell).collect::<Vec<_>>().join(" | ")
}

fn cpu_per_request(sandbox: &Sandbox, port: u16) -> Result<Duration> {
    const REQUESTS: u32 = 200;
    let before = sandbox.node.cpu_seconds(SERVICE)?;
    for _ in 0..REQUESTS {
        nginx::fetch(port)?;
    }
    Ok(Duration::from_secs_f64((sandbox.node.cpu_seconds(SERVICE)? - before) / f64::from(REQUESTS)))
}

async fn trial(sandbox: &Sandbox, load: &Load, spec: Option<&str>, alone: &Latency) -> Result<Trial> {
    let guard = spec.map(|spec| sandbox.start_guard(spec)).transpose()?;
    // The guard must have seen the load before the measure starts.
    load.run(WARM_UP)?;
    let before = sandbox.node.counters()?;
    let Latency { median, p99, wait } = round(sandbox, load)?;
    let after = sandbox.node.counters()?;
    let usage = Usage::between(&before, &after, &Pool::default(), 0.0).context("a counter was reset")?;
    if let Some(guard) = guard {
        sandbox.stop(guard).await?;
    }
    let budget_used = usage.best_effort / usage.budget(65);
    Ok(Trial { median_ratio: median / alone.median, p99_ratio: p99 / alone.p99, wait, budget_used })
}

fn round(sandbox: &Sandbox, load: &Load) -> Result<Latency> {
    let waited_before = waited(sandbox)?;
    let times = load.run(ROUND)?;
    let percentile = |percent: usize| times.get(times.len() * percent / 100).copied().context("no request was due");
    let wait = (waited(sandbox)? - waited_before) / times.len() as f64;
    Ok(Latency { median: percentile(50)?, p99: percentile(99)?, wait })
}

/// How long the server's processes have been runnable without a CPU, in milliseconds.
fn waited(sandbox: &Sandbox) -> Result<f64> {
    let pids = fs::read_to_string(sandbox.node.layout.folder(Controller::Cpu, SERVICE).join("cgroup.procs"))?;
    let mut nanoseconds = 0.0;
    for pid in pids.lines() {
        let counters = fs::read_to_string(format!("/proc/{pid}/schedstat"))?;
        nanoseconds += counters.split(' ').nth(1).context("the kernel counts no waits")?.parse::<f64>()?;
    }
    Ok(nanoseconds / 1e6)
}
