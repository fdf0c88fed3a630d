//! The only code that writes WorkloadInventories.

use anyhow::{Context, Result};
use binnacle_api::inventory::workload::{KIND, Spec, Workload};
use binnacle_daemon::api::{Api, Deletion, Error};
use binnacle_plan::inventory::{Fate, Observed, Recording, View, inventory_name, record};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::cluster::inventory::{INVENTORIES, Stored};
use crate::operator::changes::Changes;
use crate::operator::metrics::Metrics;

/// Writes inventories, and counts the writes.
pub struct Writer<'a> {
    pub api: &'a Api,
    pub metrics: &'a Metrics,
    /// Raised when a workload's entries have changed.
    pub changed_findings: Changes,
}

/// What was observed of a workload, and what is stored of it.
pub struct Comparison {
    pub workload: Workload,
    pub observed: Observed,
    pub stored: Option<Stored>,
}

/// Whether a workload's pods agree with its inventory, once that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agreement {
    Agreed,
    Disputed,
}

impl Writer<'_> {
    /// Brings a workload's inventory up to date. It writes nothing if it is.
    pub async fn record(&self, namespace: &str, comparison: Comparison, view: View) -> Result<Agreement> {
        let Comparison { workload, observed, stored } = comparison;
        let old = stored.as_ref().map_or(&[][..], |stored| &stored.spec.entries);
        let Recording { entries, is_disputed } = record(old, &observed, view);
        let is_back = stored.as_ref().is_some_and(|stored| stored.spec.gone_since.is_some());
        if entries != old || is_back {
            let name = inventory_name(&workload);
            let version = stored.as_ref().map(|stored| stored.metadata.resource_version.as_str());
            self.write(namespace, &name, version, Spec { workload, entries, gone_since: None }).await?;
            tracing::debug!(namespace, name, "findings are recorded");
            self.changed_findings.raise();
        }
        Ok(if is_disputed { Agreement::Disputed } else { Agreement::Agreed })
    }

    /// Marks an inventory as gone or as back, or deletes it.
    pub async fn settle(&self, namespace: &str, stored: Stored, fate: Fate) -> Result<()> {
        let Stored { metadata, spec } = stored;
        let version = Some(metadata.resource_version.as_str());
        let gone_since = match fate {
            Fate::Keep => return Ok(()),
            Fate::Mark => Some(format!("{:.0}", Timestamp::now())),
            Fate::Unmark => None,
            Fate::Delete => {
                let deletion = Deletion { resource_version: version, ..Deletion::default() };
                return self.count(self.api.delete(&INVENTORIES.path(namespace, &metadata.name), deletion).await);
            }
        };
        self.write(namespace, &metadata.name, version, Spec { gone_since, ..spec }).await
    }

    /// Replaces a version of an inventory, or with `None` creates it.
    async fn write(&self, namespace: &str, name: &str, version: Option<&str>, spec: Spec) -> Result<()> {
        let metadata = json!({"name": name, "resourceVersion": version});
        let object = json!({"apiVersion": INVENTORIES.api_version, "kind": KIND, "metadata": metadata, "spec": spec});
        self.count(match version {
            Some(_) => self.api.replace(&INVENTORIES.path(namespace, name), &object).await,
            None => self.api.create(&INVENTORIES.path(namespace, ""), &object).await,
        })
    }

    fn count<T>(&self, outcome: Result<T, Error>) -> Result<()> {
        let result = if outcome.is_ok() { "success" } else { "error" };
        self.metrics.inventory_writes.get_or_create(&[("result", result)]).inc();
        outcome.map(drop).context("an inventory was not written")
    }
}
