//! Whether workloads without pods still exist.

use std::collections::{HashMap, HashSet};

use binnacle_api::inventory::workload::Workload;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Error};
use binnacle_plan::inventory::Presence;
use serde_json::Value;

use crate::cluster::parents::unless_unavailable;
use crate::manifests::workload::WorkloadKind;

/// The workloads of one namespace. It lists a kind when it is first asked about it.
pub struct Workloads<'a> {
    api: &'a Api,
    namespace: &'a str,
    kinds: HashMap<&'static str, Knowledge>,
}

/// What has been learned of one kind.
enum Knowledge {
    /// The names of its objects.
    Listed(HashSet<String>),
    /// It cannot be listed, so each object is asked for. The operator may only get Knative's and KEDA's kinds.
    NotListed,
    /// The operator may not get it either.
    Forbidden,
    /// A request has failed, and no more are made.
    Failed,
}

impl<'a> Workloads<'a> {
    /// Reads nothing yet.
    pub fn new(api: &'a Api, namespace: &'a str) -> Self {
        Self { api, namespace, kinds: HashMap::new() }
    }

    /// Whether a workload that has no pods can get new ones. `None` after a fault, which must cost no findings.
    pub async fn presence(&mut self, workload: &Workload) -> Option<Presence> {
        if matches!(workload.kind.as_str(), "Pod" | "Job") {
            return Some(Presence::Absent);
        }
        let Some(kind) = WorkloadKind::named(&workload.kind) else { return Some(Presence::Unknown) };
        match self.look_up(kind, &workload.name).await {
            Ok(presence) => presence,
            Err(error) if error.code == Some(403) => {
                self.kinds.insert(kind.name, Knowledge::Forbidden);
                Some(Presence::Unknown)
            }
            Err(error) => {
                tracing::warn!(%error, "a kind was not read, so the findings of its workloads do not expire yet");
                self.kinds.insert(kind.name, Knowledge::Failed);
                None
            }
        }
    }

    async fn look_up(&mut self, kind: &WorkloadKind, name: &str) -> Result<Option<Presence>, Error> {
        if !self.kinds.contains_key(kind.name) {
            let names = unless_unavailable(self.list(kind).await)?;
            self.kinds.insert(kind.name, names.map_or(Knowledge::NotListed, Knowledge::Listed));
        }
        let exists = match self.kinds.get(kind.name) {
            Some(Knowledge::Listed(names)) => names.contains(name),
            Some(Knowledge::NotListed) => self.api.get_text(&kind.resource.path(self.namespace, name)).await?.is_some(),
            Some(Knowledge::Forbidden) => return Ok(Some(Presence::Unknown)),
            Some(Knowledge::Failed) | None => return Ok(None),
        };
        Ok(Some(if exists { Presence::Exists } else { Presence::Absent }))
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
