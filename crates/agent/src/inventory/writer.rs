//! Makes the stored reports equal to the desired ones, at a bounded pace.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_api::inventory::report;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Deletion, Resource};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;

use super::metrics::InventoryMetrics;
use super::watches::{Listed, REPORTS, StoredReport, Watches};

const NODES: Resource<'_> = Resource::new("v1", "nodes");
/// The pause after a write, before any other.
const PAUSE: Duration = Duration::from_millis(100);
/// The pause before the same report is written again. It gathers changes, and lets the watch bring the write back.
const PAUSE_FOR_REPORT: Duration = Duration::from_secs(3);

/// The reports that this node should have.
#[derive(Default, PartialEq, Eq)]
pub struct Desired {
    /// The namespaces that this speaks for. One of them that has no spec should have no report.
    pub listed: Listed,
    /// By namespace.
    pub specs: BTreeMap<String, report::Spec>,
}

/// Writes this node's reports.
pub struct Writer<'a> {
    api: Api,
    node: &'a str,
    watches: &'a Watches,
    metrics: &'a InventoryMetrics,
    desired: Mutex<Arc<Desired>>,
}

/// What has to be done to a report.
enum Write<'a> {
    Apply { spec: &'a report::Spec, node_uid: Option<&'a str> },
    Delete,
}

impl<'a> Write<'a> {
    fn needed(desired: Option<&'a report::Spec>, stored: Option<&'a StoredReport>) -> Option<Self> {
        let Some(spec) = desired else { return stored.map(|_| Self::Delete) };
        let node_uid = stored.and_then(|stored| stored.node_uid.as_deref());
        let is_same = stored.is_some_and(|stored| stored.spec.as_ref() == Some(spec));
        if is_same && node_uid.is_some() { None } else { Some(Self::Apply { spec, node_uid }) }
    }
}

impl<'a> Writer<'a> {
    /// A writer that desires nothing yet.
    pub fn new(api: Api, node: &'a str, watches: &'a Watches, metrics: &'a InventoryMetrics) -> Self {
        Self { api, node, watches, metrics, desired: Mutex::default() }
    }

    /// Fails if the Node is not there or may not be read. An API server that is down is no failure.
    pub async fn check_node(&self) -> Result<()> {
        let Err(error) = self.node_uid().await else { return Ok(()) };
        let may_pass = error.downcast_ref::<api::Error>().is_some_and(|error| !matches!(error.code, Some(401 | 403)));
        if may_pass { Ok(()) } else { Err(error) }
    }

    /// Sets what the reports should be, and queues those that this changes.
    pub fn desire(&self, desired: Desired) {
        let desired = Arc::new(desired);
        let earlier = std::mem::replace(&mut *self.desired.lock(), desired.clone());
        if desired == earlier {
            return;
        }
        self.metrics.observe(&desired.specs);
        let stored = self.watches.reports();
        let with_report = stored.iter().map(|report| &report.namespace);
        for namespace in desired.specs.keys().chain(earlier.specs.keys()).chain(with_report) {
            let spec = desired.specs.get(namespace);
            if spec != earlier.specs.get(namespace) || !earlier.listed.contains(namespace) {
                self.watches.to_write.add(namespace.clone());
            }
        }
    }

    /// Works through the queue, for ever.
    pub async fn run(&self) -> Infallible {
        loop {
            let queue = self.watches.to_write.clone();
            let namespace = queue.next().await;
            let desired = self.desired.lock().clone();
            let stored = self.watches.report(&namespace);
            let needed = Write::needed(desired.specs.get(&namespace), stored.as_deref());
            let Some(write) = needed.filter(|_| desired.listed.contains(&namespace)) else {
                queue.done(namespace, true);
                continue;
            };
            let outcome = self.write(&namespace, write).await;
            if let Err(error) = &outcome {
                self.metrics.write_errors.inc();
                tracing::warn!(
                    namespace,
                    error = format!("{error:#}"),
                    "a report was not written, and will be retried"
                );
            }
            tokio::spawn(async move {
                sleep(PAUSE_FOR_REPORT).await;
                queue.done(namespace, outcome.is_ok());
            });
            sleep(PAUSE).await;
        }
    }

    async fn write(&self, namespace: &str, write: Write<'_>) -> Result<()> {
        match write {
            Write::Apply { spec, node_uid } => self.apply(namespace, spec, node_uid).await,
            Write::Delete => {
                self.api.delete(&REPORTS.path(namespace, self.node), Deletion::default()).await?;
                self.metrics.writes.inc();
                Ok(())
            }
        }
    }

    async fn apply(&self, namespace: &str, spec: &report::Spec, node_uid: Option<&str>) -> Result<()> {
        let node_uid = match node_uid {
            Some(uid) => uid.into(),
            // A Node that registers again has a new UID, and its old reports are collected. So a UID is never cached.
            None => self.node_uid().await?,
        };
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": self.node, "uid": node_uid});
        let report = json!({
            "apiVersion": REPORTS.api_version,
            "kind": report::KIND,
            "metadata": {"namespace": namespace, "name": self.node, "ownerReferences": [owner]},
            "spec": spec,
        });
        match self.api.apply(&REPORTS.path(namespace, self.node), &report).await {
            Ok(_) => {
                self.metrics.writes.inc();
                if spec.omitted > 0 {
                    tracing::warn!(namespace, spec.omitted, "a report is full, or an image's name is too long for it");
                }
                Ok(())
            }
            // Nothing can be created there any more, and its pods are about to go.
            Err(error) if error.code == Some(403) && error.cause.contains("because it is being terminated") => Ok(()),
            Err(error) if error.is_not_found() => Err(error).context("the NodeReport CRD or the namespace is missing"),
            Err(error) => Err(error.into()),
        }
    }

    async fn node_uid(&self) -> Result<String> {
        let node = self.api.get(&NODES.path("", self.node)).await?;
        Ok(node.with_context(|| format!("there is no node {}", self.node))?["metadata"]["uid"].text().into())
    }
}
