//! `binnacle profile`: asks the agents on the nodes for a profile, now or from their histories, and merges their answers.

mod earlier;
mod live;
mod scope;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use binnacle_profile::{Event, Format, Output, Subject};

use self::earlier::EarlierFlags;
use self::live::LiveFlags;
use self::scope::Scope;
use super::agents::{AgentFlags, PROFILER};
use super::{Connection, block_on, exit_code};
use crate::output::report;

/// The flags of `binnacle profile`.
#[derive(clap::Args)]
pub struct Args {
    /// A workload, pod or node, as in deployment/cart, deployment cart or node/worker-1
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    workload: Vec<String>,
    /// Its namespace [default: the kubeconfig's; for a node, all]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, value_parser = Format::NAMES, help = Format::HELP)]
    format: Option<String>,
    #[arg(long, default_value = "cpu", help = Event::HELP)]
    event: Event,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    earlier: EarlierFlags,
    #[command(flatten)]
    connection: Connection,
}

/// Writes the profile. The exit status is 1 if a node is left out.
pub fn run(args: &Args) -> Result<ExitCode> {
    args.live.check()?;
    let output = Output::open(args.output.as_deref(), args.format.as_deref())?;
    block_on(profile(args, output))
}

async fn profile(args: &Args, output: Output) -> Result<ExitCode> {
    let times = args.earlier.times()?;
    let (api, default_namespace) = args.connection.connect().await?;
    let scope = Scope::parse(&args.workload, args.namespace.as_deref(), &default_namespace)?;
    let agents = args.agents.find(&api, PROFILER, scope.namespace()).await?;

    if let Some(times) = times {
        let found = args.earlier.fetch(&times, &scope, args.event, &agents, &api).await?;
        report(
            "wrote",
            output.write(Subject { title: &found.title, profile: &found.profile, base: found.base.as_ref() })?,
        );
        return Ok(exit_code(found.lacks_nodes));
    }
    let mut sampled = args.live.sample(&scope, args.event, &agents, &api).await?;
    report("wrote", output.write(Subject { title: &scope.to_string(), profile: &sampled.profile, base: None })?);
    // A signal may also have come while the profile was being fetched or written.
    let late_signal = sampled.signals.pending().await;
    Ok(sampled.signal.or(late_signal).unwrap_or(exit_code(sampled.lacks_nodes)))
}
