//! Benchmarks. Those of the operator run it and, if one is given, a peer by turns on a real control plane.

mod admission;
mod collectors;
mod contender;
mod copies;
mod figures;
mod findings;
mod fleet;
mod growth;
mod inject;
pub mod inventory;
mod kubelet;
mod options;
pub mod preload;
pub mod profile;
pub mod qos;
mod scale;
mod statistics;
pub mod status;
mod stress;

use anyhow::Result;

use self::options::Measure;
pub use self::options::Options;

/// Runs the chosen benchmarks of the operator, and prints their figures.
pub async fn run(options: &Options) -> Result<()> {
    for measure in &options.measures {
        match measure {
            Measure::Admission => admission::run(options).await?,
            Measure::Scale => scale::run(options).await?,
            Measure::Collectors => collectors::run(options).await?,
            Measure::Inject => inject::run(options).await?,
            Measure::Growth => growth::run(options).await?,
            Measure::Burst => stress::burst(options).await?,
            Measure::Soak => stress::soak(options).await?,
        }
    }
    Ok(())
}
