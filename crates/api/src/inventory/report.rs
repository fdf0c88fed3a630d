//! NodeReport: what one node's agent sees in the pods of one namespace. It has the node's name.
//!
//! Whoever is root on a node can write anything in that node's reports. So a reader believes an entry only if the pod
//! with that UID is on that node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::finding::Finding;
use super::telemetry::Telemetry;
use crate::crd_parts::namespaced_crd;
use crate::schema;

/// The kind of a report.
pub const KIND: &str = "NodeReport";
/// The name of reports in API paths and in RBAC rules.
pub const PLURAL: &str = "nodereports";
/// The most containers that one report has.
pub const MAX_CONTAINERS: usize = 1000;
const MAX_POD_NAME: usize = 253;
const MAX_UID: usize = 36;
const MAX_CONTAINER_NAME: usize = 63;
const MAX_IMAGE: usize = 512;

/// What the agent on one node sees in this namespace's pods. The agent writes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    /// The containers that run or ran lately, sorted by pod and name.
    #[serde(default)]
    #[schemars(length(max = MAX_CONTAINERS))]
    pub containers: Vec<Container>,
    /// How many containers were left out, because the list is full or a name is too long for it.
    #[serde(default)]
    pub omitted: u32,
}

// One container.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Container {
    #[schemars(length(max = MAX_POD_NAME))]
    pub pod: String,
    #[schemars(length(max = MAX_UID))]
    pub pod_uid: String,
    #[schemars(length(max = MAX_CONTAINER_NAME))]
    pub name: String,
    /// The image that ran when it was looked at, as the pod's spec names it.
    #[schemars(length(max = MAX_IMAGE))]
    pub image: String,
    /// Missing until its main program has settled, or if that cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    #[serde(default)]
    pub telemetry: Telemetry,
}

impl Spec {
    /// The report of some containers. Those that the schema would refuse are left out and counted, so the others are stored.
    pub fn new(mut containers: Vec<Container>) -> Self {
        let all = containers.len();
        containers.retain(Container::has_short_names);
        containers.sort_unstable_by(|a, b| (&a.pod, &a.name).cmp(&(&b.pod, &b.name)));
        containers.truncate(MAX_CONTAINERS);
        Self { omitted: u32::try_from(all - containers.len()).unwrap_or(u32::MAX), containers }
    }
}

impl Container {
    fn has_short_names(&self) -> bool {
        self.pod.len() <= MAX_POD_NAME
            && self.pod_uid.len() <= MAX_UID
            && self.name.len() <= MAX_CONTAINER_NAME
            && self.image.len() <= MAX_IMAGE
    }
}

/// The CustomResourceDefinition of reports.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase()});
    namespaced_crd(names, &[], &schema::of::<Spec>(), None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_is_counted_and_the_rest_is_sorted() {
        let container = |number: usize| Container {
            pod: format!("{number:04}"),
            pod_uid: "uid".into(),
            name: "app".into(),
            image: "i".repeat(if number == 0 { 513 } else { 512 }),
            finding: None,
            telemetry: Telemetry::default(),
        };
        let spec = Spec::new((0..1003).rev().map(container).collect());
        assert_eq!(spec, Spec { containers: (1..=1000).map(container).collect(), omitted: 3 });
    }
}
