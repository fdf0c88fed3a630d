use serde::{Deserialize, Serialize};

/// One real change that binnacle made. Users' programs parse these: add fields, never rename them.
///
/// It names the fields that changed and never their values, since configs and variables hold credentials.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// RFC 3339.
    pub time: String,
    /// The process that made the change.
    pub actor: String,
    pub action: Action,
    pub target: Target,
    /// The resource on whose behalf it was made.
    pub owner: Target,
    /// The target's `resourceVersion`s; null where it did not exist.
    pub before: Option<String>,
    pub after: Option<String>,
    pub fields: Vec<String>,
    pub reason: Cause,
    /// The line was written later, from what the object then showed, because the write's answer never arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recovered: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Missing,
    /// The resource, or the operator's settings, ask for something else now.
    SpecChanged,
    /// Someone else changed a field that binnacle sets.
    Drift,
    /// It existed before binnacle managed it.
    Adopted,
    NoLongerWanted,
    /// It is deleted in order to be created again.
    ImmutableField,
    OwnerDeleted,
    /// A collector's spec is brought up to the default release of the collector.
    Upgraded,
    /// The sweep changed annotations, or restarted a workload whose namespace's changed.
    AutoAnnotation,
    /// A workload was restarted, so that its pods get what they should have.
    Repaired,
}
