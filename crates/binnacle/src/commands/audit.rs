//! `binnacle audit`: what the nodes' agents have changed, and why.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::node_audit::{Query, Record};
use binnacle_api::text::Text;
use binnacle_daemon::api::Api;
use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;

use super::agents::{AgentFlags, Agents, GUARD, NODES_AT_ONCE};
use super::audit_pages::read_pages;
use super::format::ReportFormat;
use super::{Connection, block_on, exit_code};
use crate::output::report;
use crate::well_known::PODS;

/// How often `--follow` asks for new records.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The flags of `binnacle audit`.
#[derive(clap::Args)]
pub struct Args {
    /// Only this node; can be repeated
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// Only what concerns this pod, as NAME or NAMESPACE/NAME; it may be gone
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
    /// Only what concerns the pods of this namespace [default: any]
    #[arg(short, long)]
    namespace: Option<String>,
    /// How far back to go
    #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = crate::options::duration)]
    since: Duration,
    /// Keep printing new records
    #[arg(short, long)]
    follow: bool,
    /// The format: json gives one record a line
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    connection: Connection,
}

impl Args {
    /// The one namespace that the records are about, if there is one.
    fn namespace(&self) -> Option<&str> {
        let of_pod = self.pod.as_ref().and_then(|pod| pod.split_once('/'));
        of_pod.map(|(namespace, _)| namespace).or(self.namespace.as_deref())
    }

    /// The pod as a query names it: `namespace/name`, or only the name if any namespace will do.
    fn qualified_pod(&self) -> Option<String> {
        let pod = self.pod.as_ref()?;
        match &self.namespace {
            Some(namespace) if !pod.contains('/') => Some(format!("{namespace}/{pod}")),
            _ => Some(pod.clone()),
        }
    }
}

/// Prints the records of all nodes in the order of their times. The exit status is 1 if a node is left out.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(audit(args))
}

async fn audit(args: &Args) -> Result<ExitCode> {
    let (api, default_namespace) = args.connection.connect().await?;
    let mut agents = args.agents.find(&api, GUARD, args.namespace()).await?;
    let mut cursors = start_cursors(args, &api, &default_namespace, &agents).await;
    loop {
        let reads = stream::iter(&mut cursors).map(|cursor| cursor.advance(&agents));
        let mut records: Vec<Record> = reads.buffer_unordered(NODES_AT_ONCE).concat().await;
        records.sort_by(|a, b| a.time.cmp(&b.time));
        for record in &records {
            let text = match args.output {
                ReportFormat::Json => Text::line(serde_json::to_string(record)?),
                ReportFormat::Text => record.text(),
            };
            // A reader that has had enough, such as `head`, ends `--follow` too.
            match std::io::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
                written => written.context("writing the output")?,
            }
        }
        let failing = cursors.iter().filter(|cursor| cursor.is_failing).count();
        if !args.follow {
            ensure!(failing < cursors.len(), "no node could be read");
            if records.is_empty() {
                report("note", "there is no such record; --since goes further back");
            }
            return Ok(exit_code(failing > 0));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        // An agent's pod may have been replaced.
        if failing > 0 {
            agents = args.agents.find(&api, GUARD, args.namespace()).await.unwrap_or(agents);
        }
    }
}

/// A cursor before the first record of each node that is asked for.
async fn start_cursors(args: &Args, api: &Api, default_namespace: &str, agents: &Agents) -> Vec<Cursor> {
    let pod = args.qualified_pod();
    let limited_node = match &pod {
        Some(pod) => node_of_best_effort_pod(api, pod, default_namespace).await,
        None => None,
    };
    let age_millis = i64::try_from(args.since.as_millis()).unwrap_or(i64::MAX);
    let since_millis = Timestamp::now().as_millisecond().saturating_sub(age_millis);
    let cursor = |node: &String| {
        let shares_limit = limited_node.as_ref() == Some(node);
        let query = Query {
            after: 0,
            since_millis,
            pod: pod.clone(),
            namespace: args.namespace().map(Into::into),
            shares_limit,
        };
        Cursor { node: node.clone(), query, is_failing: false }
    };
    if args.node.is_empty() {
        agents.nodes.iter().map(cursor).collect()
    } else {
        args.node.iter().map(cursor).collect()
    }
}

/// The node of a pod that still exists and is BestEffort. The limit on all such pods of that node concerns it too.
async fn node_of_best_effort_pod(api: &Api, pod: &str, default_namespace: &str) -> Option<String> {
    let (namespace, name) = pod.split_once('/').unwrap_or((default_namespace, pod));
    let pod = api.get(&PODS.path(namespace, name)).await.ok()??;
    if pod["status"]["qosClass"] != "BestEffort" {
        return None;
    }
    pod["spec"]["nodeName"].as_str().map(Into::into)
}

/// Where the reading of one node has got to.
struct Cursor {
    node: String,
    query: Query,
    /// Whether the last read failed. Only the first failure in a row is reported.
    is_failing: bool,
}

impl Cursor {
    /// The node's new records. If a read fails, these are the ones that came before it.
    async fn advance(&mut self, agents: &Agents) -> Vec<Record> {
        let mut records = Vec::new();
        let result = read_pages(agents, &self.node, &mut self.query, &mut records).await;
        if let Err(error) = &result
            && !self.is_failing
        {
            report("warning", format_args!("node {} is left out: {error:#}", self.node));
        }
        self.is_failing = result.is_err();
        records
    }
}
