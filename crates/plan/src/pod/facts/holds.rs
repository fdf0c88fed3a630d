//! The InstrumentationHolds that are in force, indexed so that a pod looks at only the few that may concern it.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::hold;
use binnacle_api::json::Lenient;
use serde::Deserialize;
use serde_json::Value;

use crate::pod::model::Hold;

/// Some holds that are in force.
#[derive(Debug, Default)]
pub struct Holds {
    /// Those that have a workload, by its name.
    by_workload: HashMap<String, Vec<Arc<Hold>>>,
    /// Those that withhold an injection from all workloads.
    for_all: Vec<Arc<Hold>>,
}

impl Holds {
    /// Reads one hold. The result is empty if it is malformed or not in force.
    pub(super) fn of(json: &Value) -> Self {
        let mut holds = Self::default();
        if let Ok(spec) = hold::Spec::deserialize(&json["spec"])
            && spec.is_in_force()
        {
            holds.add(Arc::new(Hold { name: json["metadata"]["name"].text().into(), spec }));
        }
        holds
    }

    fn add(&mut self, hold: Arc<Hold>) {
        match &hold.spec.workload {
            Some(workload) => self.by_workload.entry(workload.name.clone()).or_default().push(hold),
            None => self.for_all.push(hold),
        }
    }

    /// Adds all that `more` has.
    pub(super) fn extend(&mut self, more: &Self) {
        for hold in more.by_workload.values().flatten().chain(&more.for_all) {
            self.add(hold.clone());
        }
    }

    /// Whether there are none.
    pub(super) fn is_empty(&self) -> bool {
        self.by_workload.is_empty() && self.for_all.is_empty()
    }

    /// The holds of the workloads that have this name, whatever their kind and namespace.
    pub(crate) fn of_workloads_named(&self, name: &str) -> &[Arc<Hold>] {
        self.by_workload.get(name).map_or(&[], Vec::as_slice)
    }

    /// The holds that have no workload.
    pub(crate) fn for_all(&self) -> &[Arc<Hold>] {
        &self.for_all
    }
}
