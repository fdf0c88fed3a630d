//! The CPU and memory that the profiler takes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_daemon::server::{self, Handler, Request, Response, respond};
use binnacle_daemon::shutdown::Shutdown;
use tokio::net::TcpListener;
use tokio::process::Child;
use tokio::time::sleep;

use super::workspace::Workspace;
use crate::bench::statistics::{ensure_flat, spread};
use crate::operator::Operator;
use crate::usage::Usage;

const ROUNDS: usize = 5;
const BUSY_PROCESSES: usize = 100;
/// It is free, since the sandbox has a network namespace of its own.
const METRICS_PORT: u16 = 8080;
const ENDLESS_WORK: &str = "exec ./work libc 9000000";
const BUILD_MIXED_WORK: &str = "$RUNTIMES/openjdk-25/bin/javac -d . $PROGRAMS/Work.java
    $PROGRAMS/compile-csharp.sh $RUNTIMES/dotnet-sdk-8/lib/dotnet Work $PROGRAMS/Work.cs
    $RUNTIMES/go-1.27/bin/go build -o work-go $PROGRAMS/work.go";
const MIXED_WORK: [&str; 9] = [
    ENDLESS_WORK,
    "exec $RUNTIMES/openjdk-25/bin/java Work 9000000",
    "exec $RUNTIMES/nodejs-24/bin/node $PROGRAMS/work.js 9000000",
    "exec $RUNTIMES/python-3.13/bin/python $PROGRAMS/work.py",
    "exec $RUNTIMES/dotnet-runtime-10/lib/dotnet/dotnet Work.dll 9000000",
    "exec $RUNTIMES/ruby-4.0/bin/ruby --yjit $PROGRAMS/work.rb 9000000",
    "MILLISECONDS=9000000 exec $RUNTIMES/php-8.5/bin/php $PROGRAMS/work.php",
    "exec $RUNTIMES/perl-5.44/bin/perl $PROGRAMS/work.pl 9000000",
    "exec ./work-go endless",
];

/// Prints the agent's CPU time as a share of perf's, for a profile of so many seconds.
///
/// Each profiler attaches to the same running program, so its own CPU time is all that is counted.
pub async fn beside_perf(workspace: &Workspace, seconds: u8) -> Result<()> {
    let work = workspace.command(ENDLESS_WORK).spawn()?;
    let pid = work.id().context("it has ended")?;
    let agent_line =
        format!("$AGENT profile -F 99 --pid {pid} --duration {seconds}s -o out.folded; grep -q compare out.folded");
    let record = "perf record -q -o perf.data --no-buildid-cache -e cpu-clock -F 99 --call-graph dwarf";
    let script = "perf script -i perf.data > out.txt; grep -q compare out.txt";
    let perf_line = format!("{record} -p {pid} -- sleep {seconds}; {script}");

    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let agent = cpu_seconds(workspace, &agent_line).await?;
        let perf = cpu_seconds(workspace, &perf_line).await?;
        println!("  binnacle {agent:.2} s, perf {perf:.2} s");
        ratios.push(agent / perf);
    }
    println!("beside perf, for {seconds} s: {} of its CPU", spread(ratios, 2));
    Ok(())
}

/// Runs a line, and gives its user and system time together.
async fn cpu_seconds(workspace: &Workspace, line: &str) -> Result<f64> {
    let printed = workspace.run(&format!("TIMEFORMAT='%U %S'; time ({line})")).await?;
    let times = printed.lines().last().unwrap_or_default();
    Ok(times.split(' ').map(str::parse::<f64>).sum::<Result<f64, _>>()?)
}

/// What the busy processes do while the agent profiles them continuously.
#[derive(Clone, Copy)]
pub enum Load {
    /// Each runs throughout.
    Steady,
    /// Each ends after 100 ms of CPU time and is replaced.
    Churn,
    /// Each runs throughout, in one of nine runtimes.
    Mixed,
}

