//! The operator's audit trail: one record for each change that it makes to the cluster.

use serde::{Deserialize, Serialize};

/// One real change that binnacle made. Users' programs parse these: add fields, never rename them.
///
/// It names the fields that changed and never their values, since configs and variables hold credentials.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// When the change was made, in RFC 3339.
    pub time: String,
    /// The process that made the change.
    pub actor: String,
    /// What was done.
    pub action: Action,
    /// The object that was changed.
    pub target: Target,
    /// The resource on whose behalf it was made.
    pub owner: Target,
    /// The target's `resourceVersion` before the change, or null if it did not exist.
    pub before: Option<String>,
    /// The target's `resourceVersion` after the change, or null if it does not exist.
    pub after: Option<String>,
    /// The paths of the fields that changed.
    pub fields: Vec<String>,
    /// Why the change was made.
    pub reason: Cause,
    /// Whether the record was written later, from what the object then showed, because the write's answer never
    /// arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recovered: bool,
}

/// Names an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Its kind, such as `Deployment`.
    pub kind: String,
    /// Its namespace, which is empty for a cluster-scoped object.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// What was done to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It was created.
    Create,
    /// Some of its fields were changed.
    Update,
    /// It was deleted.
    Delete,
}

/// Why an object was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// It should exist, and did not.
    Missing,
    /// The resource, or the operator's settings, ask for something else now.
    SpecChanged,
    /// Someone else changed a field that binnacle sets.
    Drift,
    /// It existed before binnacle managed it.
    Adopted,
    /// Its resource has stopped asking for it.
    NoLongerWanted,
    /// A field that cannot be changed must differ, so it is deleted in order to be created again.
    ImmutableField,
    /// The resource that it belonged to was deleted.
    OwnerDeleted,
    /// A collector's spec is brought up to the default release of the collector.
    Upgraded,
    /// The sweep changed annotations, or restarted a workload whose namespace's changed.
    AutoAnnotation,
    /// A workload was restarted, so that its pods get what they should have.
    Repaired,
    /// A hold was made, because pods failed with an injection.
    Withheld,
    /// A failing pod was deleted, so that its controller makes one without the injection.
    RolledBack,
    /// A hold's blame was set, by how a pod fared without the injection.
    BlameChecked,
    /// A hold was deleted, because what it was about has changed.
    HoldEnded,
    /// A user lifted a hold with `binnacle retry`.
    Retried,
}
