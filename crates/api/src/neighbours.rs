//! Who has waited for a CPU on a node, and for whom. Users' scripts read this as JSON: add fields, never rename them.

use serde::{Deserialize, Serialize};

use crate::table::table;
use crate::text::Text;

/// The path at which an agent answers a GET with a [`Report`].
pub const PATH: &str = "/v1/neighbours";

/// What the commands say if they have no victim to show.
pub const NOBODY_WAITS: &str = "No pod has waited as much as a millisecond in a second.";

/// What `binnacle neighbours` and `binnacle-agent neighbours` print.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    /// A report for each node.
    pub nodes: Vec<Report>,
}

/// The waits of one node's pods over some time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// The node's name.
    pub node: String,
    /// The time that it covers.
    pub seconds: f64,
    /// What could not be measured, and why. `None` if BPF has measured it all.
    pub missing: Option<String>,
    /// The pods that have waited, with those that have waited longest for neighbours first.
    pub victims: Vec<Victim>,
}

/// One pod's waits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Victim {
    /// The pod as `namespace/name`, or its UID if that is not known.
    pub pod: String,
    /// The waits of all its threads, added up.
    pub wait_seconds: f64,
    /// The cause with the largest share.
    pub cause: Cause,
    /// Each cause's share of the wait.
    pub shares: Shares,
    /// The pods that it has waited for most.
    pub culprits: Vec<Culprit>,
    /// The time that 99% of its waits stayed under. `None` without BPF, or if that is beyond the last bound.
    pub p99_seconds: Option<f64>,
    /// Its waits by their length. Empty buckets are left out.
    pub histogram: Vec<Bucket>,
}

/// What a thread can wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// Other pods.
    Neighbours,
    /// The pod's other threads.
    Own,
    /// Processes outside pods, the kernel, and an idle CPU that has to wake up.
    System,
    /// A CPU quota on the container, the pod or its class.
    Limit,
    /// Any of the first three, which only BPF tells apart.
    #[default]
    #[serde(other)]
    Unknown,
}

/// The share of each [`Cause`], from 0 to 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shares {
    pub neighbours: f64,
    pub own: f64,
    pub system: f64,
    pub limit: f64,
    pub unknown: f64,
}

/// A pod that held the CPU while another waited.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Culprit {
    /// The pod, named as a victim is.
    pub pod: String,
    /// Its share of the victim's whole wait, from 0 to 1.
    pub share: f64,
}

/// The waits that were longer than the last bucket's bound, and shorter than this one's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bucket {
    /// The bound. `None` for the last bucket, which has none.
    pub under_seconds: Option<f64>,
    /// The number of waits.
    pub waits: u64,
}

impl Cause {
    /// All causes.
    pub const ALL: [Self; 5] = [Self::Neighbours, Self::Own, Self::System, Self::Limit, Self::Unknown];

    /// The word for it in tables, JSON and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Neighbours => "neighbours",
            Self::Own => "own",
            Self::System => "system",
            Self::Limit => "limit",
            Self::Unknown => "unknown",
        }
    }
}

impl Report {
    /// Leaves out the pods whose threads have together waited less than a millisecond in a second.
    pub fn drop_negligible(&mut self) {
        let least = self.seconds / 1000.0;
        self.victims.retain(|victim| victim.wait_seconds >= least);
    }
}

impl Answer {
    /// The victims of all nodes as one table.
    pub fn text(&self) -> Text {
        let headings = ["NODE", "POD", "WAIT", "P99", "NEIGHBOURS", "OWN", "SYSTEM", "LIMIT", "CULPRITS"];
        table(headings, self.nodes.iter().flat_map(|report| report.victims.iter().map(|victim| row(report, victim))))
    }
}

fn row(report: &Report, victim: &Victim) -> [String; 9] {
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let Shares { neighbours, own, system, limit, .. } = victim.shares;
    let [neighbours, own, system] =
        [neighbours, own, system].map(|share| if report.missing.is_some() { "-".into() } else { percent(share) });
    let p99 = match victim.p99_seconds {
        Some(seconds) => format!("<{:.2}ms", seconds * 1000.0),
        None if victim.histogram.is_empty() => "-".into(),
        None => "longer".into(),
    };
    let culprits = victim.culprits.iter().map(|culprit| format!("{} {}", culprit.pod, percent(culprit.share)));
    let wait = format!("{:.0}ms/s", 1000.0 * victim.wait_seconds / report.seconds);
    let culprits = Vec::from_iter(culprits).join(", ");
    [report.node.clone(), victim.pod.clone(), wait, p99, neighbours, own, system, percent(limit), culprits]
}
