//! `binnacle-harness`: the command that runs the demo, cases, a one-node cluster and benchmarks.

use std::process::ExitCode;

use anyhow::Result;
use binnacle_harness::{ControlPlane, bench, cases, demo, node};
use clap::Parser;

/// Runs cases and benchmarks on a throwaway control plane.
#[derive(Parser)]
enum Command {
    /// Start a control plane, print its kubeconfig, and keep it until interrupted
    ControlPlane,
    /// Start a control plane and the operator, apply the examples, and show what happened
    Demo(demo::Options),
    /// Start a one-node cluster that runs real pods, and run a command beside it; only inside scripts/sandbox.sh
    Node(node::Options),
    /// Run folders of cases against an operator
    Cases(cases::Options),
    /// Measure the operator, beside a peer
    Bench(bench::Options),
    /// Measure the agent's inventory; only inside scripts/sandbox.sh
    BenchInventory(bench::inventory::Options),
    /// Measure the time that the preload library adds to the start of a pod and of a process; only beside `node`
    BenchPreload(bench::preload::Options),
    /// Measure the profiler, beside perf; only inside scripts/sandbox.sh
    BenchProfile(bench::profile::Options),
    /// Measure the guard; only inside scripts/sandbox.sh
    BenchQos(bench::qos::Options),
    /// Measure `binnacle status` beside kubectl
    BenchStatus(bench::status::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let command = Command::parse();
    // Dropping the work ends the processes that it started.
    tokio::select! {
        passed = run(command) => Ok(if passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        () = binnacle_daemon::shutdown::signalled()? => Ok(ExitCode::FAILURE),
    }
}

/// Runs a command, and gives whether what it tested passed.
async fn run(command: Command) -> Result<bool> {
    match command {
        Command::Node(options) => return node::run(&options).await,
        Command::Cases(options) => return cases::run(&options).await,
        Command::ControlPlane => keep_control_plane().await?,
        Command::Demo(options) => demo::run(&options).await?,
        Command::Bench(options) => bench::run(&options).await?,
        Command::BenchInventory(options) => bench::inventory::run(&options).await?,
        Command::BenchPreload(options) => bench::preload::run(&options).await?,
        Command::BenchProfile(options) => bench::profile::run(&options).await?,
        Command::BenchQos(options) => bench::qos::run(&options).await?,
        Command::BenchStatus(options) => bench::status::run(&options).await?,
    }
    Ok(true)
}

async fn keep_control_plane() -> Result<()> {
    let plane = ControlPlane::start().await?;
    println!("export KUBECONFIG={}", plane.kubeconfig().display());
    std::future::pending().await
}
