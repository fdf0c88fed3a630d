//! The namespaces that binnacle acts in.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The namespaces that binnacle acts in. Watches, planners and the webhook's selector all derive from this one value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// Empty means all.
    watched: BTreeSet<String>,
    operator_namespace: String,
}

/// A name in the scope that no namespace can have.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a namespace name")]
pub struct ScopeError(String);

impl Scope {
    /// Where the operator is installed unless it is told otherwise.
    pub const DEFAULT_OPERATOR_NAMESPACE: &str = "binnacle-system";

    /// Makes a scope. `watched` is a comma-separated list, and an empty one means every namespace.
    pub fn new(watched: &str, operator_namespace: &str) -> Result<Self, ScopeError> {
        let watched: BTreeSet<String> =
            watched.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
        let invalid = watched.iter().map(String::as_str).chain([operator_namespace]).find(|name| !is_dns_label(name));
        match invalid {
            Some(name) => Err(ScopeError(name.into())),
            None => Ok(Self { watched, operator_namespace: operator_namespace.into() }),
        }
    }

    /// Whether binnacle changes things in this namespace.
    pub fn contains(&self, namespace: &str) -> bool {
        self.watched.is_empty() || self.watched.contains(namespace)
    }

    /// Whether pods may use the Instrumentations and collectors of this namespace.
    pub fn may_refer_to(&self, namespace: &str) -> bool {
        self.contains(namespace) || namespace == self.operator_namespace
    }

    /// The namespaces in scope, or `None` for all.
    pub fn watched(&self) -> Option<Vec<&str>> {
        (!self.watched.is_empty()).then(|| self.watched.iter().map(String::as_str).collect())
    }

    /// The namespaces that may be referred to, or `None` for all.
    pub fn referable(&self) -> Option<Vec<&str>> {
        let mut namespaces = self.watched()?;
        if !self.contains(&self.operator_namespace) {
            namespaces.push(&self.operator_namespace);
        }
        Some(namespaces)
    }

    /// The namespace that the operator runs in, which need not be in scope.
    pub fn operator_namespace(&self) -> &str {
        &self.operator_namespace
    }
}

impl Default for Scope {
    fn default() -> Self {
        Self { watched: BTreeSet::new(), operator_namespace: Self::DEFAULT_OPERATOR_NAMESPACE.into() }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.watched() {
            Some(names) => f.write_str(&names.join(", ")),
            None => f.write_str("all namespaces"),
        }
    }
}

/// Whether this can name a namespace, a container or a volume.
pub fn is_dns_label(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
        && !name.starts_with('-')
        && !name.ends_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operators_namespace_may_be_referred_to_without_being_watched() {
        let scope = Scope::new(" b, a,,", "system").unwrap();
        assert_eq!(scope.to_string(), "a, b");
        assert_eq!(scope.referable(), Some(vec!["a", "b", "system"]));
        assert_eq!(["a", "system", "c"].map(|name| scope.contains(name)), [true, false, false]);
        assert_eq!(["a", "system", "c"].map(|name| scope.may_refer_to(name)), [true, true, false]);
        assert_eq!(Scope::new("", "system").unwrap().referable(), None);
    }

    #[test]
    fn a_name_must_be_a_dns_label() {
        for name in ["A", "a.b", "-a", "a-", &"a".repeat(64)] {
            assert!(Scope::new(name, "system").is_err(), "{name}");
        }
        assert!(Scope::new("a", "").is_err());
    }
}
