use std::process::ExitCode;

use binnacle_harness::{ControlPlane, bench, bench_status, cases};
use clap::Parser;

/// Runs cases and benchmarks on a throwaway control plane.
#[derive(Parser)]
enum Command {
    /// Start a control plane, print its kubeconfig, and keep it until interrupted
    ControlPlane,
    /// Run folders of cases against an operator
    Cases(cases::Options),
    /// Measure the CPU of one admission
    Bench(bench::Options),
    /// Measure `binnacle status` beside kubectl
    BenchStatus(bench_status::Options),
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
            Command::BenchStatus(options) => bench_status::run(&options).await.map(|()| true),
            Command::Cases(options) => cases::run(&options).await,
            Command::Bench(options) => bench::run(&options).await.map(|()| true),
        }
    };
    // Dropping the work ends the processes that it started.
    tokio::select! {
        passed = work => Ok(ExitCode::from(u8::from(!passed?))),
        () = binnacle_runtime::shutdown::signalled()? => Ok(ExitCode::FAILURE),
    }
}
