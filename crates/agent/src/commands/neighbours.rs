//! `binnacle-agent neighbours`: measures for a while which pods of this machine wait for a CPU, and for whom.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_api::neighbours;
use binnacle_api::text::Text;
use binnacle_linux::host;
use binnacle_qos::layout::Roots;
use binnacle_qos::waits::Reading;
use parking_lot::Mutex;

use super::parse::{Format, duration};
use super::pod_cgroups::PodCgroups;
use crate::console::{print, say};
use crate::guard::read_pods;
use crate::waits::{Seen, Watcher};

/// The kernel's table of culprits is bounded, so it is emptied this often.
const INTERVAL: Duration = Duration::from_secs(1);

// The flags of `binnacle-agent neighbours`. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Args {
    /// How long to measure
    #[arg(short, long, default_value = "10s", value_parser = duration)]
    duration: Duration,
    /// A List of Pods, as `kubectl get pods -o json` or `-o yaml` prints it, for their names [default: show UIDs]
    #[arg(long, value_name = "FILE")]
    pods: Option<PathBuf>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: Format,
    #[command(flatten)]
    cgroups: PodCgroups,
}

/// Runs the command.
pub fn run(args: &Args) -> Result<ExitCode> {
    let pods = args.pods.as_deref().map(read_pods).transpose()?.map(Arc::new);
    let node = args.cgroups.find(Roots { proc: "/proc".into(), ..Roots::default() })?;
    let seen = Arc::new(Mutex::new(Seen::default()));
    let mut watcher = Watcher::start(node, !args.cgroups.no_bpf, seen.clone());
    let missing = seen.lock().missing.clone();
    if let Some(missing) = &missing {
        say(format_args!("warning: {missing}"));
    }

    let end = Instant::now() + args.duration;
    let mut sum = Reading::default();
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        std::thread::sleep(left.min(INTERVAL));
        sum.add(&watcher.read(pods.as_ref()));
    }

    let mut report = sum.report(&host::name(), missing);
    report.drop_negligible();
    if report.victims.is_empty() {
        say(neighbours::NOBODY_WAITS);
    }
    let answer = neighbours::Answer { nodes: vec![report] };
    let text = match args.output {
        Format::Text => answer.text(),
        Format::Json => Text::json(&answer)?,
    };
    print(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
