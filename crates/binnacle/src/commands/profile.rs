//! `binnacle profile`: asks the agent on each of a workload's nodes, and merges their profiles.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::forward::Forward;
use binnacle_daemon::shutdown::Signals;
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, LONGEST_SECONDS};
use binnacle_profile::{Format, Output, Profile};
use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use super::agents::Agents;
use super::{Connection, block_on, exit_code, report};
use crate::cluster::installation::selects;
use crate::manifests::workload::WorkloadKind;

const NODES_AT_ONCE: usize = 16;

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
    agents: Agents,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(args.duration.as_secs() <= LONGEST_SECONDS, "--duration may be at most {LONGEST_SECONDS}s");
    let output = Output::open(&args.output, args.format.as_deref())?;
    block_on(async {
        let mut gathered = gather(args).await?;
        output.write(&gathered.profile, &gathered.title)?;
        report("wrote", format_args!("{}: {}", args.output.display(), gathered.profile.summary()));
        // A signal may also have come while the profile was being fetched or written.
        let signal = gathered.signal.or(gathered.signals.pending().await);
        Ok(signal.unwrap_or(exit_code(gathered.lacks_nodes)))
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

/// The names of its running pods, by node.
async fn pods_of(api: &Api, kind: &WorkloadKind, namespace: &str, name: &str) -> Result<BTreeMap<String, Vec<String>>> {
    let object = api.get(&kind.resource.path(namespace, name)).await?;
    let object = object.with_context(|| format!("namespace {namespace} has no {} named {name}", kind.name))?;
    let selector = match kind.name {
        "Pod" => Value::Null,
        "CronJob" => bail!("a CronJob has no pods of its own; name one of its Jobs"),
        "ReplicationController" => json!({"matchLabels": object["spec"]["selector"]}),
        _ => object["spec"]["selector"].clone(),
    };
    let labels: Vec<String> =
        selector["matchLabels"].fields().map(|(key, value)| format!("{key}={}", value.text())).collect();
    let pods = if kind.name == "Pod" {
        vec![object]
    } else {
        api.list(&Resource("v1", "pods").path(namespace, ""), &labels.join(",")).await?
    };
    let mut by_node: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for pod in pods.iter().filter(|pod| selects(&selector, pod) && pod["status"]["phase"] == "Running") {
        by_node.entry(pod["spec"]["nodeName"].text().into()).or_default().push(pod["metadata"]["name"].text().into());
    }
    ensure!(!by_node.is_empty(), "{} {namespace}/{name} has no running pod", kind.name);
    Ok(by_node)
}

async fn gather(args: &Args) -> Result<Gathered> {
    let (kind, name) = WorkloadKind::with_name(&args.workload)?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = &args.namespace.clone().unwrap_or(default_namespace);
    let pods = pods_of(&api, kind, namespace, &name).await?;
    let agents = &args.agents.with(&api, "profile").await?;
    let (mut signals, nodes) = (Signals::listen()?, pods.len());
    let start = async |(node, pods): (String, Vec<String>)| {
        let started = async {
            let agent = agents.get(&node).context("it has no agent")?.clone().map_err(anyhow::Error::msg)?;
            let request = session::Request {
                namespace: namespace.clone(),
                pods,
                seconds: args.duration.as_secs().max(1),
                frequency: args.frequency,
            };
            let id = agent.send(Method::POST, session::PATH, serde_json::to_vec(&request)?).await?;
            anyhow::Ok((agent, str::from_utf8(&id)?.trim().parse::<u64>()?))
        };
        or_warn(&node, started.await).map(|(agent, id)| (node, agent, id))
    };
    let started: Vec<(String, Forward, u64)> =
        stream::iter(pods).map(start).buffer_unordered(NODES_AT_ONCE).filter_map(async |each| each).collect().await;
    ensure!(!started.is_empty(), "no node could be profiled");
    report(
        "sampling",
        format_args!(
            "{} of {nodes} nodes for {} s; Ctrl-C stops and writes the file",
            started.len(),
            args.duration.as_secs()
        ),
    );
    let signal = tokio::select! {
        () = count_down(args.duration.as_secs().max(1)) => None,
        signal = signals.next() => Some(signal),
    };
    let finish = async |(node, agent, id): (String, Forward, u64)| {
        let fetched = async {
            let profile: Profile = serde_json::from_slice(
                &agent.send(Method::POST, &format!("{}/{id}", session::PATH), Vec::new()).await?,
            )?;
            ensure!(profile.is_sound(), "its agent's answer is not a profile");
            Ok(profile)
        };
        or_warn(&node, fetched.await)
    };
    let profiles: Vec<Profile> =
        stream::iter(started).map(finish).buffer_unordered(NODES_AT_ONCE).filter_map(async |each| each).collect().await;
    ensure!(!profiles.is_empty(), "no node gave a profile");
    let (lacks_nodes, mut merged) = (profiles.len() < nodes, Profile::default());
    profiles.into_iter().for_each(|profile| merged.merge(profile));
    Ok(Gathered { title: format!("{} {namespace}/{name}", kind.name), profile: merged, lacks_nodes, signal, signals })
}

fn or_warn<T>(node: &str, outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| report("warning", format_args!("node {node} is left out: {error:#}"))).ok()
}

async fn count_down(seconds: u64) {
    for left in (1..=seconds).rev() {
        if std::io::stderr().is_terminal() {
            drop(write!(std::io::stderr(), "{left} s left \r"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
