//! Which resource a pass is about, and where it is in the API.

use binnacle_api::audit::Target;
use binnacle_api::crds::Kind;

use crate::well_known::custom_resource;

/// A collector, allocator or bridge to reconcile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl Key {
    /// The key of the resource of this kind, namespace and name.
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    /// The resource's path in the API.
    pub fn path(&self) -> String {
        custom_resource(self.kind).path(&self.namespace, &self.name)
    }

    /// The resource as the audit names it.
    pub fn audit_target(&self) -> Target {
        Target { kind: self.kind.name().into(), namespace: self.namespace.clone(), name: self.name.clone() }
    }
}
