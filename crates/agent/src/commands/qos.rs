//! `binnacle-agent qos`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::shutdown::{self, Shutdown};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::executor::{Executor, Options, has_leftovers};
use binnacle_qos::guard::Guard;
use binnacle_qos::node::{Node, Roots};

use super::{address, block_on, duration, loopback, serve, start_logging};
use crate::guard::{self, AuditApi, Cluster, ConfigFile, QosMetrics, Source};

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
    #[command(flatten)]
    state: State,
    /// The pods' cgroup, as in /proc/PID/cgroup [default: detected]
    #[arg(long, value_name = "PATH")]
    kubepods_cgroup: Option<String>,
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
    /// Serve `binnacle audit` on this loopback address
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

#[derive(clap::Args)]
pub struct State {
    /// The folder for the audit and the saved originals
    #[arg(long, value_name = "DIR", default_value = "/var/lib/binnacle-agent")]
    pub state_dir: PathBuf,
}

fn label(text: &str) -> Result<(String, String)> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).context("it is not KEY=VALUE")
}

fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

fn executor(state: &State, node: String, dry_run: bool, metrics: &Arc<QosMetrics>) -> Result<Executor> {
    Ok(Executor::open(Options { state: state.state_dir.clone(), node, dry_run, log: metrics.clone().log() })?)
}

fn restored(is_whole: bool) -> Result<ExitCode> {
    ensure!(
        is_whole,
        "some files could not be restored; the audit says why, and `binnacle-agent qos restore` tries again"
    );
    Ok(ExitCode::SUCCESS)
}

/// Opens the executor, and restores what a killed agent has left. That comes before anything else that can fail or wait,
/// so that no limit stays without an agent to raise it.
fn start_afresh(args: &Args, metrics: &Arc<QosMetrics>) -> Result<Executor> {
    let open = |dry_run| executor(&args.state, args.node_name.clone().unwrap_or_else(host_name), dry_run, metrics);
    let restore = |mut executor: Executor| {
        if executor.held() > 0 && !executor.restore_all("an earlier agent left it behind") {
            tracing::error!(files = executor.held(), "an earlier agent's changes could not all be restored");
        }
        executor
    };
    if !args.dry_run {
        return open(false).map(restore);
    }
    // A dry run may also be started beside an agent that is at work, whose changes must stay.
    if has_leftovers(&args.state.state_dir)
        && let Err(error) = open(false).map(restore)
    {
        tracing::warn!(%error, "another run's changes stay in place, and this dry run starts from them");
    }
    open(true)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    start_logging(args.command.is_none());
    let metrics = Arc::new(QosMetrics::new());
    if let Some(Command::Restore(state)) = &args.command {
        ensure!(
            state.state_dir.join("originals.json").exists(),
            "{} has no saved originals; name the agent's with --state-dir",
            state.state_dir.display()
        );
        let mut executor = executor(state, host_name(), false, &metrics)?;
        let held = executor.held();
        let is_whole = executor.restore_all("`binnacle-agent qos restore` was run");
        tracing::info!("{held} files had saved originals.");
        return restored(is_whole);
    }
    ensure!(args.tick >= Duration::from_millis(100), "--tick must be at least 100ms");
    block_on(async {
        let (mut signalled, shutdown) = (pin!(shutdown::signalled()?), Shutdown::default());
        let executor = start_afresh(args, &metrics)?;
        // Preparing may wait long for the API server.
        let (node, source) = tokio::select! {
            prepared = prepare(args, &metrics, &shutdown) => prepared?,
            () = &mut signalled => return restored(executor.held() == 0),
        };
        tracing::info!(kubepods = node.kubepods, dry_run = args.dry_run, "guarding");
        let evict =
            if let (Source::Cluster(cluster), true) = (&source, args.evict) { Some(cluster.evictor()) } else { None };
        restored(
            guard::run(Guard::new(node, executor, args.tick, evict), source, args.tick, metrics.clone(), signalled)
                .await?,
        )
    })
}

async fn prepare(args: &Args, metrics: &Arc<QosMetrics>, shutdown: &Shutdown) -> Result<(Node, Source)> {
    let source = match (&args.config, &args.node_name) {
        (Some(path), _) => {
            let labels = [("kubernetes.io/hostname".into(), host_name())].into_iter().chain(args.node_label.clone());
            Source::File(ConfigFile::open(path, labels.collect())?)
        }
        (None, node) => Source::Cluster(
            Cluster::watch(node.as_deref().unwrap_or_default(), args.koordinator_config.as_deref()).await?,
        ),
    };
    let (sysctl, resctrl, kubelet) =
        (std::path::absolute(&args.sysctl_dir)?, std::path::absolute(&args.resctrl_dir)?, args.kubelet_dir.clone());
    let roots = Roots { proc: "/proc".into(), cpus: "/sys/devices/system/cpu".into(), sysctl, resctrl, kubelet };
    let node = Node::find(roots, Mounts::read()?, args.kubepods_cgroup.as_deref()).with_context(|| {
        match &args.kubepods_cgroup {
            Some(path) => {
                format!("--kubepods-cgroup: the cpu controller has no cgroup {path}; give it as in /proc/PID/cgroup")
            }
            None => "the pods' cgroup is in none of the usual places; name it with --kubepods-cgroup".into(),
        }
    })?;
    let class = node.folder("cpu", &node.class("besteffort"));
    ensure!(class.is_dir(), "there is no {}; --kubepods-cgroup names the parent of the QoS classes", class.display());
    ensure!(
        args.dry_run || rustix::fs::access(&class, rustix::fs::Access::WRITE_OK).is_ok(),
        "{} cannot be written; run as root, or use --dry-run",
        class.display()
    );
    if let Some(address) = args.listen {
        serve(address, "the audit", Arc::new(AuditApi(args.state.state_dir.clone())), shutdown).await?;
    }
    if let Some(address) = args.metrics_addr {
        serve(address, "metrics", metrics.server.clone(), shutdown).await?;
    }
    Ok((node, source))
}
