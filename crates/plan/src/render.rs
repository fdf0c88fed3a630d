//! The objects that a collector, a target allocator or an OpAMP bridge becomes.
//!
//! Names, selectors and hashes equal the OpenTelemetry Operator's. So does a pod template whose [`CorrectionSet`] is
//! empty, which is how taking over restarts nothing.
//!
//! Digests of the objects are stored in clusters, so a change to what is rendered rewrites every object, and a change
//! to a pod template needs a [`Correction`](crate::collector::correction::Correction).
//!
//! | Part | Modules |
//! |---|---|
//! | The input and the result | `parent`, `context`, `rendered` |
//! | A collector | `collector`, `collector_workload`, `exposure`, `roles` |
//! | An allocator, and its link to its collectors | `allocator`, `allocator_config`, `mtls` |
//! | A bridge | `bridge` |
//! | What several of them share | `pod_template`, `companion`, `shared`, `network_policy` |
//! | What the controller knows objects by | [`kinds`], [`labels`] |

mod allocator;
mod allocator_config;
mod bridge;
mod collector;
mod collector_workload;
mod companion;
mod context;
mod exposure;
pub mod kinds;
pub mod labels;
mod mtls;
mod network_policy;
mod parent;
mod pod_template;
mod rendered;
mod roles;
mod shared;

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, read};
use binnacle_api::resources::{Allocator, Bridge, Collector};
use serde_json::Value;

pub use self::context::{Neighbours, ResourceList, Surroundings};
use self::parent::Parent;
pub use self::rendered::Rendered;
pub use self::roles::{RoleNames, collector_account};
use crate::Settings;
use crate::collector::correction::CorrectionSet;
use crate::collector::view::{ALLOCATOR_LABEL, ResourceView};

/// The names of the main container of a collector, an allocator and a bridge.
pub const MAIN_CONTAINERS: [&str; 3] =
    [crate::collector::container::NAME, companion::ALLOCATOR.container, companion::BRIDGE.container];

/// The objects of a new resource, which is given as the API server stores it.
pub fn render(
    kind: Kind,
    resource: &Value,
    neighbours: &dyn Neighbours,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Rendered, String> {
    render_with(CorrectionSet::FULL, kind, resource, neighbours, settings, surroundings)
}

/// As [`render`], with a pod template that gets only these corrections.
pub fn render_with(
    corrections: CorrectionSet<'_>,
    kind: Kind,
    resource: &Value,
    neighbours: &dyn Neighbours,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Rendered, String> {
    let objects = match kind {
        Kind::Instrumentation => Vec::new(),
        Kind::Collector => {
            let allocator = attached_allocator(resource, neighbours)?;
            collector::objects(read(resource)?, allocator.as_ref(), settings, surroundings, corrections)?
        }
        Kind::Allocator => {
            let collector: Option<Collector> =
                served_collector(resource, neighbours)?.as_ref().map(read).transpose()?;
            let allocator: Allocator = read(resource)?;
            let parent = Parent::new(kind, &allocator.metadata, &allocator.spec.common, settings, corrections)?;
            allocator::objects(&parent, &allocator, collector.as_ref(), surroundings)?
        }
        Kind::Bridge => {
            let bridge: Bridge = read(resource)?;
            let parent = Parent::new(kind, &bridge.metadata, &bridge.spec.common, settings, corrections)?;
            bridge::objects(&parent, &bridge.spec)
        }
    };
    Ok(Rendered::of_creatable(objects, surroundings))
}

/// The TargetAllocator that a collector names in its label. Fails if there is none of that name.
fn attached_allocator(collector: &Value, neighbours: &dyn Neighbours) -> Result<Option<Value>, String> {
    let Some(name) = ResourceView(collector).attached_allocator() else { return Ok(None) };
    match neighbours.find(Kind::Allocator, name) {
        None => Err(format!("the label {ALLOCATOR_LABEL} names TargetAllocator {name}, which does not exist")),
        found => Ok(found),
    }
}

/// The collector that an allocator serves: its owner, or else the one that names it in its label.
fn served_collector(allocator: &Value, neighbours: &dyn Neighbours) -> Result<Option<Value>, String> {
    let mut owners = allocator["metadata"]["ownerReferences"].items().iter();
    if let Some(owner) = owners.find(|owner| owner["kind"] == Kind::Collector.name()) {
        let name = owner["name"].text();
        return match neighbours.find(Kind::Collector, name) {
            None => Err(format!("its owner, collector {name}, does not exist")),
            found => Ok(found),
        };
    }
    let mut labelled = neighbours.collectors_labelled_for(ResourceView(allocator).name());
    match labelled.len() {
        0 | 1 => Ok(labelled.pop()),
        count => Err(format!("{count} collectors name it in the label {ALLOCATOR_LABEL}; an allocator serves one")),
    }
}

#[cfg(test)]
mod tests;
