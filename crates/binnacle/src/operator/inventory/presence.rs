//! Whether workloads without pods still exist.

use std::collections::{HashMap, HashSet};

use binnacle_api::inventory::workload::Workload;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Error};
use binnacle_plan::inventory::Presence;
use serde_json::Value;

use crate::manifests::workload::WorkloadKind;

/// The workloads of one namespace. It lists a kind when it is first asked about it.
pub struct Roll<'a> {
    api: &'a Api,
    namespace: &'a str,
    /// The names of each kind's objects, or `None` if they cannot be listed.
    names: HashMap<&'static str, Option<HashSet<String>>>,
}

impl<'a> Roll<'a> {
    /// A roll that has listed nothing yet.
    pub fn new(api: &'a Api, namespace: &'a str) -> Self {
        Self { api, namespace, names: HashMap::new() }
    }

    /// Whether a workload that has no pods can get new ones.
    pub async fn presence(&mut self, workload: &Workload) -> Presence {
        if matches!(workload.kind.as_str(), "Pod" | "Job") {
            return Presence::Absent;
        }
        let Some(kind) = WorkloadKind::named(&workload.kind) else { return Presence::Unknown };
        if !self.names.contains_key(kind.name) {
            let names = self.list(kind).await.ok();
            self.names.insert(kind.name, names);
        }
        match self.names.get(kind.name) {
            Some(Some(names)) if names.contains(&workload.name) => Presence::Exists,
            Some(Some(_)) => Presence::Absent,
            _ => Presence::Unknown,
        }
    }

    async fn list(&self, kind: &WorkloadKind) -> Result<HashSet<String>, Error> {
        let mut names = HashSet::new();
        let mut pages = self.api.pages(kind.resource.path(self.namespace, ""), "").metadata_only();
        while let Some(page) = pages.next().await? {
            let objects = page.iter().filter_map(|text| serde_json::from_str::<Value>(text.get()).ok());
            names.extend(objects.map(|object| object["metadata"]["name"].text().into()));
        }
        Ok(names)
    }
}