impl Load {
    fn name(self) -> &'static str {
        match self {
            Self::Steady => "steady",
            Self::Churn => "churn",
            Self::Mixed => "mixed",
        }
    }

    fn shell_line(self, process: usize) -> &'static str {
        match self {
            Self::Steady => ENDLESS_WORK,
            Self::Churn => "while :; do ./work libc 100; done",
            Self::Mixed => MIXED_WORK[process % MIXED_WORK.len()],
        }
    }
}

/// Starts the processes of a load. They are killed when these are dropped.
pub async fn start_busy_processes(workspace: &Workspace, load: Load) -> Result<Vec<Child>> {
    if matches!(load, Load::Mixed) {
        workspace.run(BUILD_MIXED_WORK).await?;
    }
    (0..BUSY_PROCESSES).map(|each| Ok(workspace.command(load.shell_line(each)).spawn()?)).collect()
}

/// An OTLP endpoint that accepts every request.
struct AcceptAll;

impl Handler for AcceptAll {
    async fn handle(&self, _: Request) -> Response {
        respond(http::StatusCode::OK, "application/x-protobuf", "")
    }
}

/// Prints, for each minute but the first, what the agent takes to export profiles of a load. It fails if that grows.
pub async fn continuous(workspace: &Workspace, load: Load, minutes: usize) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let shutdown = Shutdown::default();
    let endpoint = format!("OTEL_EXPORTER_OTLP_ENDPOINT=http://{}", listener.local_addr()?);
    tokio::spawn(server::serve(listener, None, Arc::new(AcceptAll), shutdown.handle()));
    let _busy = start_busy_processes(workspace, load).await?;
    let agent_line = format!("{endpoint} exec $AGENT profile --metrics-addr 127.0.0.1:{METRICS_PORT}");
    let agent = workspace.command(&agent_line).spawn()?;
    let pid = agent.id().context("it has ended")?;

    // The first minute has the start, so it only gives the CPU time to count from.
    let mut cpu_before = Reading::after_a_minute(pid).await?.cpu_seconds();
    let mut usages = Vec::new();
    for minute in 2..=minutes {
        let reading = Reading::after_a_minute(pid).await?;
        let cpu = reading.cpu_seconds();
        println!(
            "{}, minute {minute}: {:.3}% of the CPUs; {:.1} MB and {:.1} MB of BPF maps; {} descriptors; {} threads; {} processes; {} of {} samples exported",
            load.name(),
            100.0 * (cpu - cpu_before) / 60.0 / workspace.cpus as f64,
            reading.usage.resident_mb,
            reading.usage.bpf_mb,
            reading.usage.descriptors,
            reading.usage.threads,
            reading.metric("processes "),
            reading.metric("samples_exported_total"),
            reading.metric("samples_taken_total"),
        );
        cpu_before = cpu;
        usages.push(reading.usage);
    }
    ensure_flat("memory", usages.iter().map(|usage| usage.resident_mb))?;
    ensure_flat("threads", usages.iter().map(|usage| usage.threads as f64))?;
    ensure_flat("descriptors", usages.iter().map(|usage| usage.descriptors as f64))
}

/// The agent's usage and metrics at one moment.
struct Reading {
    usage: Usage,
    metrics: String,
}

impl Reading {
    async fn after_a_minute(pid: u32) -> Result<Self> {
        sleep(Duration::from_secs(60)).await;
        let usage = Usage::of(pid)?;
        let (_, metrics) = Operator::get(METRICS_PORT, "/metrics").await?;
        Ok(Self { usage, metrics })
    }

    /// The value of the series whose name goes on with `name` after the agent's prefix, or 0 if there is none.
    fn metric(&self, name: &str) -> f64 {
        let series = format!("binnacle_agent_{name}");
        self.metrics.lines().find_map(|line| line.strip_prefix(&series)?.trim().parse().ok()).unwrap_or(0.0)
    }

    /// The agent's CPU time so far, with that of its BPF program, which the kernel charges to the sampled tasks.
    fn cpu_seconds(&self) -> f64 {
        self.usage.cpu_seconds + self.metric("bpf_seconds_total")
    }
}
