use std::process::ExitCode;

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
    /// Measure the profiler, beside perf; only inside scripts/sandbox.sh
    BenchProfile(bench::profile::Options),
    /// Measure the guard; only inside scripts/sandbox.sh
    BenchQos(bench::qos::Options),
    /// Measure `binnacle status` beside kubectl
    BenchStatus(bench::status::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let work = async {
        match Command::parse() {
            Command::ControlPlane => {
                let plane = ControlPlane::start().await?;
                println!("export KUBECONFIG={}", plane.kubeconfig().display());
                std::future::pending().await
            }
            Command::BenchStatus(options) => bench::status::run(&options).await.map(|()| true),
            Command::Demo(options) => demo::run(&options).await.map(|()| true),
            Command::Node(options) => node::run(&options).await,
            Command::BenchProfile(options) => bench::profile::run(&options).await.map(|()| true),
            Command::BenchQos(options) => bench::qos::run(&options).await.map(|()| true),
            Command::Cases(options) => cases::run(&options).await,
            Command::Bench(options) => bench::run(&options).await.map(|()| true),
        }
    };
    // Dropping the work ends the processes that it started.
    tokio::select! {
        passed = work => Ok(ExitCode::from(u8::from(!passed?))),
        () = binnacle_daemon::shutdown::signalled()? => Ok(ExitCode::FAILURE),
    }
}
