//! `binnacle-agent`: what runs on each node, or by hand on any Linux machine.

mod commands;
mod guard;
mod metrics;
mod otlp;
mod pods;
mod profiler;
mod sessions;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Profiles the CPU of every container on a node, or of one command, and limits best-effort pods to what others leave.
#[derive(Parser)]
#[command(
    name = "binnacle-agent",
    version,
    after_help = "Exit status: 0 for success, 2 for an error, 130 for an interrupted profile, or that of the profiled command."
)]
enum Command {
    /// Sample stacks: of a command, of some processes, or of the node; to a file, or over OTLP
    Profile(Box<commands::profile::Args>),
    /// Throttle best-effort pods by a policy, and audit each change
    Qos(Box<commands::qos::Args>),
    /// Print the records of those changes
    Audit(commands::audit::Args),
    /// Print the container, pod and QoS class of a process
    Identify(commands::identify::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(hide = true, name = profiler::dwarf::COMMAND)]
    ReadDwarf(profiler::dwarf::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Profile(args) => commands::profile::run(&args),
        Command::Qos(args) => commands::qos::run(&args),
        Command::Audit(args) => commands::audit::run(&args),
        Command::Identify(args) => commands::identify::run(&args),
        Command::ReadDwarf(args) => profiler::dwarf::serve(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "binnacle-agent", &mut script);
            commands::print(&script).map(|()| ExitCode::SUCCESS)
        }
    };
    let code = outcome.unwrap_or_else(|error| {
        commands::say(format_args!("error: {error:#}"));
        ExitCode::from(2)
    });
    binnacle_daemon::log::flush();
    code
}
