//! How the cost of `binnacle inject` grows with its input.

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::{Options, fleet, spread};
use crate::usage::run_measured;

pub async fn run(options: &Options) -> Result<()> {
    println!("\n| Documents | `inject`, s | Peak memory, MB |\n|---|---|---|");
    for &count in &options.workloads {
        let (input, mut text) =
            (tempfile::NamedTempFile::new()?, String::from(include_str!("../../../../examples/policy.yaml")));
        for number in 0..count {
            text += "---\n";
            text += &binnacle_yaml::write(
                &fleet::deployment("billing", &format!("app-{number}")),
                binnacle_yaml::Style::MANIFEST,
            );
        }
        std::fs::write(&input, text)?;
        let (mut times, mut peaks) = (Vec::new(), Vec::new());
        for _ in 0..options.rounds {
            let (seconds, peak, output) =
                run_measured(Command::new(&options.binary).args(["inject", "-f"]).arg(input.path())).await?;
            ensure!(output.matches("-javaagent:").count() >= count, "not every document was injected");
            times.push(seconds);
            peaks.push(peak);
        }
        println!("| {count} | {} | {} |", spread(times, 2), spread(peaks, 0));
    }
    Ok(())
}
