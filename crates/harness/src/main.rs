use std::process::ExitCode;

use binnacle_harness::{bench, cases};
use clap::Parser;

/// Runs cases and benchmarks on a throwaway control plane.
#[derive(Parser)]
enum Command {
    /// Run folders of cases against an operator
    Cases(cases::Options),
    /// Measure the CPU of one admission
    Bench(bench::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let work = async {
        match Command::parse() {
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
