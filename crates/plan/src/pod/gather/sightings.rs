//! Asking the inventory about the containers of one pod.

use std::sync::Arc;

use binnacle_api::inventory::command_digest;

use super::context::Context;
use crate::pod::facts::{self, Inventory, Sought};
use crate::pod::model::{Owner, Pod, Refusal, Sighting, Text};

/// The inventory, as it concerns one pod.
pub struct Sightings<'a> {
    inventory: Arc<Inventory>,
    workload: Owner,
    pod: &'a Pod<'a>,
}

impl<'a> Sightings<'a> {
    /// Looks up the findings of the pod's namespace. It gives `None` if the inventory does not run.
    pub fn gather(context: &Context<'a>) -> Result<Option<Self>, Refusal> {
        let Some(inventory) = context.facts.inventory(context.settings)? else { return Ok(None) };
        let workload = facts::workload(context.subject, context.facts);
        Ok(Some(Self { inventory, workload, pod: context.pod }))
    }

    /// What the inventory says of the container with this name.
    pub fn of(&self, name: &str) -> Option<Arc<Sighting>> {
        let container = self.pod.all_containers().find(|container| container.name == name)?;
        let sought = Sought {
            workload_kind: &self.workload.kind,
            workload_name: &self.workload.name,
            container: name,
            image: &container.image,
            command: &command_digest(&words(&container.command), &words(&container.args)),
        };
        self.inventory.find(&sought).map(Arc::new)
    }
}

fn words<'t>(texts: &'t [Text<'_>]) -> Vec<&'t str> {
    texts.iter().map(|text| &**text).collect()
}
