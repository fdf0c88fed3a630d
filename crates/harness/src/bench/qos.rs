//! The guard on real cgroups of the sandbox's own: what it spares a server, how fast it acts, and what it costs.

mod cost;
mod latency;
mod nginx;
mod noise;
mod random;
mod sandbox;
mod step;

use std::path::PathBuf;

use anyhow::Result;

use self::sandbox::Sandbox;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    Latency,
    Step,
    Noise,
    Cost,
}

// The benchmark's flags. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Options {
    /// The agent's binary
    #[arg(long)]
    binary: PathBuf,
    #[arg(default_values = ["latency", "step", "noise", "cost"])]
    measures: Vec<Measure>,
}

/// Takes each measure, and prints its result.
pub async fn run(options: &Options) -> Result<()> {
    let sandbox = Sandbox::new(&options.binary).await?;
    for measure in &options.measures {
        match measure {
            Measure::Latency => latency::measure(&sandbox).await?,
            Measure::Step => step::measure(&sandbox).await?,
            Measure::Noise => noise::measure(&sandbox)?,
            Measure::Cost => cost::measure(&sandbox).await?,
        }
    }
    Ok(())
}
