//! `binnacle-agent qos`: runs the guard, or restores what one has left behind.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::shutdown::{self, Shutdown};
use binnacle_linux::cgroup::Qos;
use binnacle_linux::host;
use binnacle_qos::config::Labels;
use binnacle_qos::executor::{Executor, ORIGINALS_FILE, Options, has_leftovers};
use binnacle_qos::guard::Guard;
use binnacle_qos::layout::{Controller, Roots};
use binnacle_qos::node::Node;
use parking_lot::Mutex;

use super::parse::{address, duration, loopback};
use super::pod_cgroups::PodCgroups;
use super::tasks::{block_on, serve};
use crate::console::start_logging;
use crate::guard::{Cluster, Files, GuardApi, QosMetrics, Runner, Source};
use crate::waits::{Seen, Watcher};

/// The shortest tick. The kernel counts idle time too coarsely for a shorter one.
const MIN_TICK: Duration = Duration::from_millis(100);

// The flags of `binnacle-agent qos`. A doc comment here would become part of the help.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// A NodePolicy, Koordinator's slo-controller-config ConfigMap, or the JSON of its resource-threshold-config. It is read again when it changes
    #[arg(long, value_name = "FILE", required_unless_present = "node_name", conflicts_with = "node_name")]
    config: Option<PathBuf>,
    /// A label of this machine, for the selectors in that file; can be repeated
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label, requires = "config")]
    node_label: Vec<(String, String)>,
    /// A List of this machine's Pods, as `kubectl get pods -o json` or `-o yaml` prints it. It is read again when it changes
    #[arg(long, value_name = "FILE", requires = "config")]
    pods: Option<PathBuf>,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    cgroups: PodCgroups,
    /// Only log what would be done. What a killed agent left behind is still restored
    #[arg(long)]
    dry_run: bool,
    /// How often to look
    #[arg(long, default_value = "1s", value_name = "DURATION", value_parser = duration)]
    tick: Duration,
    /// Follow the cluster's NodePolicies for this node. The cluster is that of $KUBECONFIG, or the pod's own
    #[arg(long, value_name = "NAME", help_heading = "In a cluster")]
    node_name: Option<String>,
    /// Koordinator's ConfigMap, to follow where no NodePolicy selects the node
    #[arg(long, value_name = "NAMESPACE/NAME", requires = "node_name", help_heading = "In a cluster")]
    koordinator_config: Option<String>,
    /// Allow a policy to evict pods
    #[arg(long, requires = "node_name", help_heading = "In a cluster")]
    evict: bool,
    /// Serve `binnacle audit` and `binnacle neighbours` on this loopback address
    #[arg(long, value_name = "ADDRESS", value_parser = loopback, help_heading = "In a cluster")]
    listen: Option<SocketAddr>,
    /// Serve /metrics and /healthz here
    #[arg(long, value_name = "ADDRESS", value_parser = address, help_heading = "In a cluster")]
    metrics_addr: Option<SocketAddr>,
    /// The folder with the kubelet's cpu_manager_state. Where it is missing, pinned CPUs are read from the cgroups alone
    #[arg(long, value_name = "DIR", default_value = "/var/lib/kubelet", help_heading = "Places")]
    kubelet_dir: PathBuf,
    /// The folder with the sysctls' vm folder
    #[arg(long, value_name = "DIR", default_value = "/proc/sys", help_heading = "Places")]
    sysctl_dir: PathBuf,
    /// Where resctrl is mounted
    #[arg(long, value_name = "DIR", default_value = "/sys/fs/resctrl", help_heading = "Places")]
    resctrl_dir: PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Undo all that an agent which is no longer running has changed
    Restore(State),
}

// The flag that names the state folder, which `binnacle-agent audit` shares.
#[derive(clap::Args)]
pub struct State {
    /// The folder for the audit and the saved originals
    #[arg(long, value_name = "DIR", default_value = "/var/lib/binnacle-agent")]
    pub state_dir: PathBuf,
}

fn label(text: &str) -> Result<(String, String)> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).context("it is not KEY=VALUE")
}

/// Runs the command.
pub fn run(args: &Args) -> Result<ExitCode> {
    start_logging(args.command.is_none());
    let seen = Arc::new(Mutex::new(Seen::default()));
    let metrics = Arc::new(QosMetrics::new(seen.clone()));
    let is_restored = match &args.command {
        Some(Command::Restore(state)) => restore(state, &metrics)?,
        None => {
            ensure!(args.tick >= MIN_TICK, "--tick must be at least 100ms");
            block_on(run_guard(args, &metrics, &seen))?
        }
    };
    ensure!(
        is_restored,
        "some files could not be restored; the audit says why, and `binnacle-agent qos restore` tries again"
    );
    Ok(ExitCode::SUCCESS)
}

/// Restores the files that a state folder lists. True if none is left.
fn restore(state: &State, metrics: &Arc<QosMetrics>) -> Result<bool> {
    ensure!(
        state.state_dir.join(ORIGINALS_FILE).exists(),
        "{} has no saved originals; name the agent's with --state-dir",
        state.state_dir.display()
    );
    let mut executor = Executor::open(executor_options(state, host::name(), metrics))?;
    let changed_files = executor.changed_files();
    let is_restored = executor.restore_all("`binnacle-agent qos restore` was run");
    tracing::info!("{changed_files} files had saved originals.");
    Ok(is_restored)
}

