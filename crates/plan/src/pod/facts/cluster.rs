//! The seam between the injector and a cluster, and the typed questions that go through it.

use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::{Reason, policy};
use serde_json::Value;

use super::chain::Reading;
use super::config_map::ConfigMap;
use super::holds::Holds;
use super::inventory::Inventory;
use super::namespace::NamespaceLookup;
use super::object::Object;
use super::query::{Kind, Query};
use super::referable::Referable;
use crate::Settings;
use crate::pod::model::{Owner, Refusal, refuse};

/// A source of facts: the API server, the operator's caches, or files of manifests. It must not block.
pub trait Cluster {
    /// The objects that answer the query, or why that cannot be known.
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String>;

    /// Reads an owner whose kind is no [`Kind`], such as a custom resource.
    fn read_owner(&self, _namespace: &str, _owner: &Owner) -> Result<Reading, String> {
        Ok(Reading::Unseen)
    }

    /// What a RuntimeClass adds to a pod's resources. The API server writes that into a pod before admission, so only
    /// a stand-in for the API server needs to tell.
    fn overhead(&self, _runtime_class: &str) -> Value {
        Value::Null
    }

    /// Whether it has findings whatever the settings say, as files of manifests can.
    fn has_findings(&self) -> bool {
        false
    }
}

/// The rules for resources in a namespace.
pub struct Limits {
    /// The items of all its LimitRanges.
    pub ranges: Vec<Value>,
    /// The spec of each of its ResourceQuotas, with the `used` of the status.
    pub quotas: Vec<Value>,
}

/// Typed questions about the pod's namespace, whose failures are refusals.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    cluster: &'a dyn Cluster,
    namespace: &'a str,
}

impl<'a> Facts<'a> {
    /// Makes the questions for a pod in `namespace`.
    pub fn new(cluster: &'a dyn Cluster, namespace: &'a str) -> Self {
        Self { cluster, namespace }
    }

    /// The objects that answer any query.
    pub fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, Refusal> {
        self.cluster.ask(query).or_else(|cause| {
            let kind = query.kind();
            let what = match (query.name(), query.namespace()) {
                (Some(name), _) => format!("{} {name}", kind.name()),
                (None, "") => format!("the {}", kind.plural()),
                (None, namespace) => format!("the {} of {namespace}", kind.plural()),
            };
            refuse(Reason::LookupFailed, format!("{what} could not be read: {cause}"))
        })
    }

    /// The object of this kind and name in the namespace, if there is one.
    pub fn get(&self, kind: Kind, name: &str) -> Result<Option<Object>, Refusal> {
        Ok(self.ask(Query::Get(kind, self.namespace, name))?.pop())
    }

    /// Whether the namespace has an object of this kind and name.
    pub fn exists(&self, kind: Kind, name: &str) -> Result<bool, Refusal> {
        Ok(self.get(kind, name)?.is_some())
    }

    /// Reads an owner of the pod, to learn who owns that.
    pub fn read_owner(&self, owner: &Owner) -> Result<Reading, Refusal> {
        let Some(kind) = Kind::of_owner(owner) else {
            return self.cluster.read_owner(self.namespace, owner).or_else(|cause| {
                refuse(Reason::LookupFailed, format!("{} {} could not be read: {cause}", owner.kind, owner.name))
            });
        };
        Ok(match self.get(kind, &owner.name)? {
            Some(Object::Owned(parent)) => Reading::Seen(parent.map(|parent| parent.above(kind))),
            _ => Reading::Unseen,
        })
    }

    /// The namespace itself.
    pub fn namespace(&self) -> NamespaceLookup {
        match self.ask(Query::Get(Kind::Namespace, "", self.namespace)).map(|mut found| found.pop()) {
            Ok(Some(Object::Namespace(namespace))) => NamespaceLookup::Found(namespace),
            Ok(_) => NamespaceLookup::Missing,
            Err(refusal) => NamespaceLookup::Failed(refusal),
        }
    }

    /// All policies of the cluster.
    pub fn policies(&self) -> Result<Vec<Arc<Referable<policy::Spec>>>, Refusal> {
        Ok(self.ask(Query::List(Kind::Policy, ""))?.into_iter().filter_map(Object::into_policy).collect())
    }

    /// All holds of the cluster that are in force.
    pub fn holds(&self) -> Result<Vec<Arc<Holds>>, Refusal> {
        Ok(self.ask(Query::List(Kind::Hold, ""))?.into_iter().filter_map(Object::into_holds).collect())
    }

    /// The namespace's findings, or `None` if the inventory does not run.
    pub fn inventory(&self, settings: &Settings) -> Result<Option<Arc<Inventory>>, Refusal> {
        if !settings.inventory && !self.cluster.has_findings() {
            return Ok(None);
        }
        let mut inventory = Inventory::default();
        for object in self.ask(Query::List(Kind::Inventory, self.namespace))? {
            match object {
                Object::Inventory(whole) => return Ok(Some(whole)),
                Object::Findings(findings) => inventory.insert(&findings),
                _ => {}
            }
        }
        Ok(Some(inventory.into()))
    }

    /// The architectures of the cluster's Linux nodes. Those that the preload image has may be left out.
    pub fn architectures(&self) -> Result<Vec<Arc<str>>, Refusal> {
        Ok(self.ask(Query::List(Kind::Node, ""))?.into_iter().filter_map(Object::into_architecture).collect())
    }

    /// The keys of a ConfigMap of the namespace, if there is one of this name.
    pub fn config_map(&self, name: &str) -> Result<Option<Arc<ConfigMap>>, Refusal> {
        match self.ask(Query::Keys(self.namespace, name))?.pop() {
            Some(Object::ConfigMap(config_map)) => Ok(Some(config_map)),
            _ => Ok(None),
        }
    }

    /// The namespace's LimitRanges and ResourceQuotas.
    pub fn limits(&self) -> Result<Limits, Refusal> {
        // Asking for both before failing lets the caller fetch them at once.
        let ranges = self.ask(Query::List(Kind::LimitRange, self.namespace));
        let quotas = self.ask(Query::List(Kind::Quota, self.namespace));
        let mut limits = Limits { ranges: Vec::new(), quotas: Vec::new() };
        for object in ranges?.into_iter().chain(quotas?) {
            match object {
                Object::LimitRange(items) => limits.ranges.extend_from_slice(items.items()),
                Object::Quota(quota) => limits.quotas.push(Value::clone(&quota)),
                _ => {}
            }
        }
        Ok(limits)
    }

    /// What a RuntimeClass adds to a pod's resources; see [`Cluster::overhead`].
    pub fn overhead(&self, runtime_class: &str) -> Value {
        self.cluster.overhead(runtime_class)
    }
}
