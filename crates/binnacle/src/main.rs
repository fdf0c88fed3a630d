//! The `binnacle` command: thin shells that bring files or a cluster to the planners, and act on their plans.

mod audit;
mod commands;
mod fleet;
mod lookup;
mod manifests;
mod operator;
mod options;
mod published;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Injects OpenTelemetry agents and collector sidecars into Kubernetes pods, and says why.
#[derive(Parser)]
#[command(
    name = "binnacle",
    version,
    after_help = "Exit status: 0 for success, 1 for a finding under --strict or an unfinished repair, 2 for an error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print manifests with their pods changed as admission would change them
    Inject(commands::inject::Args),
    /// Say what is injected into a workload or refused, and why
    Explain(commands::explain::Args),
    /// List the cluster's workloads as current, missed, stale, unwanted or refused
    Status(commands::status::Args),
    /// Restart the missed, stale and unwanted workloads
    Repair(commands::repair::Args),
    /// Print the objects that collectors, target allocators and OpAMP bridges become
    Render(commands::render::Args),
    /// Print the CustomResourceDefinitions
    Crds(commands::crds::Args),
    /// Serve the admission webhooks and run collectors
    Operator(operator::Args),
    /// Serve the admission webhooks alone
    WebhookServer(operator::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Inject(args) => commands::inject::run(&args),
        Command::Explain(args) => commands::explain::run(&args),
        Command::Status(args) => commands::status::run(&args),
        Command::Repair(args) => commands::repair::run(&args),
        Command::Crds(args) => commands::crds::run(&args),
        Command::Render(args) => commands::render::run(&args),
        Command::Operator(args) => operator::run(&args, true),
        Command::WebhookServer(args) => operator::run(&args, false),
    };
    outcome.unwrap_or_else(|error| {
        commands::report("error", format_args!("{error:#}"));
        ExitCode::from(2)
    })
}
