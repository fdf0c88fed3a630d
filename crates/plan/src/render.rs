//! The objects that a collector, a target allocator or an OpAMP bridge becomes.
//!
//! Names, selectors and hashes equal the OpenTelemetry Operator's. So does a pod template with every correction
//! [`Deferred`], which is how taking over restarts nothing.

mod allocator;
mod allocator_config;
mod bridge;
mod collector;
mod exposure;
pub mod kinds;
mod mtls;
mod network_policy;
mod parent;
mod workload;

use std::collections::BTreeSet;

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, read};
use binnacle_api::resources::{Allocator, Bridge};
use serde_json::Value;

pub use self::collector::{role_names as collector_role_names, service_account as collector_account};
use self::kinds::ChildKind;
pub use self::network_policy::AMBIENT;
use self::parent::Parent;
pub use self::parent::{OWNER_ANNOTATION, instance_label};
use crate::Settings;
use crate::collector::correction::Deferred;

/// On a collector: the TargetAllocator, in its namespace, to use.
pub const ALLOCATOR_LABEL: &str = "opentelemetry.io/target-allocator";

/// What rendering needs to know of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// The optional kinds that are not installed.
    pub missing: BTreeSet<&'static str>,
    /// The port on which the API server itself listens, for the allocator's NetworkPolicy.
    pub api_server_port: Option<i64>,
    /// Whether the resource's namespace is in Istio's ambient mesh.
    pub is_ambient: bool,
    /// On OpenShift, the first group of the resource's namespace.
    pub fs_group: Option<i64>,
}

impl Surroundings {
    /// Those of a resource in this namespace, in a cluster of which nothing else is known.
    pub fn of_namespace(namespace: &Value) -> Self {
        let [label, value] = AMBIENT;
        let is_ambient = namespace["metadata"]["labels"][label] == value;
        Self { fs_group: Self::openshift_group(namespace), is_ambient, ..Self::default() }
    }

    pub fn openshift_group(namespace: &Value) -> Option<i64> {
        let annotation =
            |key: &str| namespace["metadata"]["annotations"][format!("openshift.io/sa.scc.{key}")].as_str();
        annotation("supplemental-groups").or(annotation("uid-range"))?.split(['/', '-']).next()?.parse().ok()
    }
}

#[derive(Debug, Default)]
pub struct Rendered {
    /// In the order in which to apply them: what the pods need comes before the workload.
    pub objects: Vec<Value>,
    /// What was asked for and is not there.
    pub warnings: Vec<String>,
}

impl Rendered {
    /// The first object of a kind.
    pub fn find(&self, kind: &ChildKind) -> Option<&Value> {
        self.objects.iter().find(|object| object["kind"] == kind.name)
    }

    /// The object that runs the pods. A sidecar has none.
    pub fn workload(&self) -> Option<&Value> {
        self.objects.iter().find(|object| ChildKind::of(object).is_some_and(ChildKind::is_workload))
    }

    pub fn workload_mut(&mut self) -> Option<&mut Value> {
        self.objects.iter_mut().find(|object| ChildKind::of(object).is_some_and(ChildKind::is_workload))
    }
}

/// The collectors and allocators in a resource's namespace, which can be attached to each other.
pub trait Neighbours {
    fn find(&self, kind: Kind, name: &str) -> Option<Value>;
    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value>;
}

/// The objects of a new resource, which is given as the API server stores it.
pub fn render(
    kind: Kind,
    resource: &Value,
    neighbours: &dyn Neighbours,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Rendered, String> {
    render_without(Deferred::NONE, kind, resource, neighbours, settings, surroundings)
}

/// As [`render`], with a pod template that goes without some corrections.
pub fn render_without(
    deferred: Deferred<'_>,
    kind: Kind,
    resource: &Value,
    neighbours: &dyn Neighbours,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Rendered, String> {
    let metadata = &resource["metadata"];
    let objects = match kind {
        Kind::Instrumentation => Vec::new(),
        Kind::Collector => {
            let missing =
                |name| format!("the label {ALLOCATOR_LABEL} names TargetAllocator {name}, which does not exist");
            let attached = metadata["labels"][ALLOCATOR_LABEL].as_str();
            let attached =
                attached.map(|name| neighbours.find(Kind::Allocator, name).ok_or_else(|| missing(name))).transpose()?;
            collector::objects(read(resource)?, attached.as_ref(), settings, surroundings, deferred)?
        }
        Kind::Allocator => {
            let collector = attached_collector(metadata, neighbours)?.as_ref().map(read).transpose()?;
            let allocator: Allocator = read(resource)?;
            let parent = Parent::new(kind, &allocator.metadata, &allocator.spec.common, settings, deferred)?;
            allocator::objects(&parent, &allocator, collector.as_ref(), surroundings)?
        }
        Kind::Bridge => {
            let bridge: Bridge = read(resource)?;
            bridge::objects(
                &Parent::new(kind, &bridge.metadata, &bridge.spec.common, settings, deferred)?,
                &bridge.spec,
            )
        }
    };
    let mut rendered = Rendered::default();
    let mut names = BTreeSet::new();
    for object in objects {
        let (kind, name) = (object["kind"].text(), object["metadata"]["name"].text());
        let warning = if surroundings.missing.contains(kind) {
            format!("{kind} is not installed in the cluster, so none is created")
        } else if !names.insert(format!("{kind} {name}")) {
            // They would overwrite each other for ever.
            format!("more than one {kind} would be named {name}, so only the first is created; use a shorter name")
        } else {
            rendered.objects.push(object);
            continue;
        };
        if !rendered.warnings.contains(&warning) {
            rendered.warnings.push(warning);
        }
    }
    Ok(rendered)
}

fn attached_collector(allocator: &Value, neighbours: &dyn Neighbours) -> Result<Option<Value>, String> {
    let owner = allocator["ownerReferences"].items().iter().find(|owner| owner["kind"] == Kind::Collector.name());
    if let Some(name) = owner.map(|owner| owner["name"].text()) {
        return neighbours
            .find(Kind::Collector, name)
            .map(Some)
            .ok_or_else(|| format!("its owner, collector {name}, does not exist"));
    }
    let mut labelled = neighbours.collectors_labelled_for(allocator["name"].text());
    match labelled.len() {
        0 | 1 => Ok(labelled.pop()),
        count => Err(format!("{count} collectors name it in the label {ALLOCATOR_LABEL}; an allocator serves one")),
    }
}
