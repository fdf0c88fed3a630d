//! The inventory's own CPU, memory and writes, on a node whose containers are small real processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_linux::cgroup::Mounts;
use serde_json::Value;
use tokio::time::sleep;

use crate::cluster::objects;
use crate::made_up_node::MadeUpNode;
use crate::process;
use crate::usage::{Usage, cpu_time};

const NAMESPACES: usize = 10;
/// A process looks instrumented if it maps a file of a folder that is named like those of injected agents.
const INSTRUMENTED: &str = "otel-auto-instrumentation-bench/service";
const PLAIN: &str = "service";

// The benchmark's flags. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Options {
    /// The agent's binary
    #[arg(long)]
    binary: PathBuf,
    /// A file with binnacle's CRDs
    #[arg(long, default_value = "charts/binnacle/files/crds.yaml")]
    crds: PathBuf,
    /// How many pods there are, each with one container
    #[arg(long, default_value_t = 250)]
    containers: usize,
    /// The percentage of them that look instrumented and keep sending; each value is a run
    #[arg(long, value_delimiter = ',', default_values_t = [40, 100], value_parser = clap::value_parser!(u8).range(..=100))]
    sending: Vec<u8>,
    /// The seconds between the last change of a report and the measurement
    #[arg(long, default_value_t = 90)]
    warm_up: u64,
    /// The seconds to measure for
    #[arg(long, default_value_t = 300)]
    seconds: u64,
}

/// Measures with each share of sending containers, and prints a line for each.
pub async fn run(options: &Options) -> Result<()> {
    ensure!(std::env::var_os("BINNACLE_SANDBOX").is_some(), "run this through scripts/sandbox.sh");
    process::run("ip", ["link", "set", "lo", "up"]).await?;
    let programs = tempfile::tempdir()?;
    build_programs(programs.path()).await?;
    for percent in &options.sending {
        measure(options, programs.path(), options.containers * usize::from(*percent) / 100).await?;
    }
    Ok(())
}

async fn build_programs(folder: &Path) -> Result<()> {
    fs::write(folder.join("service.c"), include_str!("inventory/service.c"))?;
    let script = format!("cd \"$0\"; cc -O2 service.c -o {PLAIN}; install -D {PLAIN} {INSTRUMENTED}");
    process::run("sh", ["-ec", &script, &folder.to_string_lossy()]).await
}

async fn measure(options: &Options, programs: &Path, sending: usize) -> Result<()> {
    let node = start_node(&options.crds).await?;
    let agent = node.start_agent(&options.binary, &[])?;
    let pid = agent.id().context("the agent has ended")?;
    let mut containers = Vec::new();
    for number in 0..options.containers {
        let script = start_script(programs, number < sending);
        containers.push(node.run_pod(&namespace_of(number), &format!("pod-{number}"), &script).await?);
    }
    await_reports(&node, options.containers, sending).await?;
    sleep(Duration::from_secs(options.warm_up)).await;

    let writes_before = node.writes()?.len();
    let cpu_before = cpu_time(pid)?;
    sleep(Duration::from_secs(options.seconds)).await;
    let cpu = cpu_time(pid)?.saturating_sub(cpu_before);
    println!(
        "{} containers, {sending} sending: {:.3}% of a core and {} writes in {} s at rest, {:.1} MB at the peak; \
         {:.2} s of CPU and {writes_before} writes before",
        options.containers,
        100.0 * cpu.as_secs_f64() / options.seconds as f64,
        node.writes()?.len() - writes_before,
        options.seconds,
        Usage::of(pid)?.peak_mb,
        cpu_before.as_secs_f64(),
    );
    // An agent that had stopped looking would be cheap too.
    await_reports(&node, options.containers, sending).await
}

async fn start_node(crds: &Path) -> Result<MadeUpNode> {
    let crds = objects(&fs::read_to_string(crds).with_context(|| format!("reading {}", crds.display()))?)?;
    let crd = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == "NodeReport").context("no CRD of NodeReport")?;
    let (_, cgroups) = Mounts::read()?.find("/").context("there are no cgroups")?;
    let node = MadeUpNode::start(crd, &cgroups).await?;
    for number in 0..NAMESPACES {
        node.plane.admin.create_namespace(&namespace_of(number)).await?;
    }
    Ok(node)
}

fn namespace_of(pod: usize) -> String {
    format!("team-{}", pod % NAMESPACES)
}

/// The script that starts a service in a network namespace of its own.
fn start_script(programs: &Path, is_sending: bool) -> String {
    let variables = if is_sending { "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318" } else { "" };
    let program = programs.join(if is_sending { INSTRUMENTED } else { PLAIN });
    format!("exec unshare --net sh -ec 'ip link set lo up; exec env {variables} {}'", program.display())
}

/// Waits until each container is reported with a finding and its true state.
async fn await_reports(node: &MadeUpNode, containers: usize, sending: usize) -> Result<()> {
    for first in 0..NAMESPACES.min(containers) {
        let is_reported = |report: &Value, number: usize| {
            let state = if number < sending { "sending" } else { "not-loaded" };
            let mut entries = report["spec"]["containers"].as_array().into_iter().flatten();
            let entry = entries.find(|entry| entry["pod"] == format!("pod-{number}"));
            entry.is_some_and(|entry| entry["telemetry"]["state"] == state && entry["finding"].is_object())
        };
        let is_whole = |report: &Value| (first..containers).step_by(NAMESPACES).all(|pod| is_reported(report, pod));
        node.await_report(&namespace_of(first), is_whole).await?;
    }
    Ok(())
}
