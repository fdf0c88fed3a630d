//! What every resource has around its spec.

use serde::Deserialize;

use super::untyped::Strings;

/// A custom resource, without its status.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Resource<Spec: Default> {
    /// What names it.
    pub metadata: Metadata,
    /// What it asks for.
    pub spec: Spec,
}

/// The fields of an object's metadata that binnacle reads. Any that is absent is empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: Strings,
    pub annotations: Strings,
}

impl Metadata {
    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// The namespace and name, as `namespace/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}
