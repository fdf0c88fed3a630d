//! Benchmarks. Those of the operator run it and, if one is given, a peer by turns on a real control plane.

mod admission;
mod collectors;
mod fleet;
mod growth;
mod inject;
pub mod profile;
pub mod qos;
mod scale;
pub mod status;
mod stress;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::{ControlPlane, Operator};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    /// CPU and latency of one admission
    Admission,
    /// Memory and start-up on a large cluster
    Scale,
    /// API requests to bring collectors up, and at rest
    Collectors,
    /// `inject` on many documents
    Inject,
    /// Planning with ten times the variables, volumes or policies; fails if the cost grows much faster
    Growth,
    /// 2,000 pods at once; fails if one is missed
    Burst,
    /// Lasting churn; fails if memory, tasks or descriptors grow
    Soak,
}

#[derive(clap::Args)]
pub struct Options {
    /// A release build of binnacle
    #[arg(long)]
    binary: PathBuf,
    /// The OpenTelemetry Operator's binary
    #[arg(long)]
    peer: Option<PathBuf>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The sizes for `scale` and `inject`, from the smallest
    #[arg(long, value_delimiter = ',', default_values_t = [1000, 10_000])]
    workloads: Vec<usize>,
    /// The length of `soak`
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(3..))]
    minutes: u8,
    #[arg(default_values = ["admission", "scale", "collectors", "inject"])]
    measures: Vec<Measure>,
}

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

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Ours,
    Peer,
}

impl Options {
    fn contenders(&self) -> impl Iterator<Item = Contender> {
        [Contender::Ours].into_iter().chain(self.peer.as_ref().map(|_| Contender::Peer))
    }

    /// With the flags that its chart gives it, and no webhook registered. It is not waited for.
    async fn launch(&self, plane: &ControlPlane, contender: Contender) -> Result<Operator> {
        match self.peer.as_ref().filter(|_| contender == Contender::Peer) {
            Some(peer) => Operator::launch_peer(plane, peer, false, &[]).await,
            None => {
                let folder = format!("--cert-dir={}", plane.webhook_certificate()?.display());
                Operator::launch(
                    plane,
                    &self.binary,
                    &[&folder, "--metrics-secure=false", "--create-rbac-permissions=false"],
                )
                .await
            }
        }
    }
}

/// The median, and the range.
fn spread(mut values: Vec<f64>, decimals: usize) -> String {
    values.sort_by(f64::total_cmp);
    match values[..] {
        [] => "not measured".into(),
        [least, .., most] | [least @ most] => {
            format!("{:.decimals$} ({least:.decimals$} to {most:.decimals$})", values[values.len() / 2])
        }
    }
}

/// Fails if the last third of the readings exceeds the middle third by a tenth.
fn ensure_flat<const N: usize>(names: [&str; N], readings: &[[f64; N]]) -> Result<()> {
    let third = readings.len() / 3;
    for (index, name) in names.into_iter().enumerate() {
        let mean =
            |from: usize| readings[from..from + third].iter().map(|each| each[index]).sum::<f64>() / third as f64;
        let (middle, last) = (mean(third), mean(readings.len() - third));
        ensure!(last <= middle * 1.1, "{name} grew from {middle:.1} to {last:.1}");
    }
    Ok(())
}

/// Named figures of each contender, round by round.
#[derive(Default)]
struct Figures(Vec<(&'static str, [Vec<f64>; 2])>);

impl Figures {
    fn add(&mut self, contender: Contender, name: &'static str, value: f64) {
        let at = self.0.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.0.push((name, Default::default()));
            self.0.len() - 1
        });
        self.0[at].1[contender as usize].push(value);
    }

    fn print(self, title: &str) {
        println!("\n{title}\n\n| | binnacle | Peer | Ratio |\n|---|---|---|---|");
        for (name, [ours, theirs]) in self.0 {
            let ratios = ours
                .iter()
                .zip(&theirs)
                .map(|(ours, theirs)| ours / theirs)
                .filter(|ratio| ratio.is_finite())
                .collect();
            println!("| {name} | {} | {} | {} |", spread(ours, 1), spread(theirs, 1), spread(ratios, 3));
        }
    }
}
