//! The questions that the injector asks about a cluster.

use binnacle_api::inventory::workload;
use binnacle_api::{crds, hold, policy};

use crate::pod::model::Owner;

/// A kind of object that injection reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A Namespace, for its annotations and labels.
    Namespace,
    /// An Instrumentation.
    Instrumentation,
    /// An OpenTelemetryCollector.
    Collector,
    /// A ConfigMap, for its keys.
    ConfigMap,
    /// A PersistentVolumeClaim, for whether it exists.
    Claim,
    /// A LimitRange.
    LimitRange,
    /// A ResourceQuota.
    Quota,
    /// A ReplicaSet, for its owner.
    ReplicaSet,
    /// A Job, for its owner.
    Job,
    /// A Deployment, for its owner.
    Deployment,
    /// A StatefulSet, for its owner.
    StatefulSet,
    /// A DaemonSet, for its owner.
    DaemonSet,
    /// An InstrumentationPolicy.
    Policy,
    /// An InstrumentationHold.
    Hold,
    /// A Node, for its architecture.
    Node,
    /// A WorkloadInventory.
    Inventory,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 16] = [
        Self::Namespace,
        Self::Instrumentation,
        Self::Collector,
        Self::ConfigMap,
        Self::Claim,
        Self::LimitRange,
        Self::Quota,
        Self::ReplicaSet,
        Self::Job,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::Policy,
        Self::Hold,
        Self::Node,
        Self::Inventory,
    ];

    /// The `apiVersion` in which objects are read.
    pub fn api_version(self) -> &'static str {
        match self {
            Self::Namespace | Self::ConfigMap | Self::Claim | Self::LimitRange | Self::Quota | Self::Node => "v1",
            Self::Instrumentation => crds::Kind::Instrumentation.api_version(),
            Self::Collector => crds::Kind::Collector.api_version(),
            Self::ReplicaSet | Self::Deployment | Self::StatefulSet | Self::DaemonSet => "apps/v1",
            Self::Job => "batch/v1",
            Self::Policy | Self::Hold | Self::Inventory => policy::API_VERSION,
        }
    }

    /// The name that an object's `kind` field has.
    pub fn name(self) -> &'static str {
        match self {
            Self::Namespace => "Namespace",
            Self::Instrumentation => crds::Kind::Instrumentation.name(),
            Self::Collector => crds::Kind::Collector.name(),
            Self::ConfigMap => "ConfigMap",
            Self::Claim => "PersistentVolumeClaim",
            Self::LimitRange => "LimitRange",
            Self::Quota => "ResourceQuota",
            Self::ReplicaSet => "ReplicaSet",
            Self::Job => "Job",
            Self::Deployment => "Deployment",
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::Policy => policy::KIND,
            Self::Hold => hold::KIND,
            Self::Node => "Node",
            Self::Inventory => workload::KIND,
        }
    }

    /// The name that URLs and RBAC rules have.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Namespace => "namespaces",
            Self::Instrumentation => crds::Kind::Instrumentation.plural(),
            Self::Collector => crds::Kind::Collector.plural(),
            Self::ConfigMap => "configmaps",
            Self::Claim => "persistentvolumeclaims",
            Self::LimitRange => "limitranges",
            Self::Quota => "resourcequotas",
            Self::ReplicaSet => "replicasets",
            Self::Job => "jobs",
            Self::Deployment => "deployments",
            Self::StatefulSet => "statefulsets",
            Self::DaemonSet => "daemonsets",
            Self::Policy => policy::PLURAL,
            Self::Hold => hold::PLURAL,
            Self::Node => "nodes",
            Self::Inventory => workload::PLURAL,
        }
    }

    /// The kind of an owner, if it is one of these.
    pub fn of_owner(owner: &Owner) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.is_owner() && kind.name() == owner.kind && !owner.is_custom())
    }

    /// Whether its objects stand between pods and their workloads, and are read only for their own owners.
    pub fn is_owner(self) -> bool {
        matches!(self, Self::ReplicaSet | Self::Job | Self::Deployment | Self::StatefulSet | Self::DaemonSet)
    }

    /// Whether its objects have no namespace.
    pub fn is_cluster_scoped(self) -> bool {
        matches!(self, Self::Namespace | Self::Policy | Self::Hold | Self::Node)
    }

    /// Whether every pod lists it although it may have many objects, so that its list is worth keeping as a summary.
    pub fn is_summarized(self) -> bool {
        matches!(self, Self::Hold | Self::Node)
    }
}

/// A question about the cluster. The namespace is empty for a cluster-scoped kind.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// One object, by kind, namespace and name.
    Get(Kind, &'a str, &'a str),
    /// A ConfigMap with its keys, by namespace and name. The answer to `Get` may only say that it exists.
    Keys(&'a str, &'a str),
    /// All objects of a kind in a namespace.
    List(Kind, &'a str),
}

impl<'a> Query<'a> {
    /// Makes the query for one object, or with no `name` for a list.
    ///
    /// Of the two questions about a ConfigMap, it gives the one that answers both.
    pub fn of(kind: Kind, namespace: &'a str, name: Option<&'a str>) -> Self {
        match (kind, name) {
            (Kind::ConfigMap, Some(name)) => Self::Keys(namespace, name),
            (_, Some(name)) => Self::Get(kind, namespace, name),
            (_, None) => Self::List(kind, namespace),
        }
    }

    /// The kind that is asked for.
    pub fn kind(self) -> Kind {
        match self {
            Self::Get(kind, ..) | Self::List(kind, _) => kind,
            Self::Keys(..) => Kind::ConfigMap,
        }
    }

    /// The namespace to look in.
    pub fn namespace(self) -> &'a str {
        match self {
            Self::Get(_, namespace, _) | Self::Keys(namespace, _) | Self::List(_, namespace) => namespace,
        }
    }

    /// The object's name, or `None` for a list.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Get(_, _, name) | Self::Keys(_, name) => Some(name),
            Self::List(..) => None,
        }
    }
}
