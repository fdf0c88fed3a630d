//! WorkloadInventory: what the containers of one workload were found to run. It outlives the workload's pods.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::finding::Finding;
use crate::crd_parts::{Column, namespaced_crd};
use crate::schema;

/// The kind of an inventory.
pub const KIND: &str = "WorkloadInventory";
/// The name of inventories in API paths and in RBAC rules.
pub const PLURAL: &str = "workloadinventories";
/// The most entries that one inventory has.
pub const MAX_ENTRIES: usize = 64;

/// What the containers of one workload were found to run. The operator writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub workload: Workload,
    /// One entry for each container, image and command. Of one container's entries, the newest is first.
    #[serde(default)]
    #[schemars(length(max = MAX_ENTRIES))]
    pub entries: Vec<Entry>,
    /// When the workload was found to be gone. The inventory is deleted some time later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone_since: Option<String>,
}

// A workload in the inventory's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Workload {
    pub kind: String,
    pub name: String,
}

// What one image ran under one command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub container: String,
    pub image: String,
    /// The digest of the container's command and args.
    pub command: String,
    pub finding: Finding,
    /// The node on which it was found.
    pub node: String,
    /// When the first pod with this image and command was created, or the one that brought them back.
    #[serde(default)]
    pub since: String,
}

/// The CustomResourceDefinition of inventories.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase()});
    let columns = [
        Column { name: "Kind", data_type: "string", path: ".spec.workload.kind" },
        Column { name: "Workload", data_type: "string", path: ".spec.workload.name" },
    ];
    namespaced_crd(names, &columns, &schema::of::<Spec>(), None)
}
