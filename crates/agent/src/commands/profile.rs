//! `binnacle-agent profile`

mod run;
mod sink;
mod target;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_daemon::shutdown::{Shutdown, Signals};
use binnacle_profile::{Format, Output};

use self::run::Run;
use self::sink::Sink;
use self::target::{Ending, Target};
use super::parse::{address, duration, loopback};
use super::tasks::{block_on, serve};
use crate::console::start_logging;
use crate::metrics::ProfileMetrics;
use crate::otlp::{self, Exporter};
use crate::pods::{PodFlags, Pods};
use crate::profiler::{self, Filter, Options, Sampler};
use crate::sessions::Sessions;

// The command's flags. A doc comment here would become its help.
#[derive(clap::Args)]
#[command(
    after_help = "Without -o, profiles go to OTEL_EXPORTER_OTLP_ENDPOINT. With no filter, every process is sampled."
)]
pub struct Args {
    /// Write one profile to this file, or - for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "listen")]
    output: Option<PathBuf>,
    #[arg(long, value_parser = Format::NAMES, requires = "output", help = Format::HELP)]
    format: Option<String>,
    /// Samples a second on each CPU [default: 99 with -o, otherwise 19]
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
    /// How often to send a profile over OTLP
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = duration, help_heading = "As a daemon")]
    export_interval: Duration,
    /// Serve `binnacle profile` on this loopback address
    #[arg(long, value_name = "ADDRESS", value_parser = loopback, requires = "node_name", help_heading = "As a daemon")]
    listen: Option<SocketAddr>,
    /// Serve /metrics and /healthz here
    #[arg(long, value_name = "ADDRESS", value_parser = address, help_heading = "As a daemon")]
    metrics_addr: Option<SocketAddr>,
    /// After --, a command to run, and to sample with its children
    #[arg(last = true, value_name = "COMMAND", help_heading = None)]
    command: Vec<String>,
}

impl Args {
    /// Whether it runs on, and does not write one file.
    fn is_daemon(&self) -> bool {
        self.output.is_none()
    }

    /// Where profiles go. `None` for a daemon that only serves requests.
    fn open_sink(&self, metrics: &Arc<ProfileMetrics>) -> Result<Option<Sink>> {
        if let Some(path) = &self.output {
            return Ok(Some(Sink::file(Output::open(path, self.format.as_deref())?)));
        }
        let Some(settings) = otlp::Settings::from_env()? else { return Ok(None) };
        Ok(Some(Sink::Otlp { exporter: Exporter::start(settings, metrics)?, interval: self.export_interval }))
    }

    fn options(&self, target: &Target) -> Options {
        let filter = Filter { roots: target.roots(), cgroups: self.cgroup.clone(), by_pod: self.pods.is_filter() };
        if self.is_daemon() {
            Options::continuous(filter, self.frequency)
        } else {
            Options::one_off(filter, self.frequency)
        }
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
    start_logging(args.is_daemon());
    block_on(profile(args))
}

async fn profile(args: &Args) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let shutdown = Shutdown::default();
    let metrics = Arc::new(ProfileMetrics::new());
    let sink = args.open_sink(&metrics)?;
    ensure!(sink.is_some() || args.listen.is_some(), "name a file with -o, or set OTEL_EXPORTER_OTLP_ENDPOINT");
    profiler::check_requirements()?;
    let pods = Pods::watch(&args.pods).await?;
    let sampler = Arc::new(if args.is_daemon() { Sampler::for_daemon() } else { Sampler::for_one_profile() });

    if let (Some(address), Some(pods)) = (args.listen, &pods) {
        let sessions = Sessions::new(sampler.clone(), pods.clone(), metrics.clone());
        serve(address, "profiles on request", Arc::new(sessions), &shutdown).await?;
    }
    let Some(sink) = sink else {
        profiler::check_program_loads()?;
        args.serve_metrics(&metrics, &shutdown).await?;
        tracing::info!("no OTLP endpoint is set, so nothing is sampled until `binnacle profile` asks");
        signals.next().await;
        return Ok(ExitCode::SUCCESS);
    };

    let writes_to_stdout = args.output.as_ref().is_some_and(|path| path == "-");
    let mut target = Target::new(&args.command, &args.pid, writes_to_stdout)?;
    let options = args.options(&target);
    let subscription = sampler.subscribe(&options)?;
    target.add_late_children(&options.filter.roots, &subscription)?;
    args.serve_metrics(&metrics, &shutdown).await?;

    let run = Run { subscription, sink, pods, filters_by_pod: options.filter.by_pod, duration: args.duration, metrics };
    let signal = run.until_end(&mut signals, &mut target).await?;
    Ok(match target.finish(signal, &mut signals).await? {
        Ending::Finished(status) => status,
        // A signal is the ordinary way to stop a daemon.
        Ending::Signalled(_) if args.is_daemon() => ExitCode::SUCCESS,
        Ending::Signalled(status) => status,
    })
}
