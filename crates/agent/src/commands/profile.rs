//! `binnacle-agent profile`

mod history_flags;
mod run;
mod sink;
mod target;

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use binnacle_daemon::shutdown::{Shutdown, Signals};
use binnacle_profile::{Event, Format, Output};

use self::history_flags::HistoryFlags;
use self::run::Run;
use self::sink::{Continuous, Sink};
use self::target::{Ending, Target};
use super::parse::{address, duration, loopback};
use super::tasks::{block_on, serve};
use crate::console::start_logging;
use crate::history::HistoryApi;
use crate::otlp::{self, Exporter};
use crate::pods::{PodFlags, Pods};
use crate::profile_api::ProfileApi;
use crate::profiler::{self, Filter, Options, ProfileMetrics, Sampler};
use crate::sessions::Sessions;

// The command's flags. A doc comment here would become its help.
#[derive(clap::Args)]
#[command(
    after_help = "Without -o, profiles go to OTEL_EXPORTER_OTLP_ENDPOINT and --history-dir, or else as a table to a terminal. With no filter, every process is sampled."
)]
pub struct Args {
    /// Write one profile to this file, or - for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "listen")]
    output: Option<PathBuf>,
    #[arg(long, value_parser = Format::NAMES, conflicts_with = "listen", help = Format::HELP)]
    format: Option<String>,
    #[arg(long, help = format!("{} [default: cpu; for a history, wall]", Event::HELP))]
    event: Option<Event>,
    /// Sample waits as on a kernel that is older than 6.16
    #[arg(long, hide = true)]
    resume_at_system_calls: bool,
    /// Samples a second on each CPU [default: 99 for one profile, 19 as a daemon]
    #[arg(short = 'F', long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(1..=10000))]
    frequency: Option<u32>,
    /// Stop sampling after this long; a command runs on to its end [default: when the processes end, or at Ctrl-C]
    #[arg(short, long, value_parser = duration)]
    duration: Option<Duration>,
    /// Sample only this process and its descendants; can be repeated
    #[arg(short, long, value_name = "N", value_delimiter = ',', conflicts_with = "command", help_heading = "Filters")]
    pid: Vec<u32>,
    /// Sample only this cgroup and those below it: its folder, or its path as in /proc/PID/cgroup; can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Filters")]
    cgroup: Vec<String>,
    #[command(flatten)]
    pods: PodFlags,
    /// How often to send a profile over OTLP, and to store one in the history
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = duration, help_heading = "As a daemon")]
    export_interval: Duration,
    /// Serve `binnacle profile` on this loopback address
    #[arg(long, value_name = "ADDRESS", value_parser = loopback, requires = "node_name", help_heading = "As a daemon")]
    listen: Option<SocketAddr>,
    /// Serve /metrics and /healthz here
    #[arg(long, value_name = "ADDRESS", value_parser = address, help_heading = "As a daemon")]
    metrics_addr: Option<SocketAddr>,
    #[command(flatten)]
    history: HistoryFlags,
    /// After --, a command to run, and to sample with its children
    #[arg(last = true, value_name = "COMMAND", help_heading = None)]
    command: Vec<String>,
}

/// What the command does with its samples.
enum Mode {
    /// It writes one profile, and exits.
    OneProfile,
    /// It runs on. It may export profiles, keep a history and serve requests.
    Daemon { otlp: Option<Box<otlp::Settings>> },
}

impl Args {
    /// Decides between one profile and a daemon.
    fn mode(&self) -> Result<Mode> {
        if self.output.is_some() || self.format.is_some() {
            return Ok(Mode::OneProfile);
        }
        let otlp = otlp::Settings::from_env()?;
        if otlp.is_some() || self.listen.is_some() || self.history.history_dir.is_some() {
            return Ok(Mode::Daemon { otlp: otlp.map(Box::new) });
        }
        // A service that has lost its endpoint must not gather one profile for ever.
        ensure!(
            std::io::stdout().is_terminal(),
            "name a file with -o, print a table with --format top, keep a history with --history-dir, or set OTEL_EXPORTER_OTLP_ENDPOINT"
        );
        Ok(Mode::OneProfile)
    }

