//! The profiler's completeness and cost. In the sandbox, "every process" means only those that this starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::server::{self, Handler, Request, Response, respond};
use binnacle_daemon::shutdown::Shutdown;
use tokio::process::{Child, Command};
use tokio::time::sleep;

use super::{ensure_flat, spread};
use crate::Operator;
use crate::usage::Usage;

const WORK: &str = include_str!("../../../agent/tests/programs/work.c");
const ROUNDS: usize = 5;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    Deep,
    Short,
    Perf,
    Steady,
    Churn,
}

#[derive(clap::Args)]
pub struct Options {
    /// The agent's binary
    #[arg(long)]
    binary: PathBuf,
    /// The length of `churn`
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(3..))]
    minutes: u8,
    #[arg(default_values = ["deep", "short", "perf", "steady", "churn"])]
    measures: Vec<Measure>,
}

struct Bench {
    agent: PathBuf,
    folder: tempfile::TempDir,
    cpus: usize,
}

pub async fn run(options: &Options) -> Result<()> {
    ensure!(std::env::var_os("BINNACLE_SANDBOX").is_some(), "run this through scripts/sandbox.sh");
    let bench = Bench {
        agent: options.binary.canonicalize()?,
        folder: tempfile::tempdir()?,
        cpus: std::thread::available_parallelism()?.get(),
    };
    fs::write(bench.folder.path().join("work.c"), WORK)?;
    bench.sh("ip link set lo up; cc -O2 -g -fomit-frame-pointer work.c -o work").await?;
    for measure in &options.measures {
        match measure {
            Measure::Deep => bench.deep().await?,
            Measure::Short => bench.short_lived().await?,
            Measure::Perf => {
                bench.beside_perf(10).await?;
                bench.beside_perf(30).await?;
            }
            Measure::Steady => bench.continuous(false, 4).await?,
            Measure::Churn => bench.continuous(true, usize::from(options.minutes) + 1).await?,
        }
    }
    Ok(())
}

/// The samples of the folded stacks that pass.
fn count(folded: &str, passes: impl Fn(&str) -> bool) -> f64 {
    folded
        .lines()
        .filter_map(|line| line.rsplit_once(' '))
        .filter(|(stack, _)| passes(stack))
        .filter_map(|(_, count)| count.parse::<f64>().ok())
        .sum()
}

struct Sink;

impl Handler for Sink {
    async fn handle(&self, _: Request) -> Response {
        respond(http::StatusCode::OK, "application/x-protobuf", "")
    }
}

