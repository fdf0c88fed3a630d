//! `binnacle-agent history`: writes a profile from the history in a folder.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Error, Result, ensure};
use binnacle_api::moment::{self, Moment, Window};
use binnacle_profile::history::{self, Query};
use binnacle_profile::{Event, Format, Output, Profile, Subject};
use k8s_openapi::jiff::Zoned;

use crate::console::say;

/// The memory for the stacks of one profile.
const MAX_PROFILE_BYTES: usize = 1 << 30;

// The flags of `binnacle-agent history`. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Args {
    /// The folder that `profile --history-dir` writes to
    #[arg(long, value_name = "DIR", default_value = "/var/lib/binnacle-history")]
    history_dir: PathBuf,
    #[arg(long, value_name = "TIME", default_value = "15m", help = format!("The start, {}", moment::HELP))]
    since: Moment,
    /// The end [default: now]
    #[arg(long, value_name = "TIME", requires = "since")]
    until: Option<Moment>,
    /// Show the difference from the time that starts here
    #[arg(long, value_name = "TIME")]
    base_since: Option<Moment>,
    /// The end of that time [default: --since]
    #[arg(long, value_name = "TIME", requires = "base_since")]
    base_until: Option<Moment>,
    #[arg(long, default_value = "cpu", help = Event::HELP)]
    event: Event,
    /// Only the pods of this namespace
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Only the pods with this name
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, value_parser = Format::NAMES, help = Format::HELP)]
    format: Option<String>,
}

/// Runs the command.
pub fn run(args: &Args) -> Result<ExitCode> {
    let now = Zoned::now();
    let window = Window::new(args.since, args.until, &now).map_err(Error::msg)?;
    let base_window =
        args.base_since.map(|since| window.base(since, args.base_until, &now)).transpose().map_err(Error::msg)?;
    let output = Output::open(args.output.as_deref(), args.format.as_deref())?;

    let profile = read(args, window, &now)?;
    let base = base_window.map(|window| read(args, window, &now)).transpose()?;
    let against = base_window.map_or(String::new(), |base| format!(", against {}", base.in_words(&now)));
    let title = window.in_words(&now) + &against;
    say(format_args!("Wrote {}.", output.write(Subject { title: &title, profile: &profile, base: base.as_ref() })?));
    Ok(ExitCode::SUCCESS)
}

fn read(args: &Args, window: Window, now: &Zoned) -> Result<Profile> {
    let query = Query {
        since_millis: window.since_millis,
        until_millis: window.until_millis,
        namespace: args.namespace.clone(),
        workload: args.pod.as_ref().map(|name| format!("Pod/{name}")),
        event: args.event,
        ..Query::default()
    };
    let folder = args.history_dir.display();
    let history = history::read(&args.history_dir, &query, MAX_PROFILE_BYTES);
    let history = history.with_context(|| format!("reading the history in {folder}"))?;
    for gap in history.gaps(&query) {
        say(format_args!("warning: {gap}"));
    }
    ensure!(!history.spans.is_empty(), "{folder} has no history of {}", window.in_words(now));
    Ok(history.profile.as_event(args.event))
}