    fn event(&self, mode: &Mode) -> Result<Event> {
        let has_history = self.history.history_dir.is_some();
        match (mode, self.event) {
            (_, None) if has_history => Ok(Event::Wall),
            (_, None | Some(Event::Cpu)) => Ok(Event::Cpu),
            (Mode::OneProfile, Some(event)) => Ok(event),
            (Mode::Daemon { .. }, Some(Event::Wall)) if has_history => Ok(Event::Wall),
            (Mode::Daemon { .. }, Some(_)) => {
                bail!("--event: OTLP takes only cpu, and a history cpu or wall; for one profile, give -o or --format")
            }
        }
    }

    /// Where profiles go. `None` for a daemon that only serves requests.
    fn open_sink(&self, mode: Mode, metrics: &Arc<ProfileMetrics>) -> Result<Option<Sink>> {
        let Mode::Daemon { otlp } = mode else {
            return Ok(Some(Sink::file(Output::open(self.output.as_deref(), self.format.as_deref())?)));
        };
        let interval = self.export_interval;
        let exporter = otlp.map(|settings| Exporter::start(*settings, metrics)).transpose()?;
        let history = self.history.open(interval, metrics)?;
        let has_any = exporter.is_some() || history.is_some();
        Ok(has_any.then(|| Sink::Continuous(Continuous { exporter, history, interval }.into())))
    }

    fn options(&self, target: &Target, is_daemon: bool, event: Event) -> Options {
        let filter = Filter { roots: target.roots(), cgroups: self.cgroup.clone(), by_pod: self.pods.is_filter() };
        let mut options = if is_daemon {
            Options::continuous(filter, self.frequency, event)
        } else {
            Options::one_off(filter, self.frequency, event)
        };
        options.off_cpu.resumes_at_system_calls = self.resume_at_system_calls;
        options
    }

    async fn serve_metrics(&self, metrics: &ProfileMetrics, shutdown: &Shutdown) -> Result<()> {
        match self.metrics_addr {
            Some(address) => serve(address, "metrics", metrics.server(), shutdown).await,
            None => Ok(()),
        }
    }
}

/// Runs the command, and gives its exit status.
pub fn run(args: &Args) -> Result<ExitCode> {
    let mode = args.mode()?;
    start_logging(matches!(mode, Mode::Daemon { .. }));
    block_on(profile(args, mode))
}

async fn profile(args: &Args, mode: Mode) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let shutdown = Shutdown::default();
    let metrics = Arc::new(ProfileMetrics::new());
    let (is_daemon, event) = (matches!(mode, Mode::Daemon { .. }), args.event(&mode)?);
    let sink = args.open_sink(mode, &metrics)?;
    profiler::check_requirements()?;
    let pods = Pods::watch(&args.pods).await?;
    let sampler = Arc::new(if is_daemon { Sampler::for_daemon() } else { Sampler::for_one_profile() });

    if let (Some(address), Some(pods)) = (args.listen, &pods) {
        let has_no_filter =
            !args.pods.is_filter() && args.cgroup.is_empty() && args.pid.is_empty() && args.command.is_empty();
        let sessions = Sessions::new(sampler.clone(), pods.clone(), has_no_filter, metrics.clone());
        let api = ProfileApi { sessions, history: HistoryApi::new(args.history.history_dir.clone()) };
        serve(address, "profiles on request", Arc::new(api), &shutdown).await?;
    }
    let Some(sink) = sink else {
        profiler::check_program_loads()?;
        args.serve_metrics(&metrics, &shutdown).await?;
        tracing::info!("there is no OTLP endpoint and no history, so nothing is sampled until `binnacle profile` asks");
        signals.next().await;
        return Ok(ExitCode::SUCCESS);
    };

    let mut target = Target::new(&args.command, &args.pid, sink.uses_standard_output())?;
    let options = args.options(&target, is_daemon, event);
    let subscription = sampler.subscribe(&options)?;
    // Loading has parsed all of the kernel's types.
    binnacle_linux::heap::release_free_memory();
    target.add_late_children(&options.filter.roots, &subscription)?;
    args.serve_metrics(&metrics, &shutdown).await?;

    let run = Run { subscription, sink, pods, filters_by_pod: options.filter.by_pod, duration: args.duration, metrics };
    let signal = run.until_end(&mut signals, &mut target).await?;
    Ok(match target.finish(signal, &mut signals).await? {
        Ending::Finished(status) => status,
        // A signal is the ordinary way to stop a daemon.
        Ending::Signalled(_) if is_daemon => ExitCode::SUCCESS,
        Ending::Signalled(status) => status,
    })
}