impl Bench {
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        command
            .args(["-ec", line])
            .current_dir(self.folder.path())
            .env("AGENT", &self.agent)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    async fn sh(&self, line: &str) -> Result<String> {
        let output = self.command(line).output().await?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "{line}: {said}");
        Ok(said)
    }

    async fn deep(&self) -> Result<()> {
        let folded = self.sh("$AGENT profile --format folded -o - -- ./work deep 20000").await?;
        let whole = count(&folded, |stack| {
            stack.starts_with("work;_start;") && (!stack.contains(";burn") || stack.matches(";deep").count() == 100)
        });
        let all = count(&folded, |stack| stack.starts_with("work;"));
        println!("deep: {whole} of {all} stacks are whole, {:.2}%", 100.0 * whole / all);
        Ok(())
    }

    /// The shells that start the processes are in the container too, and every tick there counts.
    async fn short_lived(&self) -> Result<()> {
        let root = ["/sys/fs/cgroup/cpu", "/sys/fs/cgroup"]
            .into_iter()
            .find(|root| Path::new(root).join("cgroup.procs").exists());
        let cgroup = format!("{}/{}", root.context("no cgroups")?, "c".repeat(64));
        let each =
            format!("(echo $BASHPID > {cgroup}/cgroup.procs; for each in $(seq 3000); do ./work split 20; done) &");
        fs::write(
            self.folder.path().join("short"),
            format!("mkdir -p {cgroup}\n{}\nwait\ntimes >&2", vec![each; self.cpus].join("\n")),
        )?;
        let said = self.sh("$AGENT profile --frequency 19 --format folded -o - -- bash short").await?;
        let lost: f64 = said
            .split(" lost")
            .next()
            .and_then(|before| before.rsplit(' ').next()?.parse().ok())
            .context("no summary")?;
        let of_work = |stack: &str| stack.starts_with("work;") || stack.contains(";work;");
        let taken = count(&said, of_work) + lost;
        let kept = count(&said, |stack| stack.starts_with("container cccccccccccc;work;"));
        let named = count(&said, |stack| of_work(stack) && !stack.contains("[cut off]") && stack.contains(";main"));
        let expected = 19.0 * 0.02 * 3000.0 * self.cpus as f64;
        println!(
            "short-lived, all cores busy: the kernel took {taken} samples ({expected} expected from CPU time); {:.2}% kept with their container, {:.2}% whole and named",
            100.0 * kept / taken,
            100.0 * named / taken
        );
        Ok(())
    }

    /// Each profiler attaches to the same running program, so its own CPU time is all that is counted.
    async fn beside_perf(&self, length: u8) -> Result<()> {
        let work = self.command("exec ./work libc 9000000").spawn()?;
        let pid = work.id().context("it has ended")?;
        let seconds = async |line: String| -> Result<f64> {
            let said = self.sh(&format!("TIMEFORMAT='%U %S'; time ({line})")).await?;
            Ok(said.lines().last().unwrap_or_default().split(' ').map(str::parse::<f64>).sum::<Result<f64, _>>()?)
        };
        let mut ratios = Vec::new();
        for _ in 0..ROUNDS {
            let ours = seconds(format!(
                "$AGENT profile -F 99 --pid {pid} --duration {length}s -o out.folded; grep -q compare out.folded"
            ))
            .await?;
            let record = "perf record -q -o perf.data --no-buildid-cache -e cpu-clock -F 99 --call-graph dwarf";
            let script = "perf script -i perf.data > out.txt; grep -q compare out.txt";
            let perf = seconds(format!("{record} -p {pid} -- sleep {length}; {script}")).await?;
            println!("  binnacle {ours:.2} s, perf {perf:.2} s");
            ratios.push(ours / perf);
        }
        println!("beside perf, for {length} s: {} of its CPU", spread(ratios, 2));
        Ok(())
    }

    /// 100 busy processes. With churn, each ends after 100 ms of CPU and is replaced.
    async fn continuous(&self, churn: bool, minutes: usize) -> Result<()> {
        let (listener, shutdown) = (tokio::net::TcpListener::bind("127.0.0.1:0").await?, Shutdown::default());
        let endpoint = format!("OTEL_EXPORTER_OTLP_ENDPOINT=http://{}", listener.local_addr()?);
        tokio::spawn(server::serve(listener, None, Arc::new(Sink), shutdown.handle()));
        let work = if churn { "while :; do ./work libc 100; done" } else { "exec ./work libc 9000000" };
        let _load: Vec<Child> = (0..100).map(|_| self.command(work).spawn()).collect::<Result<_, _>>()?;
        let agent = self.command(&format!("{endpoint} exec $AGENT profile --metrics-addr 127.0.0.1:8080")).spawn()?;
        let (pid, mut before, mut readings) = (agent.id().context("it has ended")?, None, Vec::new());
        for minute in 1..=minutes {
            sleep(Duration::from_secs(60)).await;
            let (usage, (_, metrics)) = (Usage::of(pid)?, Operator::get(8080, "/metrics").await?);
            let metric = |name: &str| {
                metrics
                    .lines()
                    .find_map(|line| {
                        line.strip_prefix("binnacle_agent_")?.strip_prefix(name)?.trim().parse::<f64>().ok()
                    })
                    .unwrap_or(0.0)
            };
            let cpu = usage.cpu_seconds + metric("bpf_seconds_total");
            // The first minute has the start.
            if let Some(before) = before.replace(cpu) {
                println!(
                    "{}, minute {minute}: {:.3}% of the CPUs; {:.1} MB and {:.1} MB of BPF maps; {} descriptors; {} threads; {} processes; {} of {} samples exported",
                    if churn { "churn" } else { "steady" },
                    100.0 * (cpu - before) / 60.0 / self.cpus as f64,
                    usage.resident_mb,
                    usage.bpf_mb,
                    usage.descriptors,
                    usage.threads,
                    metric("processes "),
                    metric("samples_exported_total"),
                    metric("samples_taken_total"),
                );
                readings.push([usage.resident_mb, usage.threads as f64, usage.descriptors as f64]);
            }
        }
        ensure_flat(["memory", "threads", "descriptors"], &readings)
    }
}
