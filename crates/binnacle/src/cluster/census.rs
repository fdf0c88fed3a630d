//! What runs in each namespace, what the nodes found in it, and what is stored of that.
//!
//! It pages through pods, reports and inventories side by side, and keeps one namespace at a time.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use binnacle_api::inventory::workload::Workload;
use binnacle_daemon::api::{Api, list_order};
use binnacle_plan::inventory::{Claims, ListedPod, Observed, Rejection, Report};
use binnacle_plan::pod::PodJson;

use super::inventory::{Cursor, INVENTORIES, Stored, list_reports};
use super::survey::Owners;
use crate::well_known::PODS;

/// A walk through one namespace, or through all.
pub struct Census<'a> {
    api: &'a Api,
    pods: Cursor<'a>,
    /// `None` if the nodes' findings are not wanted.
    reports: Option<Cursor<'a>>,
    inventories: Cursor<'a>,
}

/// What a census finds in one namespace.
#[derive(Default)]
pub struct Namespace {
    pub name: String,
    /// The workloads that have pods, finished or not.
    pub workloads: BTreeMap<Workload, Observed>,
    /// How many entries of reports were not believed.
    pub rejected: BTreeMap<Rejection, usize>,
    pub inventories: Vec<Stored>,
}

impl<'a> Census<'a> {
    /// Reads nothing yet. An empty `namespace` means all.
    pub fn new(api: &'a Api, namespace: &str) -> Self {
        let list = |path| Cursor::new(api.pages(path, ""));
        Self {
            api,
            pods: list(PODS.path(namespace, "")),
            reports: Some(list_reports(api, namespace)),
            inventories: list(INVENTORIES.path(namespace, "")),
        }
    }

    /// The same census, of only the pods and the inventories.
    pub fn without_reports(self) -> Self {
        Self { reports: None, ..self }
    }

    /// The next namespace that has pods or inventories.
    pub async fn next(&mut self) -> Result<Option<Namespace>> {
        let candidates = [self.pods.namespace().await?, self.inventories.namespace().await?];
        let Some(name) = candidates.into_iter().flatten().min_by(|a, b| list_order(a, b)) else { return Ok(None) };
        let mut namespace = Namespace { name: name.into(), ..Namespace::default() };
        let mut claims = Claims::default();
        if let Some(reports) = &mut self.reports {
            while let Some(report) = reports.next_in(&namespace.name).await? {
                claims.add(Report::read(report.get()));
            }
        }
        namespace.add_pods(Owners::new(self.api), &mut self.pods, claims, |_| true).await?;
        while let Some(inventory) = self.inventories.next_in(&namespace.name).await? {
            // The schema admits no inventory that cannot be read, except from a later release.
            namespace.inventories.extend(serde_json::from_str(inventory.get()));
        }
        Ok(Some(namespace))
    }
}

/// A census of only the pods that a report names. It reads no inventories.
pub async fn of_report(api: &Api, report: Report) -> Result<Namespace> {
    let mut namespace = Namespace { name: report.namespace.clone(), ..Namespace::default() };
    let mut pods = Cursor::new(api.pages(PODS.path(&report.namespace, ""), &format!("spec.nodeName={}", report.node)));
    let uids: HashSet<String> = report.entries.iter().map(|entry| entry.pod_uid.clone()).collect();
    let mut claims = Claims::default();
    claims.add(report);
    namespace.add_pods(Owners::of_few_pods(api), &mut pods, claims, |pod| uids.contains(&pod.uid)).await?;
    Ok(namespace)
}

impl Namespace {
    async fn add_pods(
        &mut self,
        mut owners: Owners<'_>,
        pods: &mut Cursor<'_>,
        mut claims: Claims,
        is_wanted: impl Fn(&ListedPod) -> bool,
    ) -> Result<()> {
        while let Some(text) = pods.next_in(&self.name).await? {
            let pod = ListedPod::read(text.get())?;
            if is_wanted(&pod) {
                let json: PodJson<'_> = serde_json::from_str(text.get())?;
                let id = owners.workload_of(&json).await;
                let workload = Workload { kind: id.kind.into(), name: id.name.into() };
                self.workloads.entry(workload).or_default().add(&pod, &claims.believe(&pod));
            }
        }
        self.rejected = claims.finish();
        Ok(())
    }
}
