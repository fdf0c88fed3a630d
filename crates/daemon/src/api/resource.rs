//! Kinds of objects, and their paths on the API server.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// The characters that are percent-encoded, which are enough for both a path segment and a query value.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A kind of object, as the API server's paths name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource<'a> {
    /// The group and version, such as `apps/v1`, or only the version for the core group.
    pub api_version: &'a str,
    /// The lower-case plural of the kind, such as `deployments`.
    pub plural: &'a str,
}

impl<'a> Resource<'a> {
    /// Names a kind, as in `Resource::new("apps/v1", "deployments")`.
    pub const fn new(api_version: &'a str, plural: &'a str) -> Self {
        Self { api_version, plural }
    }

    /// The API group, which is empty for the core group.
    pub fn group(self) -> &'a str {
        api_group(self.api_version)
    }

    /// The path at which the server lists the kinds of this group and version.
    pub fn group_path(self) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        format!("/{root}/{}", self.api_version)
    }

    /// The path of an object, or of the collection if `name` is empty.
    ///
    /// An empty `namespace` means all namespaces, or that the kind is cluster-scoped.
    pub fn path(self, namespace: &str, name: &str) -> String {
        let mut path = self.group_path();
        if !namespace.is_empty() {
            path.push_str("/namespaces/");
            path.extend(utf8_percent_encode(namespace, ESCAPED));
        }
        path.push('/');
        path.push_str(self.plural);
        if !name.is_empty() {
            path.push('/');
            path.extend(utf8_percent_encode(name, ESCAPED));
        }
        path
    }

    /// The path of an object, by the namespace and name in its metadata.
    pub fn path_of(self, object: &Value) -> String {
        let metadata = |key: &str| object["metadata"][key].as_str().unwrap_or_default();
        self.path(metadata("namespace"), metadata("name"))
    }
}

/// The group in an `apiVersion`. The core group's is empty.
pub fn api_group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Percent-encodes one path segment or query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_the_group_and_scope_and_names_are_encoded() {
        let pods = Resource::new("v1", "pods");
        let roles = Resource::new("rbac.authorization.k8s.io/v1", "clusterroles");
        for (path, expected) in [
            (pods.path("", ""), "/api/v1/pods"),
            (pods.path("shop", ""), "/api/v1/namespaces/shop/pods"),
            (pods.path("shop", "cart-1.a_b"), "/api/v1/namespaces/shop/pods/cart-1.a_b"),
            (pods.path("a/b", "c?d é~"), "/api/v1/namespaces/a%2Fb/pods/c%3Fd%20%C3%A9%7E"),
            (roles.path("", "system:node"), "/apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Anode"),
        ] {
            assert_eq!(path, expected);
        }
        assert_eq!([pods.group(), roles.group()], ["", "rbac.authorization.k8s.io"]);
    }
}
