//! `binnacle audit`: what the nodes' agents have changed, and why.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::node_audit::{PATH, Page, Query, Record};
use binnacle_api::text::Text;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::forward::Forward;
use futures::{StreamExt, stream};
use http::Method;
use k8s_openapi::jiff::Timestamp;

use super::agents::Agents;
use super::explain::Format;
use super::{Connection, block_on, exit_code, report};

const NODES_AT_ONCE: usize = 16;
const POLL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// Only this node; can be repeated
    #[arg(long, value_name = "NAME")]
    node: Vec<String>,
    /// Only what concerns this pod, as NAME or NAMESPACE/NAME; it may be gone
    #[arg(long, value_name = "NAME")]
    pod: Option<String>,
    /// The namespace of that pod [default: any]
    #[arg(short, long, requires = "pod")]
    namespace: Option<String>,
    /// How far back to go
    #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = crate::options::duration)]
    since: Duration,
    /// Keep printing new records
    #[arg(short, long)]
    follow: bool,
    /// The format: json gives one record a line
    #[arg(short, long, default_value = "text")]
    output: Format,
    #[command(flatten)]
    agents: Agents,
    #[command(flatten)]
    connection: Connection,
}

/// Where the reading of one node has got to.
struct Cursor {
    node: String,
    query: Query,
    /// So that each is reported once.
    failure: Option<String>,
}

impl Cursor {
    async fn advance(&mut self, agent: Option<&Result<Forward, String>>) -> Vec<Record> {
        let mut records = Vec::new();
        let read = async {
            let agent = agent.context("it has no agent")?.clone().map_err(anyhow::Error::msg)?;
            loop {
                let page: Page =
                    serde_json::from_slice(&agent.send(Method::POST, PATH, serde_json::to_vec(&self.query)?).await?)?;
                records.extend(page.records);
                if page.damaged > 0 {
                    report(
                        "warning",
                        format_args!("node {}: {} damaged records are left out", self.node, page.damaged),
                    );
                }
                if std::mem::replace(&mut self.query.after, page.next) >= page.next || !page.has_more {
                    return anyhow::Ok(());
                }
            }
        };
        let failure = read.await.err().map(|error| format!("{error:#}"));
        if let Some(failure) = failure.as_ref().filter(|_| self.failure.is_none()) {
            report("warning", format_args!("node {} is left out: {failure}", self.node));
        }
        self.failure = failure;
        records
    }
}

/// The node of a BestEffort pod that still exists.
async fn limited_node(api: &Api, namespace: &str, name: &str) -> Option<String> {
    let pod = api.get(&Resource("v1", "pods").path(namespace, name)).await.ok()??;
    pod["spec"]["nodeName"].as_str().filter(|_| pod["status"]["qosClass"] == "BestEffort").map(Into::into)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(async {
        let (api, default_namespace) = args.connection.connect().await?;
        let mut agents = args.agents.with(&api, "qos").await?;
        let pod = args.pod.as_ref().map(|pod| {
            args.namespace
                .as_ref()
                .filter(|_| !pod.contains('/'))
                .map_or(pod.clone(), |namespace| format!("{namespace}/{pod}"))
        });
        let mut its_node = None;
        if let Some(pod) = &pod {
            let (namespace, name) = pod.split_once('/').unwrap_or((&default_namespace, pod));
            its_node = limited_node(&api, namespace, name).await;
        }
        let since_millis =
            Timestamp::now().as_millisecond().saturating_sub(args.since.as_millis().try_into().unwrap_or(i64::MAX));
        let cursor = |node: &String| {
            let query =
                Query { after: 0, since_millis, pod: pod.clone(), shares_limit: its_node.as_ref() == Some(node) };
            Cursor { node: node.clone(), query, failure: None }
        };
        let mut cursors: Vec<Cursor> = if args.node.is_empty() {
            agents.keys().map(cursor).collect()
        } else {
            args.node.iter().map(cursor).collect()
        };
        loop {
            let reads = stream::iter(&mut cursors).map(|cursor| cursor.advance(agents.get(&cursor.node)));
            let mut records: Vec<Record> = reads.buffer_unordered(NODES_AT_ONCE).concat().await;
            records.sort_by(|a, b| a.time.cmp(&b.time));
            for record in &records {
                let text = match args.output {
                    Format::Json => Text::line(serde_json::to_string(record)?),
                    Format::Text => record.text(),
                };
                if std::io::stdout().write_all(text.as_bytes()).is_err() {
                    return Ok(ExitCode::SUCCESS);
                }
            }
            let failed = cursors.iter().filter(|cursor| cursor.failure.is_some()).count();
            if !args.follow {
                ensure!(failed < cursors.len(), "no node could be read");
                if records.is_empty() {
                    report("note", "there is no such record; --since goes further back");
                }
                return Ok(exit_code(failed > 0));
            }
            tokio::time::sleep(POLL).await;
            // An agent's pod may have been replaced.
            if failed > 0 {
                agents = args.agents.with(&api, "qos").await.unwrap_or(agents);
            }
        }
    })
}
