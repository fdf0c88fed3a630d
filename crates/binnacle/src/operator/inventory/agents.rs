//! Deletes the reports of nodes whose agent has stopped, which would otherwise say `sending` for ever.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Deletion};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::reports::WatchedReports;
use crate::cluster::inventory::REPORTS;
use crate::operator::rest::Rest;
use crate::well_known::{AGENT_SELECTOR, PODS};

/// The agents' container that writes the reports.
const CONTAINER: &str = "inventory";
/// How long a node may be without a ready agent. An upgrade of the agents takes less.
const GRACE: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(5);
/// How many reports are looked at in one interval while nothing changes.
const REPORTS_AT_REST: usize = 5000;

/// Follows the agents' pods, and deletes the reports that none of them keeps up. It never returns.
pub async fn delete_abandoned_reports(api: &Api, agent_namespace: &str, reports: &WatchedReports) {
    let (agents, listed) = (Store::default(), Readiness::default());
    let watch = Watch {
        resource: PODS,
        namespaces: Some(vec![agent_namespace.into()]),
        labels: Some(AGENT_SELECTOR.into()),
        metadata_only: false,
        optional: false,
    };
    let fill = watch.fill(&agents, api, &listed, |pod: Value| served_node(&pod).map(Box::<str>::from));
    let sweep = async {
        listed.ready().await;
        let mut absences = Absences::default();
        let mut rest = Rest::with_budget(REPORTS_AT_REST);
        loop {
            sleep(INTERVAL).await;
            if agents.is_stale() || !rest.is_due() {
                continue;
            }
            let served: HashSet<Box<str>> = agents.all().into_iter().flatten().collect();
            let mut unserved = reports.all();
            let count = unserved.len();
            unserved.retain(|report| !served.contains(report.node.as_str()));
            if unserved.is_empty() {
                rest.went_over(count)
            } else {
                rest.stay_awake()
            }
            let abandoned = absences.update(unserved.iter().map(|report| &*report.node), Instant::now());
            for node in &abandoned {
                tracing::warn!(node, "the node has no ready inventory agent, so its reports are deleted");
            }
            for report in unserved.iter().filter(|report| abandoned.contains(&*report.node)) {
                if let Err(error) =
                    api.delete(&REPORTS.path(&report.namespace, &report.node), Deletion::default()).await
                {
                    tracing::warn!(%error, "a report that no agent keeps up was not deleted");
                }
            }
        }
    };
    tokio::join!(fill, sweep);
}

/// The node of an agent's pod, if its inventory is ready.
fn served_node(pod: &Value) -> Option<&str> {
    let containers = pod["status"]["containerStatuses"].items();
    let is_ready = containers.iter().any(|status| status["name"] == CONTAINER && status["ready"] == true);
    // When a node stops answering, Kubernetes marks its pods as not ready, and leaves their containers as they were.
    let is_unready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "False";
    let is_node_lost = pod["status"]["conditions"].items().iter().any(is_unready)
        && containers.iter().all(|status| status["ready"] == true);
    pod["spec"]["nodeName"].as_str().filter(|_| is_ready && !is_node_lost)
}

/// Since when each node has had reports and no agent.
#[derive(Default)]
struct Absences(HashMap<String, Instant>);

impl Absences {
    /// Takes the nodes that have reports and no agent, and returns those whose grace is over. Theirs starts again.
    fn update<'a>(&mut self, unserved: impl Iterator<Item = &'a str>, now: Instant) -> HashSet<String> {
        self.0 = unserved.map(|node| (node.into(), self.0.get(node).copied().unwrap_or(now))).collect();
        self.0.extract_if(|_, since| now - *since >= GRACE).map(|(node, _)| node).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_node_is_served_while_it_answers_and_its_inventory_is_ready() {
        for (inventory, profiler, pod, expected) in [
            (true, true, "True", Some("n1")),
            (true, false, "False", Some("n1")),
            (false, true, "False", None),
            (true, true, "False", None),
        ] {
            let containers =
                json!([{"name": "inventory", "ready": inventory}, {"name": "profiler", "ready": profiler}]);
            let status = json!({"containerStatuses": containers, "conditions": [{"type": "Ready", "status": pod}]});
            assert_eq!(served_node(&json!({"spec": {"nodeName": "n1"}, "status": status})), expected, "{status}");
        }
    }

    #[test]
    fn only_an_unbroken_absence_counts() {
        let (mut absences, start) = (Absences::default(), Instant::now());
        let mut update = |nodes: &[&str], after| Vec::from_iter(absences.update(nodes.iter().copied(), start + after));
        assert!(update(&["dead", "upgraded"], Duration::ZERO).is_empty());
        assert!(update(&["dead"], GRACE / 2).is_empty());
        assert_eq!(update(&["dead", "upgraded"], GRACE), ["dead"]);
    }
}
