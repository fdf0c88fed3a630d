//! Which resource a pass is about, and where it and its objects are in the API.

use binnacle_api::audit::Target;
use binnacle_api::crds::Kind;
use binnacle_daemon::api::Resource;
use binnacle_plan::render::kinds::ChildKind;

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
        Resource::new(self.kind.api_version(), self.kind.plural()).path(&self.namespace, &self.name)
    }

    /// The resource as the audit names it.
    pub fn audit_target(&self) -> Target {
        Target { kind: self.kind.name().into(), namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

/// Where the objects of a rendered kind are in the API.
pub fn api_resource(kind: &ChildKind) -> Resource<'static> {
    Resource::new(kind.api_version, kind.plural)
}
