//! WorkloadInventories. A namespace may have thousands, so its list is kept as one index.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_daemon::api::{self, Api};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Pool;
use binnacle_plan::pod::facts::{Inventory, Kind, WorkloadFindings};
use parking_lot::Mutex;
use serde_json::Value;

use crate::well_known::fact_resource;

/// The findings of each namespace, kept up to date by a watch.
#[derive(Clone, Default)]
pub struct Inventories {
    store: Store<Arc<WorkloadFindings>>,
    by_namespace: Arc<Mutex<HashMap<Box<str>, Arc<Inventory>>>>,
    findings: Arc<Mutex<Pool<str>>>,
    listed: Readiness,
}

impl Keeper for Inventories {
    type Kept = Arc<WorkloadFindings>;

    const WANTS_CHANGES: bool = true;
    const PAGE_SIZE: u32 = api::PAGE_SIZE;

    fn trim(&self, object: Value) -> Self::Kept {
        let mut inventory = WorkloadFindings::read(&object);
        inventory.share(&mut self.findings.lock());
        inventory.into()
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        let Some((namespace, name)) = old.or(new).map(|findings| findings.id()) else { return };
        // A new list is told as the removal of every object first. The store has what takes an object's place, so no
        // pod is admitted in a gap.
        let current = self.store.get(namespace, name);
        let mut by_namespace = self.by_namespace.lock();
        let inventory = Arc::make_mut(by_namespace.entry(namespace.into()).or_default());
        if let Some(old) = old {
            inventory.remove(old);
        }
        if let Some(current) = &current {
            inventory.insert(current);
        }
        if inventory.size() == 0 {
            by_namespace.remove(namespace);
        }
    }
}

impl Inventories {
    /// Starts the watch. The operator's readiness does not wait for it, since named languages work without it.
    pub fn start(watch: Watch, api: &Api) -> Self {
        let inventories = Self::default();
        tokio::spawn(watch.fill(&inventories.store, api, &inventories.listed, inventories.clone()));
        inventories
    }

    /// The findings of a namespace, or `None` until they have been listed.
    ///
    /// They are believed while the watch fails. One that comes late leaves a pod missed, which repair mends.
    pub fn of(&self, namespace: &str) -> Option<Arc<Inventory>> {
        self.listed.is_ready().then(|| self.by_namespace.lock().get(namespace).cloned().unwrap_or_default())
    }
}

/// Lists the findings of a namespace from the API server. A cluster without their CRD has none.
pub async fn fetch(api: &Api, namespace: &str) -> Result<Inventory, api::Error> {
    let mut pages = api.pages(fact_resource(Kind::Inventory).path(namespace, ""), "");
    let mut inventory = Inventory::default();
    loop {
        let page = match pages.next().await {
            Ok(Some(page)) => page,
            Err(error) if !error.is_not_found() => return Err(error),
            Ok(None) | Err(_) => return Ok(inventory),
        };
        for object in page.iter().filter_map(|text| serde_json::from_str(text.get()).ok()) {
            inventory.insert(&WorkloadFindings::read(&object).into());
        }
    }
}
