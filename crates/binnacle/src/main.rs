//! The `binnacle` command: thin shells that bring files or a cluster to the planners, and act on their plans.
//!
//! Modules import only from the layers to their right:
//!
//! ```text
//! commands -> operator -> cluster -> manifests, options, audit -> output, well_known
//! ```

mod audit;
mod cluster;
mod commands;
mod manifests;
mod operator;
mod options;
mod output;
mod well_known;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::operator::Role;

/// The exit status for an error.
const ERROR: u8 = 2;

/// Injects OpenTelemetry agents and collector sidecars into Kubernetes pods, and says why.
#[derive(Parser)]
#[command(
    name = "binnacle",
    version,
    after_help = "Exit status: 0 for success, 1 for a failed check, a finding under --strict or an unfinished repair, 2 for an error, 130 for an interrupted profile or repair."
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
    /// List what the cluster's containers run, and whether each can be instrumented
    Discover(commands::discover::Args),
    /// List the cluster's workloads, and whether each has what it asks for and runs well with it
    Status(commands::status::Args),
    /// Restart the missed, stale and unwanted workloads
    Repair(commands::repair::Args),
    /// Lift the holds that withhold injections after pods failed with them
    Retry(commands::retry::Args),
    /// Say why a workload was slow, from the history on its nodes
    Why(commands::why::Args),
    /// Profile a workload's pods or a node: now, at an earlier time, or against another time or revision
    Profile(commands::profile::Args),
    /// Show the difference between two profiles' files
    Diff(commands::diff::Args),
    /// Show which pods wait for a CPU, and for whom
    Neighbours(commands::neighbours::Args),
    /// Show what the nodes' agents have throttled, restored or evicted, and why
    Audit(commands::audit::Args),
    /// Print the objects that collectors, target allocators and OpAMP bridges become
    Render(commands::render::Args),
    /// Diagnose an installation, and say what to do about each fault
    Check(commands::check::Args),
    /// Prepare to take over from the OpenTelemetry Operator or the CloudWatch agent operator
    #[command(subcommand)]
    Migrate(commands::migrate::Command),
    /// Remove all that would outlive the operator: webhooks, conversion and finalizers
    Detach(commands::detach::Args),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
    /// Print the CustomResourceDefinitions
    Crds(commands::crds::Args),
    /// Serve the admission webhooks and run collectors
    Operator(commands::operator::Args),
    /// Serve the admission webhooks alone
    WebhookServer(commands::operator::Args),
}

/// Moves the flags that stand before the command to the end.
///
/// kubectl takes its flags before the command too, as in `kubectl binnacle --context prod status`.
fn command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let mut command_at = 1;
    while let Some(flag) = args.get(command_at).and_then(|arg| arg.to_str())
        && flag.starts_with('-')
    {
        command_at += if takes_next_argument(flag) { 2 } else { 1 };
    }
    let is_command = args.get(command_at).is_some_and(|name| Cli::command().find_subcommand(name).is_some());
    if command_at > 1 && is_command {
        args[1..].rotate_left(command_at - 1);
    }
    args
}

/// Whether a flag's value is the argument after it.
fn takes_next_argument(flag: &str) -> bool {
    let is_switch =
        matches!(flag, "-A" | "--all-namespaces" | "--insecure-skip-tls-verify" | "--help" | "--version" | "-h" | "-V");
    let is_short_with_value = !flag.starts_with("--") && flag.len() > 2;
    !(is_switch || is_short_with_value || flag.contains('='))
}

fn main() -> ExitCode {
    let outcome = match Cli::parse_from(command_first(std::env::args_os().collect())).command {
        Command::Inject(args) => commands::inject::run(&args),
        Command::Explain(args) => commands::explain::run(&args),
        Command::Discover(args) => commands::discover::run(&args),
        Command::Status(args) => commands::status::run(&args),
        Command::Repair(args) => commands::repair::run(&args),
        Command::Retry(args) => commands::retry::run(&args),
        Command::Why(args) => commands::why::run(&args),
        Command::Profile(args) => commands::profile::run(&args),
        Command::Diff(args) => commands::diff::run(&args),
        Command::Neighbours(args) => commands::neighbours::run(&args),
        Command::Audit(args) => commands::audit::run(&args),
        Command::Check(args) => commands::check::run(&args),
        Command::Migrate(command) => commands::migrate::run(&command),
        Command::Detach(args) => commands::detach::run(&args),
        Command::Completions(args) => commands::completions::run(&args, Cli::command()),
        Command::Crds(args) => commands::crds::run(&args),
        Command::Render(args) => commands::render::run(&args),
        Command::Operator(args) => commands::operator::run(&args, Role::WebhooksAndControllers),
        Command::WebhookServer(args) => commands::operator::run(&args, Role::WebhooksOnly),
    };
    let code = outcome.unwrap_or_else(|error| {
        output::report("error", format_args!("{error:#}"));
        ExitCode::from(ERROR)
    });
    binnacle_daemon::log::flush();
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_before_the_command_move_behind_it() {
        for (given, expected) in [
            ("binnacle status -A", "binnacle status -A"),
            ("binnacle --context prod status -A", "binnacle status -A --context prod"),
            ("binnacle -A --context=prod -nshop status", "binnacle status -A --context=prod -nshop"),
            ("binnacle -n status check", "binnacle check -n status"),
            ("binnacle --context prod unknown", "binnacle --context prod unknown"),
            ("binnacle --context", "binnacle --context"),
        ] {
            let args = command_first(given.split(' ').map(Into::into).collect());
            assert_eq!(args, expected.split(' ').collect::<Vec<_>>());
        }
    }
}
