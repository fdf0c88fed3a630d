//! NodeReport: what one node's agent sees in the pods of one namespace. It has the node's name.
//!
//! Whoever is root on a node can write anything in that node's reports. So a reader believes an entry only if the pod
//! with that UID is on that node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::finding::Finding;
use super::telemetry::Telemetry;
use crate::policy::namespaced_crd;
use crate::schema;

/// The kind of a report.
pub const KIND: &str = "NodeReport";
/// The name of reports in API paths and in RBAC rules.
pub const PLURAL: &str = "nodereports";
/// The most containers that one report has.
pub const MAX_CONTAINERS: usize = 1000;

/// What the agent on one node sees in this namespace's pods. The agent writes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    /// The running containers, sorted by pod and name.
    #[serde(default)]
    #[schemars(length(max = MAX_CONTAINERS))]
    pub containers: Vec<Container>,
}

// One running container.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Container {
    #[schemars(length(max = 253))]
    pub pod: String,
    #[schemars(length(max = 36))]
    pub pod_uid: String,
    #[schemars(length(max = 63))]
    pub name: String,
    /// The image that ran when it was looked at, as the pod's spec names it.
    #[schemars(length(max = 512))]
    pub image: String,
    /// Missing until its main program has settled, or if that cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    #[serde(default)]
    pub telemetry: Telemetry,
}

/// The CustomResourceDefinition of reports.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase()});
    namespaced_crd(names, &[], &schema::of::<Spec>(), None)
}
