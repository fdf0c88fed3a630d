//! `binnacle why`: one short report on where a workload's time went, and what changed.
//!
//! This file gathers the evidence from the nodes and the API server. All that follows is pure: `usage` and `waiting`
//! add up the history, `causes` and `actions` judge it, `report` joins their results, and `words` prints those.

mod actions;
mod blocking;
mod causes;
mod period;
mod report;
#[cfg(test)]
mod tests;
mod usage;
mod waiting;
mod words;

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Error, Result, ensure};
use binnacle_api::moment::{self, Moment, Window};
use binnacle_api::node_audit::{self, Record};
use binnacle_api::text::Text;
use binnacle_daemon::api::Api;
use binnacle_profile::history::Query;
use binnacle_profile::{Event, key};
use k8s_openapi::jiff::Zoned;
use serde_json::Value;

use self::actions::Pods;
use self::report::{Evidence, Report};
use self::usage::Usage;
use self::waiting::Neighbour;
use super::agents::{AgentFlags, Agents, GUARD, PROFILER, on_each_node};
use super::audit_pages::read_pages;
use super::format::ReportFormat;
use super::past::{self, Past};
use super::{Connection, block_on, exit_code};
use crate::manifests::workload::WorkloadKind;
use crate::output::print;
use crate::well_known::EVENTS;

/// By default, the API server keeps an Event for so long.
const EVENT_LIFE_MILLIS: u64 = 3_600_000;

/// The flags of `binnacle why`.
#[derive(clap::Args)]
pub struct Args {
    /// A workload or pod, as in deployment/cart; it may be gone
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    workload: Vec<String>,
    /// Its namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    #[arg(long, value_name = "TIME", default_value = "15m", help = format!("The start of the slow time, {}", moment::HELP))]
    since: Moment,
    /// Its end [default: now]
    #[arg(long, value_name = "TIME", requires = "since")]
    until: Option<Moment>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    connection: Connection,
}

/// Prints the report. The exit status is 1 if a node is left out.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(why(args))
}

async fn why(args: &Args) -> Result<ExitCode> {
    let (kind, name) = WorkloadKind::parse_with_name(&args.workload)?;
    let now = Zoned::now();
    let window = Window::new(args.since, args.until, &now).map_err(Error::msg)?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.namespace.as_deref().unwrap_or(&default_namespace);
    let (workload, title) = (format!("{}/{name}", kind.name), format!("{} {namespace}/{name}", kind.name));
    let agents = args.agents.find(&api, PROFILER, Some(namespace)).await?;

    let query =
        |window| Query { with_waits: true, ..past::query(window, Some(namespace), Some(&workload), Event::Wall) };
    let during = Past::fetch(&agents, &agents.nodes, &query(window)).await?;
    ensure!(
        !during.nodes.is_empty(),
        "the history has nothing of {title} from {}: check its name and namespace; otherwise no pod of it ran, or its node was not recording or has left the cluster",
        window.in_words(&now)
    );
    let before = Past::fetch(&agents, &agents.nodes, &query(window.before())).await?;
    let mut unknown = during.gaps.clone();
    unknown.extend(
        before.gaps.iter().filter(|_| !before.nodes.is_empty()).map(|gap| format!("of the time before: {gap}")),
    );
    let records = records(args, &api, namespace, window, &during).await.unwrap_or_else(|error| {
        unknown.push(format!("the guard's records could not be read: {error:#}"));
        Vec::new()
    });
    let events = events(&api, namespace).await.unwrap_or_else(|error| {
        unknown.push(format!("rollbacks and repairs are left out, as Events could not be read: {error}"));
        Vec::new()
    });
    if moment::timestamp(window.since_millis + EVENT_LIFE_MILLIS) < now.timestamp() {
        unknown.push("rollbacks and repairs are known from Events, which most clusters keep for only an hour".into());
    }
    let mut neighbours = waiting::neighbours(&during.history);
    for neighbour in &mut neighbours {
        neighbour.code = code_of(neighbour, &agents).await;
    }

    let (history, earlier) = (&during.history, &before.history);
    let report = Report::of(Evidence { title, window, history, earlier, neighbours, records, events, unknown });
    print(match args.output {
        ReportFormat::Text => report.text(&now),
        ReportFormat::Json => Text::json(&report)?,
    })?;
    Ok(exit_code(during.lacks_nodes || before.lacks_nodes))
}

/// The function that a neighbour spent most time in while it was in the way, if that may be seen.
async fn code_of(neighbour: &Neighbour, agents: &Agents) -> Option<usage::Code> {
    let [namespace, name, node] =
        [key::NAMESPACE, key::POD_NAME, key::NODE_NAME].map(|key| neighbour.attributes.get(key));
    let pod = format!("Pod/{}", name?);
    let query = past::query(neighbour.stretch.window, Some(namespace?), Some(&pod), Event::Cpu);
    let past = Past::fetch(agents, std::slice::from_ref(node?), &query).await.ok()?;
    Usage::of(&past.history.profile, None, &[]).0.hottest().next().map(|(code, _)| code.clone())
}

/// The guard's records about the namespace, from the nodes on which the workload ran.
async fn records(args: &Args, api: &Api, namespace: &str, window: Window, during: &Past) -> Result<Vec<Record>> {
    let guards = args.agents.find_any(api, GUARD, Some(namespace)).await?;
    let query = node_audit::Query {
        since_millis: window.since_millis.cast_signed(),
        namespace: Some(namespace.into()),
        shares_limit: Pods::of(&during.history).include_best_effort(),
        ..node_audit::Query::default()
    };
    let nodes = during.nodes.iter().filter(|node| guards.nodes.contains(node));
    let queries = BTreeMap::from_iter(nodes.map(|node| (node.clone(), query.clone())));
    let asked = queries.len();
    let read = async |node: &str, mut query| {
        let mut records = Vec::new();
        read_pages(&guards, node, &mut query, &mut records).await.map(|()| records)
    };
    let answers = on_each_node(queries, read).await;
    ensure!(answers.len() == asked, "{} of {asked} nodes did not answer", asked - answers.len());
    Ok(answers.into_values().flatten().collect())
}

/// binnacle's own Events in a namespace.
async fn events(api: &Api, namespace: &str) -> Result<Vec<Value>> {
    let mut pages = api.pages(EVENTS.path(namespace, ""), "source=binnacle");
    let mut events = Vec::new();
    while let Some(page) = pages.next().await? {
        events.extend(page.iter().filter_map(|text| serde_json::from_str::<Value>(text.get()).ok()));
    }
    Ok(events)
}
