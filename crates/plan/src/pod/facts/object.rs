//! The answers to the injector's questions.

use std::collections::BTreeSet;
use std::sync::Arc;

use binnacle_api::json::into_map;
use binnacle_api::resources::Instrumentation;
use binnacle_api::{keys, policy};
use serde_json::Value;

use super::config_map::ConfigMap;
use super::holds::Holds;
use super::inventory::{Inventory, WorkloadFindings};
use super::namespace::Namespace;
use super::query::Kind;
use super::referable::Referable;
use super::sidecar::Sidecar;
use crate::Settings;
use crate::pod::model::Owner;

/// One object, trimmed to what injection reads. A clone is cheap.
#[derive(Clone, Debug)]
pub enum Object {
    /// A Namespace.
    Namespace(Arc<Namespace>),
    /// An Instrumentation.
    Instrumentation(Arc<Referable<Instrumentation>>),
    /// A collector. The content is `None` for one that is not a sidecar.
    Collector(Arc<Referable<Option<Sidecar>>>),
    /// An InstrumentationPolicy.
    Policy(Arc<Referable<policy::Spec>>),
    /// One InstrumentationHold, or all of a list.
    Holds(Arc<Holds>),
    /// One WorkloadInventory.
    Findings(Arc<WorkloadFindings>),
    /// All WorkloadInventories of a namespace, which stands for their list.
    Inventory(Arc<Inventory>),
    /// The architecture of a Linux node.
    Architecture(Arc<str>),
    /// A ConfigMap's keys.
    ConfigMap(Arc<ConfigMap>),
    /// A LimitRange's items.
    LimitRange(Arc<Value>),
    /// A ResourceQuota's spec, with the `used` of its status.
    Quota(Arc<Value>),
    /// An owner of pods, of which only its own owner matters.
    Owned(Option<Arc<Parent>>),
    /// An object of which only the existence matters.
    Present,
}

/// The owner of an owner of pods. It is small, since the operator keeps one for each ReplicaSet.
#[derive(Debug)]
pub struct Parent {
    name: Box<str>,
    uid: Box<str>,
    /// `None` for the Deployment of a ReplicaSet and the CronJob of a Job.
    custom_kind: Option<Box<CustomKind>>,
}

#[derive(Debug)]
struct CustomKind {
    api_version: String,
    kind: String,
}

impl Parent {
    fn of(child: Kind, metadata: &Value) -> Option<Self> {
        let owner = Owner::above(child.name(), metadata)?;
        let is_custom = owner.is_custom();
        let Owner { api_version, kind, name, uid } = owner;
        let custom_kind = is_custom.then(|| Box::new(CustomKind { api_version, kind }));
        Some(Self { name: name.into(), uid: uid.into(), custom_kind })
    }

    /// It as the owner of an object of the kind `child`.
    pub(super) fn above(&self, child: Kind) -> Owner {
        let (api_version, kind) = match &self.custom_kind {
            Some(custom) => (&*custom.api_version, &*custom.kind),
            None if child == Kind::Job => (child.api_version(), "CronJob"),
            None => (child.api_version(), "Deployment"),
        };
        Owner { uid: self.uid.to_string(), ..Owner::named(api_version, kind, &self.name) }
    }
}

impl Object {
    /// Trims an object of the stored version.
    pub fn new(kind: Kind, json: &Value, settings: &Settings) -> Self {
        match kind {
            Kind::Namespace => Self::Namespace(Namespace::new(&json["metadata"]).into()),
            Kind::Instrumentation => Self::Instrumentation(Referable::read_instrumentation(json, settings).into()),
            Kind::Collector => Self::Collector(Referable::read_collector(json, settings).into()),
            Kind::Policy => Self::Policy(Referable::read_policy(json).into()),
            Kind::ConfigMap => Self::ConfigMap(ConfigMap::new(json).into()),
            Kind::LimitRange => Self::LimitRange(Arc::new(json["spec"]["limits"].clone())),
            Kind::Quota => {
                let mut quota = into_map(json["spec"].clone());
                quota.insert("used".into(), json["status"]["used"].clone());
                Self::Quota(Arc::new(quota.into()))
            }
            Kind::ReplicaSet | Kind::Job | Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet => {
                Self::Owned(Parent::of(kind, &json["metadata"]).map(Arc::new))
            }
            Kind::Claim => Self::Present,
            Kind::Hold => Self::Holds(Holds::of(json).into()),
            Kind::Inventory => Self::Findings(WorkloadFindings::read(json).into()),
            Kind::Node => {
                let labels = &json["metadata"]["labels"];
                match labels[keys::NODE_ARCHITECTURE].as_str() {
                    Some(architecture) if labels[keys::NODE_OS] != "windows" => Self::Architecture(architecture.into()),
                    _ => Self::Present,
                }
            }
        }
    }

    /// A few objects that tell the injector as much as a whole list of holds or nodes does.
    pub fn summarize(list: &[Self]) -> Vec<Self> {
        let mut holds = Holds::default();
        let mut architectures = BTreeSet::new();
        for object in list {
            match object {
                Self::Holds(more) => holds.extend(more),
                Self::Architecture(architecture) => {
                    architectures.insert(architecture.clone());
                }
                _ => {}
            }
        }
        let mut summary: Vec<Self> = architectures.into_iter().map(Self::Architecture).collect();
        if !holds.is_empty() {
            summary.push(Self::Holds(holds.into()));
        }
        summary
    }

    /// Whether a pod could use it. Only a collector that is not a sidecar is of no use.
    pub fn is_usable(&self) -> bool {
        match self {
            Self::Collector(collector) => !collector.has_other_mode(),
            _ => true,
        }
    }

    /// The Instrumentation, if it is one.
    pub(crate) fn into_instrumentation(self) -> Option<Arc<Referable<Instrumentation>>> {
        if let Self::Instrumentation(instrumentation) = self { Some(instrumentation) } else { None }
    }

    /// The collector, if it is one.
    pub(crate) fn into_collector(self) -> Option<Arc<Referable<Option<Sidecar>>>> {
        if let Self::Collector(collector) = self { Some(collector) } else { None }
    }

    /// The holds, if it is any.
    pub(super) fn into_holds(self) -> Option<Arc<Holds>> {
        if let Self::Holds(holds) = self { Some(holds) } else { None }
    }

    /// The architecture, if it is a Linux node.
    pub(super) fn into_architecture(self) -> Option<Arc<str>> {
        if let Self::Architecture(architecture) = self { Some(architecture) } else { None }
    }

    /// The policy, if it is one.
    pub(super) fn into_policy(self) -> Option<Arc<Referable<policy::Spec>>> {
        if let Self::Policy(policy) = self { Some(policy) } else { None }
    }
}