/// Guards the node until a signal comes. True if every file is restored then.
async fn run_guard(args: &Args, metrics: &Arc<QosMetrics>, seen: &Arc<Mutex<Seen>>) -> Result<bool> {
    let mut signalled = pin!(shutdown::signalled()?);
    let shutdown = Shutdown::default();
    let executor = open_executor(args, metrics)?;
    let prepare = async {
        let source = open_source(args).await?;
        let node = find_node(args)?;
        start_servers(args, metrics, seen, &shutdown).await?;
        anyhow::Ok((source, node))
    };
    // Preparing may wait long for the API server.
    let (source, node) = tokio::select! {
        prepared = prepare => prepared?,
        () = &mut signalled => return Ok(executor.changed_files() == 0),
    };
    let watcher = Watcher::start(node.clone(), !args.cgroups.no_bpf, seen.clone());
    if let Some(missing) = &seen.lock().missing {
        tracing::warn!("the pods' waits for a CPU: {missing}");
    }
    tracing::info!(kubepods = node.layout.kubepods, dry_run = args.dry_run, "guarding");
    let evict = match &source {
        Source::Cluster(cluster) if args.evict => Some(cluster.evictor()),
        _ => None,
    };
    let kubelets_file = node.layout.weight_file(&node.layout.class(Qos::Burstable));
    let guard = Guard::new(node, executor, args.tick, evict);
    Runner { guard, source, watcher, tick: args.tick, metrics: metrics.clone() }.run(&kubelets_file, signalled).await
}

fn node_name(args: &Args) -> String {
    args.node_name.clone().unwrap_or_else(host::name)
}

fn executor_options(state: &State, node: String, metrics: &Arc<QosMetrics>) -> Options {
    Options { state: state.state_dir.clone(), node, dry_run: false, log: metrics.clone().log() }
}

/// Opens the executor, and restores what a killed agent has left.
///
/// That comes before anything else that can fail or wait, so that no limit stays without an agent to raise it.
fn open_executor(args: &Args, metrics: &Arc<QosMetrics>) -> Result<Executor> {
    let options = || executor_options(&args.state, node_name(args), metrics);
    if !args.dry_run {
        let mut executor = Executor::open(options())?;
        restore_leftovers(&mut executor);
        return Ok(executor);
    }
    if has_leftovers(&args.state.state_dir) {
        match Executor::open(options()) {
            Ok(mut executor) => restore_leftovers(&mut executor),
            // A dry run may also be started beside an agent that is at work, whose changes must stay.
            Err(error) => {
                tracing::warn!(%error, "another run's changes stay in place, and this dry run starts from them")
            }
        }
    }
    Ok(Executor::open(Options { dry_run: true, ..options() })?)
}

fn restore_leftovers(executor: &mut Executor) {
    if executor.changed_files() == 0 {
        return;
    }
    let is_restored = executor.restore_all("an earlier agent left it behind");
    if !is_restored {
        tracing::error!(files = executor.changed_files(), "an earlier agent's changes could not all be restored");
    }
}

async fn open_source(args: &Args) -> Result<Source> {
    if let Some(path) = &args.config {
        let mut labels = Labels::from([("kubernetes.io/hostname".into(), host::name())]);
        labels.extend(args.node_label.clone());
        return Ok(Source::Files(Files::open(path, labels, args.pods.as_deref())?));
    }
    let node = args.node_name.as_deref().unwrap_or_default();
    Ok(Source::Cluster(Box::new(Cluster::watch(node, args.koordinator_config.as_deref()).await?)))
}

/// Finds the pods' cgroups, and checks that the guard can work on them.
fn find_node(args: &Args) -> Result<Node> {
    let roots = Roots {
        proc: "/proc".into(),
        cpus: "/sys/devices/system/cpu".into(),
        sysctl: std::path::absolute(&args.sysctl_dir)?,
        resctrl: std::path::absolute(&args.resctrl_dir)?,
        kubelet: args.kubelet_dir.clone(),
    };
    let node = args.cgroups.find(roots)?;
    let class = node.layout.folder(Controller::Cpu, &node.layout.best_effort());
    ensure!(
        args.dry_run || rustix::fs::access(&class, rustix::fs::Access::WRITE_OK).is_ok(),
        "{} cannot be written; run as root, or use --dry-run",
        class.display()
    );
    Ok(node)
}

async fn start_servers(args: &Args, metrics: &QosMetrics, seen: &Arc<Mutex<Seen>>, shutdown: &Shutdown) -> Result<()> {
    if let Some(address) = args.listen {
        let api = GuardApi { node: node_name(args), state_dir: args.state.state_dir.clone(), seen: seen.clone() };
        serve(address, "the audit", Arc::new(api), shutdown).await?;
    }
    if let Some(address) = args.metrics_addr {
        serve(address, "metrics", metrics.server.clone(), shutdown).await?;
    }
    Ok(())
}
