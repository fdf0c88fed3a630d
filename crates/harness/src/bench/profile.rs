//! The profiler's completeness and cost. In the sandbox, "every process" means only those that this starts.

mod completeness;
mod cost;
mod history;
mod off_cpu;
mod real_programs;
mod shares;
mod workspace;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::cost::Load;
use self::workspace::Workspace;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    Deep,
    Short,
    Perf,
    Steady,
    Churn,
    Mixed,
    Runtimes,
    Shares,
    OffCpu,
    History,
}

/// The flags of `bench-profile`.
#[derive(clap::Args)]
pub struct Options {
    /// The agent's binary
    #[arg(long)]
    binary: PathBuf,
    /// The folder that `scripts/runtimes.sh` prints
    #[arg(long)]
    runtimes: PathBuf,
    /// The length of `churn`
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(3..))]
    minutes: u8,
    #[arg(default_values = ["deep", "short", "perf", "runtimes", "shares", "off-cpu", "history", "steady", "mixed", "churn"])]
    measures: Vec<Measure>,
}

/// Runs the chosen benchmarks of the profiler, and prints their figures.
pub async fn run(options: &Options) -> Result<()> {
    ensure!(std::env::var_os("BINNACLE_SANDBOX").is_some(), "run this through scripts/sandbox.sh");
    let workspace = Workspace::new(&options.binary, &options.runtimes).await?;
    for measure in &options.measures {
        match measure {
            Measure::Deep => completeness::deep(&workspace).await?,
            Measure::Short => completeness::short_lived(&workspace).await?,
            Measure::Perf => {
                cost::beside_perf(&workspace, 10).await?;
                cost::beside_perf(&workspace, 30).await?;
            }
            Measure::Steady => cost::continuous(&workspace, Load::Steady, 4).await?,
            Measure::Mixed => cost::continuous(&workspace, Load::Mixed, 4).await?,
            Measure::Runtimes => real_programs::coverage(&workspace).await?,
            Measure::Shares => shares::beside_own_profilers(&workspace).await?,
            Measure::OffCpu => off_cpu::run(&workspace).await?,
            Measure::History => history::run(&workspace).await?,
            Measure::Churn => cost::continuous(&workspace, Load::Churn, usize::from(options.minutes) + 1).await?,
        }
    }
    Ok(())
}
