//! `binnacle-agent profile`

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
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use self::sink::{OutputFile, Sink};
use self::target::{Ending, Target};
use super::{address, block_on, duration, loopback, serve, start_logging};
use crate::metrics::ProfileMetrics;
use crate::otlp::{self, Exporter};
use crate::pods::{PodFlags, Pods};
use crate::profiler::{self, Budget, Filter, Options, Profiler};
use crate::sessions::Sessions;

/// Samples a second, for one file and for profiling all the time.
const FILE_FREQUENCY: u32 = 99;
const CONTINUOUS_FREQUENCY: u32 = 19;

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

pub fn run(args: &Args) -> Result<ExitCode> {
    start_logging(args.output.is_none());
    block_on(async {
        let mut signals = Signals::listen()?;
        let (metrics, shutdown) = (Arc::new(ProfileMetrics::new()), Shutdown::default());
        let sink = match &args.output {
            Some(path) => Some(Sink::File(OutputFile::new(Output::open(path, args.format.as_deref())?))),
            None => otlp::Settings::from_env()?
                .map(|settings| Exporter::start(settings, &metrics))
                .transpose()?
                .map(Sink::Otlp),
        };
        ensure!(sink.is_some() || args.listen.is_some(), "name a file with -o, or set OTEL_EXPORTER_OTLP_ENDPOINT");
        profiler::check_requirements()?;
        let pods = Pods::watch(&args.pods).await?;
        if let Some((address, pods)) = args.listen.zip(pods.clone()) {
            serve(address, "profiles on request", Arc::new(Sessions::new(pods, metrics.clone())), &shutdown).await?;
        }
        let serve_metrics = async || match args.metrics_addr {
            Some(address) => serve(address, "metrics", metrics.server(), &shutdown).await,
            None => Ok(()),
        };
        let Some(sink) = sink else {
            profiler::rehearse()?;
            serve_metrics().await?;
            tracing::info!("no OTLP endpoint is set, so nothing is sampled until `binnacle profile` asks");
            signals.next().await;
            return Ok(ExitCode::SUCCESS);
        };
        let mut target = Target::new(&args.command, &args.pid, args.output.as_ref().is_some_and(|path| path == "-"))?;
        let filter = Filter { roots: target.roots(), cgroups: args.cgroup.clone(), by_pod: args.pods.is_filter() };
        let is_daemon = args.output.is_none();
        let (frequency, budget) =
            if is_daemon { (CONTINUOUS_FREQUENCY, Budget::CONTINUOUS) } else { (FILE_FREQUENCY, Budget::ONE_OFF) };
        let options =
            Options { frequency: args.frequency.unwrap_or(frequency), filter, budget, keeps_times: is_daemon };
        let profiler = Profiler::start(&options)?;
        target.catch_up(&options.filter.roots, &profiler)?;
        serve_metrics().await?;
        let run = Run { args, profiler: profiler.into(), sink, pods, metrics: &metrics };
        let signal = run.until(&mut signals, &mut target).await?;
        Ok(match target.finish(signal, &mut signals).await? {
            Ending::Finished(status) => status,
            // A signal is the ordinary way to stop a daemon.
            Ending::Signalled(_) if is_daemon => ExitCode::SUCCESS,
            Ending::Signalled(status) => status,
        })
    })
}

struct Run<'a> {
    args: &'a Args,
    profiler: Arc<Profiler>,
    sink: Sink,
    pods: Option<Arc<Pods>>,
    metrics: &'a ProfileMetrics,
}

impl Run<'_> {
    /// Samples until the end, and delivers the profile. If a signal ended it, gives the exit status for that signal.
    async fn until(mut self, signals: &mut Signals, target: &mut Target) -> Result<Option<ExitCode>> {
        let (profiler, pods) = (self.profiler.clone(), self.pods.clone().filter(|_| self.args.pods.is_filter()));
        // A task of its own, so that new pods do not wait while a profile is named.
        let follow_pods = tokio::spawn(async move {
            let Some(pods) = pods else { return std::future::pending().await };
            loop {
                profiler.set_pods(&pods.cgroup_uids())?;
                pods.changed().await;
            }
        });
        let elapsed = async {
            match self.args.duration {
                Some(duration) => sleep(duration).await,
                None => std::future::pending().await,
            }
        };
        self.sink.announce(target.title(), self.profiler.frequency);
        let ended = async {
            tokio::select! {
                biased;
                failure = follow_pods => failure?,
                status = signals.next() => Ok(Some(status)),
                () = elapsed => Ok(None),
                ended = target.run() => ended.map(|()| None),
            }
        };
        let period =
            if matches!(self.sink, Sink::File(_)) { Duration::from_secs(1) } else { self.args.export_interval };
        let mut ticks = interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let signal = {
            let mut ended = std::pin::pin!(ended);
            loop {
                tokio::select! {
                    ended = &mut ended => break ended?,
                    _ = ticks.tick() => self.tick().await?,
                }
            }
        };
        self.profiler.stop().await?;
        let profile = self.take().await?;
        self.sink.finish(&profile, target.title()).await.map(|()| signal)
    }

    async fn tick(&mut self) -> Result<()> {
        match &self.sink {
            Sink::File(file) => file.show_progress(self.profiler.counts()),
            Sink::Otlp(exporter) => exporter.send(&self.take().await?),
        }
        Ok(())
    }

    async fn take(&self) -> Result<binnacle_profile::Profile> {
        let mut profile = self.profiler.take().await?;
        self.metrics.observe(&profile, &self.profiler.counts());
        self.pods.iter().for_each(|pods| pods.enrich(&mut profile));
        Ok(profile)
    }
}
