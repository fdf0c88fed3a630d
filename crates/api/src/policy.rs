//! InstrumentationPolicy: which pods get what, with no annotation on them.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::resources::Strings;
use crate::{Language, schema};

pub const API_VERSION: &str = "binnacle.dev/v1alpha1";
pub const KIND: &str = "InstrumentationPolicy";
pub const PLURAL: &str = "instrumentationpolicies";
pub const REFERENCE: &str = "^(([a-z0-9-]+/)?[a-z0-9.-]+)?$";
pub const NAME_OR_PREFIX: &str = "^[a-z0-9.-]*[*]?$";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["selector"]))]
pub struct Spec {
    /// The pods to act on. An empty one selects all outside the system namespaces.
    pub selector: Selector,
    /// A pod that any of these selects is left out.
    pub exclude: Vec<Selector>,
    /// The agents to inject.
    pub languages: Vec<Language>,
    /// The containers that get them. The default is the pod's default container.
    pub containers: Vec<String>,
    /// As `name` or `namespace/name`. The default is the only one in the pod's namespace.
    #[schemars(pattern(REFERENCE))]
    pub instrumentation: String,
    /// A sidecar collector, as `name` or `namespace/name`.
    #[schemars(pattern(REFERENCE))]
    pub sidecar: String,
    /// Of overlapping policies the highest wins, and then the first by name.
    pub priority: i32,
    /// Only report what the policy would do.
    pub preview: bool,
    /// Let the operator restart this policy's missed, stale and unwanted workloads.
    pub repair: bool,
}

/// Every field that is set must match. A list may not be empty, which would select everything.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    /// Names of namespaces. A system namespace is selected only by being named here.
    #[schemars(length(min = 1))]
    pub namespaces: Vec<String>,
    /// Labels of the pod's namespace.
    pub namespace_selector: Labels,
    /// Labels of the pod.
    pub pod_selector: Labels,
    /// One of these must be an owner of the pod.
    #[schemars(length(min = 1))]
    pub workloads: Vec<Workload>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workload {
    /// Such as Deployment or CronJob. The default is any.
    pub kind: String,
    /// A name, or a prefix followed by `*`. The default is any.
    #[schemars(pattern(NAME_OR_PREFIX))]
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Labels {
    pub match_labels: Strings,
    pub match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Expression {
    pub key: String,
    pub operator: Operator,
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Labels {
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let holds = |Expression { key, operator, values }: &Expression| {
            let is_listed = || label(key).is_some_and(|value| values.iter().any(|each| each == value));
            match operator {
                Operator::In => is_listed(),
                Operator::NotIn => !is_listed(),
                Operator::Exists => label(key).is_some(),
                Operator::DoesNotExist => label(key).is_none(),
            }
        };
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(holds)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    /// Workloads for which the policy decides, or in preview would.
    pub matched: u32,
    /// Those of them whose pods all have what it asks for. Always 0 in preview.
    pub injected: u32,
    /// Those for which something is refused, or in preview would be.
    pub refused: u32,
    /// Why the operator's repair is halted, if it is.
    pub message: String,
    /// The workload whose restart has not been seen to succeed, and a digest of what it was for.
    pub restarted: String,
}

pub static SPEC_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Spec>);

pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase(), "shortNames": ["instpolicy"]});
    let columns = [
        ["Preview", "boolean", ".spec.preview"],
        ["Matched", "integer", ".status.matched"],
        ["Injected", "integer", ".status.injected"],
        ["Refused", "integer", ".status.refused"],
    ];
    cluster_crd(names, &columns, &SPEC_SCHEMA, Some(schema::of::<Status>()))
}

/// Of a cluster-scoped kind of our own group. A column is its name, its type and its path.
pub(crate) fn cluster_crd(names: Value, columns: &[[&str; 3]], spec: &Value, status: Option<Value>) -> Value {
    let mut properties = json!({"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}, "spec": spec});
    let mut version = json!({"name": "v1alpha1", "served": true, "storage": true});
    if let Some(status) = status {
        (properties["status"], version["subresources"]) = (status, json!({"status": {}}));
    }
    let columns = columns.iter().chain(&[["Age", "date", ".metadata.creationTimestamp"]]);
    version["additionalPrinterColumns"] =
        columns.map(|[name, kind, path]| json!({"name": name, "type": kind, "jsonPath": path})).collect();
    version["schema"] = json!({"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": properties}});
    let name = format!("{}.binnacle.dev", names["plural"].as_str().unwrap_or_default());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "binnacle"}},
        "spec": {"group": "binnacle.dev", "names": names, "scope": "Cluster", "versions": [version]},
    })
}
