//! A policy that has been read, and the choice among several.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use binnacle_api::node_policy::{self, Spec};
use binnacle_api::schema::Finding;

/// A node's labels.
pub type Labels = BTreeMap<String, String>;

/// A valid policy, in whichever form it was written.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The object that it came from, such as `NodePolicy batch`.
    pub source: String,
    /// What it asks for.
    pub spec: Spec,
    /// What it asks for and will not get.
    pub warnings: Vec<String>,
}

/// An object that is not a valid policy.
#[derive(Debug, thiserror::Error)]
#[error("{object}: {finding}")]
pub struct Invalid {
    /// The object, as [`Policy::source`] would name it.
    pub object: String,
    /// The field, and what is wrong with it.
    pub finding: Finding,
}

/// The policy that a node with these labels follows.
///
/// A NodePolicy wins over Koordinator's configuration. Then the highest priority wins, and then the first name.
pub fn choose(policies: impl IntoIterator<Item = Policy>, labels: &Labels) -> Option<Policy> {
    let selects_node = |policy: &Policy| policy.spec.node_selector.matches(|key| labels.get(key).map(String::as_str));
    policies.into_iter().filter(selects_node).min_by_key(|policy| {
        let is_koordinators = !policy.source.starts_with(node_policy::KIND);
        (is_koordinators, Reverse(policy.spec.priority), policy.source.clone())
    })
}
