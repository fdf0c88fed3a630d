//! `binnacle neighbours`: which pods have waited for a CPU in the last minute, and for whom.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use binnacle_api::neighbours::{Answer, NOBODY_WAITS, PATH, Report, Victim};
use binnacle_api::text::Text;

use super::agents::{AgentFlags, Agents, GUARD, on_each_node};
use super::format::ReportFormat;
use super::workload_pods::running_pods_by_node;
use super::{Connection, block_on, exit_code};
use crate::manifests::workload::WorkloadKind;
use crate::output::{print, report};

/// The flags of `binnacle neighbours`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the pods of this workload, as in deployment/cart [default: all that have waited]
    #[arg(value_name = "KIND/NAME", num_args = 1..=2)]
    workload: Vec<String>,
    /// The workload's namespace [default: the kubeconfig's]. With no workload, only the pods of this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Only this node; can be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "workload")]
    node: Vec<String>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    connection: Connection,
}

/// Which of a node's pods to show.
enum Wanted<'a> {
    /// Those of a namespace that have these names, however little they have waited.
    Named { namespace: &'a str, names: Vec<String> },
    /// All that have waited noticeably, of one namespace or of any.
    Waiting { namespace: Option<&'a str> },
}

/// Prints the victims. The exit status is 1 if a node is left out.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(neighbours(args))
}

async fn neighbours(args: &Args) -> Result<ExitCode> {
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.namespace.as_deref();
    let about = if args.workload.is_empty() { namespace } else { namespace.or(Some(&default_namespace)) };
    let agents = args.agents.find(&api, GUARD, about).await?;
    let wanted: BTreeMap<String, Wanted<'_>> = if args.workload.is_empty() {
        let nodes = if args.node.is_empty() { agents.nodes.clone() } else { args.node.clone() };
        nodes.into_iter().map(|node| (node, Wanted::Waiting { namespace })).collect()
    } else {
        let (kind, name) = WorkloadKind::parse_with_name(&args.workload)?;
        let namespace = namespace.unwrap_or(&default_namespace);
        let by_node = running_pods_by_node(&api, kind, namespace, &name).await?;
        by_node.into_iter().map(|(node, names)| (node, Wanted::Named { namespace, names })).collect()
    };

    let node_count = wanted.len();
    let reports = on_each_node(wanted, async |node, wanted| read(&agents, node, &wanted).await).await;
    ensure!(!reports.is_empty(), "no node could be read");
    let answer = Answer { nodes: reports.into_values().collect() };
    for Report { node, missing, .. } in &answer.nodes {
        if let Some(missing) = missing {
            report("warning", format_args!("node {node}: {missing}"));
        }
    }
    if answer.nodes.iter().all(|node| node.victims.is_empty()) {
        report("note", NOBODY_WAITS);
    }
    print(match args.output {
        ReportFormat::Text => answer.text(),
        ReportFormat::Json => Text::json(&answer)?,
    })?;
    Ok(exit_code(answer.nodes.len() < node_count))
}

/// One node's report, with only the wanted pods as victims.
async fn read(agents: &Agents, node: &str, wanted: &Wanted<'_>) -> Result<Report> {
    let answer = agents.ask(node, PATH, &()).await?;
    let mut report: Report = serde_json::from_slice(&answer)?;
    ensure!(report.seconds > 0.0, "its agent has only just started");
    // A node must not be able to answer in another's name.
    report.node = node.into();
    if let Wanted::Waiting { .. } = wanted {
        report.drop_negligible();
    }
    report.victims.retain(|victim| wanted.includes(victim));
    Ok(report)
}

impl Wanted<'_> {
    fn includes(&self, victim: &Victim) -> bool {
        let (its_namespace, its_name) = victim.pod.split_once('/').unwrap_or_default();
        match self {
            Self::Named { namespace, names } => {
                its_namespace == *namespace && names.iter().any(|name| name == its_name)
            }
            Self::Waiting { namespace } => namespace.is_none_or(|namespace| namespace == its_namespace),
        }
    }
}
