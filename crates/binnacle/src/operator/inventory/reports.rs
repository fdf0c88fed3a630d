//! The watch of NodeReports. It keeps a fingerprint of each finding, and queues the findings that are new.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use binnacle_api::Scope;
use binnacle_api::inventory::report::Container;
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::inventory::Report;
use compact_str::CompactString;
use parking_lot::Mutex;
use serde_json::Value;

use super::backlog::Backlog;
use crate::cluster::inventory::REPORTS;
use crate::operator::changes::Changes;

/// What is known of the reports. Clones share it.
#[derive(Clone)]
pub struct WatchedReports {
    store: Store<Arc<Outline>>,
    listed: Readiness,
    hasher: RandomState,
    /// The work that the reports have caused.
    pub backlog: Arc<Mutex<Backlog>>,
    changed_findings: Changes,
    changed_telemetry: Changes,
}

/// What is kept of one report.
pub struct Outline {
    pub namespace: CompactString,
    pub node: CompactString,
    /// A hash of each entry that has a finding, without its telemetry. They are sorted.
    findings: Box<[u64]>,
    /// One hash of the telemetry of all entries.
    telemetry: u64,
    unreadable: usize,
}

impl Default for WatchedReports {
    fn default() -> Self {
        Self {
            store: Store::default(),
            listed: Readiness::default(),
            hasher: RandomState::new(),
            backlog: Arc::default(),
            changed_findings: Changes::any(),
            changed_telemetry: Changes::any(),
        }
    }
}

impl WatchedReports {
    /// Follows the reports for as long as the future runs.
    pub fn watch(&self, api: &Api, scope: &Scope) -> impl Future<Output = ()> + use<> {
        Watch::of(REPORTS, scope.watched()).fill(&self.store, api, &self.listed, self.clone())
    }

    /// Waits for the first list. What that holds is not queued, so a rescan of all namespaces must follow.
    pub async fn listed(&self) {
        self.listed.ready().await;
    }

    /// Every report.
    pub fn all(&self) -> Vec<Arc<Outline>> {
        self.store.all()
    }

    /// The number of containers with a finding.
    pub fn container_count(&self) -> usize {
        self.all().iter().map(|report| report.findings.len()).sum()
    }

    /// The signal that the backlog may have grown.
    pub fn changed_findings(&self) -> &Changes {
        &self.changed_findings
    }

    /// The signal that a container's telemetry has changed.
    pub fn changed_telemetry(&self) -> &Changes {
        &self.changed_telemetry
    }

    /// Outlines a report, and queues what its last version lacked. A short job's entry may be gone from the next.
    fn take_in(&self, mut report: Report) -> Arc<Outline> {
        let outline = self.outline(&report);
        if !self.listed.is_ready() {
            return outline;
        }
        let old = self.store.get(&report.namespace, &report.node);
        let (known, unreadable) = old.as_ref().map_or((&[][..], 0), |old| (&old.findings, old.unreadable));
        report.entries.retain(|entry| self.fingerprint(entry).is_some_and(|hash| known.binary_search(&hash).is_err()));
        report.entries.shrink_to_fit();
        report.unreadable = report.unreadable.saturating_sub(unreadable);
        if !report.entries.is_empty() || report.unreadable > 0 {
            self.backlog.lock().add(report);
            self.changed_findings.raise();
        }
        outline
    }

    fn outline(&self, report: &Report) -> Arc<Outline> {
        let mut findings = Vec::from_iter(report.entries.iter().filter_map(|entry| self.fingerprint(entry)));
        findings.sort_unstable();
        let telemetry = Vec::from_iter(report.entries.iter().map(|entry| entry.telemetry));
        Arc::new(Outline {
            namespace: report.namespace.as_str().into(),
            node: report.node.as_str().into(),
            findings: findings.into(),
            telemetry: self.hasher.hash_one(telemetry),
            unreadable: report.unreadable,
        })
    }

    fn fingerprint(&self, entry: &Container) -> Option<u64> {
        let Container { pod, pod_uid, name, image, finding, .. } = entry;
        Some(self.hasher.hash_one((pod, pod_uid, name, image, finding.as_ref()?)))
    }
}

impl Keeper for WatchedReports {
    type Kept = Arc<Outline>;

    fn trim(&self, report: Value) -> Self::Kept {
        self.take_in(Report::read(&report.to_string()))
    }

    fn trim_text(&self, report: &str) -> Option<Self::Kept> {
        Some(self.take_in(Report::read(report)))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        if old.map(|report| report.telemetry) != new.map(|report| report.telemetry) {
            self.changed_telemetry.raise();
        }
        if old.map(|report| &report.findings) != new.map(|report| &report.findings)
            && let Some(report) = old.or(new)
        {
            self.backlog.lock().reopen_dispute(&report.namespace);
            self.changed_findings.raise();
        }
    }
}
