//! `binnacle profile`: asks the agent on each of a workload's nodes, and merges their profiles.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use binnacle_daemon::forward::Forward;
use binnacle_daemon::shutdown::Signals;
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, MAX_SECONDS};
use binnacle_profile::{Format, Output, Profile};
use http::Method;

use super::agents::{AgentFlags, Agents, on_each_node};
use super::workload_pods::running_pods_by_node;
use super::{Connection, block_on, exit_code};
use crate::manifests::workload::WorkloadKind;
use crate::output::report;

/// The agent's container that takes profiles.
const CONTAINER: &str = "profile";

/// The flags of `binnacle profile`.
#[derive(clap::Args)]
pub struct Args {
    /// A workload or pod, as in deployment/cart or deployment cart
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    workload: Vec<String>,
    /// Its namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[arg(long, value_parser = Format::NAMES, help = Format::HELP)]
    format: Option<String>,
    /// How long to sample, up to 10m; Ctrl-C ends it sooner
    #[arg(short, long, default_value = "30s", value_parser = crate::options::duration)]
    duration: Duration,
    /// Samples a second on each CPU
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 99, value_parser = clap::value_parser!(u32).range(1..=i64::from(HIGHEST_FREQUENCY)))]
    frequency: u32,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    connection: Connection,
}

/// Profiles the workload and writes the file. The exit status is 1 if a node is left out.
pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(args.duration.as_secs() <= MAX_SECONDS, "--duration may be at most {MAX_SECONDS}s");
    let output = Output::open(&args.output, args.format.as_deref())?;
    block_on(async {
        let mut gathered = gather(args).await?;
        output.write(&gathered.profile, &gathered.title)?;
        report("wrote", format_args!("{}: {}", args.output.display(), gathered.profile.summary()));
        // A signal may also have come while the profile was being fetched or written.
        let late_signal = gathered.signals.pending().await;
        Ok(gathered.signal.or(late_signal).unwrap_or(exit_code(gathered.lacks_nodes)))
    })
}

/// The merged profile, and how the sampling went.
struct Gathered {
    title: String,
    profile: Profile,
    lacks_nodes: bool,
    /// The exit status for the signal that cut the sampling short, if one did.
    signal: Option<ExitCode>,
    signals: Signals,
}

async fn gather(args: &Args) -> Result<Gathered> {
    let (kind, name) = WorkloadKind::parse_with_name(&args.workload)?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.namespace.as_deref().unwrap_or(&default_namespace);
    let title = format!("{} {namespace}/{name}", kind.name);
    let pods_by_node = running_pods_by_node(&api, kind, namespace, &name).await?;
    let node_count = pods_by_node.len();
    let agents = args.agents.find(&api, CONTAINER).await?;
    let mut signals = Signals::listen()?;

    let seconds = args.duration.as_secs().max(1);
    let sessions = on_each_node(pods_by_node, async |node, pods| {
        let request = session::Request { namespace: namespace.into(), pods, seconds, frequency: args.frequency };
        Session::start(&agents, node, &request).await
    })
    .await;
    ensure!(!sessions.is_empty(), "no node could be profiled");
    report(
        "sampling",
        format_args!(
            "{} of {node_count} nodes for {} s; Ctrl-C stops and writes the file",
            sessions.len(),
            args.duration.as_secs()
        ),
    );
    let signal = tokio::select! {
        () = count_down(seconds) => None,
        signal = signals.next() => Some(signal),
    };

    let profiles = on_each_node(sessions, async |_, session: Session| session.finish().await).await;
    ensure!(!profiles.is_empty(), "no node gave a profile");
    let lacks_nodes = profiles.len() < node_count;
    let mut merged = Profile::default();
    for profile in profiles.into_values() {
        merged.merge(profile);
    }
    Ok(Gathered { title, profile: merged, lacks_nodes, signal, signals })
}

/// The sampling that one agent does for this command.
struct Session {
    agent: Forward,
    id: u64,
}

impl Session {
    async fn start(agents: &Agents, node: &str, request: &session::Request) -> Result<Self> {
        let agent = agents.on(node)?.clone();
        let answer = agent.send(Method::POST, session::PATH, serde_json::to_vec(request)?).await?;
        Ok(Self { agent, id: str::from_utf8(&answer)?.trim().parse()? })
    }

    /// Ends the sampling, and fetches its profile.
    async fn finish(self) -> Result<Profile> {
        let answer = self.agent.send(Method::POST, &format!("{}/{}", session::PATH, self.id), Vec::new()).await?;
        let profile: Profile = serde_json::from_slice(&answer)?;
        ensure!(profile.is_sound(), "its agent's answer is not a profile");
        Ok(profile)
    }
}

/// Waits, and shows the time that is left if a person is watching.
async fn count_down(seconds: u64) {
    for left in (1..=seconds).rev() {
        if std::io::stderr().is_terminal() {
            drop(write!(std::io::stderr(), "{left} s left \r"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
