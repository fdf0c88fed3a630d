//! `binnacle-agent`: what runs on each node, or by hand on any Linux machine.

mod bpf;
mod commands;
mod console;
mod guard;
mod history;
mod inventory;
mod metrics;
mod otlp;
mod pods;
mod profile_api;
mod profiler;
mod sessions;
mod waits;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

const ERROR_STATUS: u8 = 2;

/// Reports what runs in a node's containers, profiles their CPU or that of one command, and keeps batch pods from delaying services.
#[derive(Parser)]
#[command(
    name = "binnacle-agent",
    version,
    after_help = "Exit status: 0 for success, 2 for an error, 130 for an interrupted profile, or that of the profiled command."
)]
enum Command {
    /// Sample stacks: of a command, of some processes, or of the node; to a file, a history, or over OTLP
    Profile(Box<commands::profile::Args>),
    /// Write a profile of an earlier time, or the difference between two, from a history
    History(commands::history::Args),
    /// Show which pods wait for a CPU, and for whom
    Neighbours(commands::neighbours::Args),
    /// Hold batch pods back by a policy, and audit each change
    Qos(Box<commands::qos::Args>),
    /// Print the records of those changes
    Audit(commands::audit::Args),
    /// Report what runs in this node's containers, and whether it sends telemetry
    Inventory(commands::inventory::Args),
    /// Print the container, pod and QoS class of a process
    Identify(commands::identify::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(hide = true, name = profiler::dwarf::COMMAND)]
    ReadDwarf(profiler::dwarf::Args),
}

fn main() -> ExitCode {
    let status = match run(Command::parse()) {
        Ok(status) => status,
        Err(error) => {
            console::say(format_args!("error: {error:#}"));
            ExitCode::from(ERROR_STATUS)
        }
    };
    binnacle_daemon::log::flush();
    status
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Profile(args) => commands::profile::run(&args),
        Command::History(args) => commands::history::run(&args),
        Command::Neighbours(args) => commands::neighbours::run(&args),
        Command::Qos(args) => commands::qos::run(&args),
        Command::Audit(args) => commands::audit::run(&args),
        Command::Inventory(args) => commands::inventory::run(&args),
        Command::Identify(args) => commands::identify::run(&args),
        Command::Completions { shell } => print_completions(shell),
        Command::ReadDwarf(args) => profiler::dwarf::serve(&args),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "binnacle-agent", &mut script);
    console::print(&script)?;
    Ok(ExitCode::SUCCESS)
}
