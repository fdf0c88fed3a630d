//! How the cost of `binnacle inject` grows with its input.

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::fleet;
use super::options::Options;
use super::statistics::spread;
use crate::usage::run_measured;

/// Prints the time and memory of `inject` for each size.
pub async fn run(options: &Options) -> Result<()> {
    println!("\n| Documents | `inject`, s | Peak memory, MB |\n|---|---|---|");
    for &count in &options.workloads {
        let input = tempfile::NamedTempFile::new()?;
        std::fs::write(&input, manifests(count))?;
        let mut times = Vec::new();
        let mut peaks = Vec::new();
        for _ in 0..options.rounds {
            let run = run_measured(Command::new(&options.binary).args(["inject", "-f"]).arg(input.path())).await?;
            ensure!(run.output.matches("-javaagent:").count() >= count, "not every document was injected");
            times.push(run.seconds);
            peaks.push(run.peak_mb);
        }
        println!("| {count} | {} | {} |", spread(times, 2), spread(peaks, 0));
    }
    Ok(())
}

/// The example's policy, and so many Deployments that it selects.
fn manifests(deployments: usize) -> String {
    let mut text = String::from(include_str!("../../../../examples/policy.yaml"));
    for number in 0..deployments {
        let deployment = fleet::deployment("billing", &format!("app-{number}"));
        text += "---\n";
        text += &binnacle_yaml::write(&deployment, binnacle_yaml::Style::MANIFEST);
    }
    text
}
