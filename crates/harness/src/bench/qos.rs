//! The guard on real cgroups of the sandbox's own: what it spares a server, how fast it acts, and what it costs.

mod cost;
mod culprits;
mod latency;
mod nginx;
mod noise;
mod random;
mod sandbox;
mod step;
mod switch;

use std::path::PathBuf;

use anyhow::Result;

use self::sandbox::{JOB, SERVICE, Sandbox};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    Latency,
    Culprits,
    Switch,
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
    #[arg(default_values = ["latency", "culprits", "switch", "step", "noise", "cost"])]
    measures: Vec<Measure>,
    #[command(flatten)]
    latency: latency::Rounds,
}

/// Takes each measure, and prints its result.
pub async fn run(options: &Options) -> Result<()> {
    let sandbox = Sandbox::new(&options.binary).await?;
    for measure in &options.measures {
        sandbox.set_pods(&[JOB, SERVICE])?;
        match measure {
            Measure::Latency => latency::measure(&sandbox, &options.latency).await?,
            Measure::Culprits => culprits::measure(&sandbox).await?,
            Measure::Switch => switch::measure(&sandbox).await?,
            Measure::Step => step::measure(&sandbox).await?,
            Measure::Noise => noise::measure(&sandbox)?,
            Measure::Cost => cost::measure(&sandbox).await?,
        }
    }
    Ok(())
}
