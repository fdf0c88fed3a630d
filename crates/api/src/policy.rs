//! InstrumentationPolicy: which pods get what, with no annotation on them.
//!
//! A doc comment on a type with a schema becomes a description in the CRD. Plain comments stay out of it.

mod labels;
mod spec;
mod status;
mod window;

use serde_json::{Value, json};

pub use self::labels::{Expression, Labels, Operator};
pub use self::spec::{
    AUTO_STANDS_ALONE, DURATION, LanguageChoice, NAME_OR_PREFIX, REFERENCE, SPEC_SCHEMA, Selector, Spec, Workload,
};
pub use self::status::{Policy, Status};
pub use self::window::{Day, TIME_OF_DAY, UTC_OFFSET, Window};
use crate::schema;

/// The group and version of binnacle's own resources.
pub const API_VERSION: &str = "binnacle.dev/v1alpha1";
/// The kind of a policy.
pub const KIND: &str = "InstrumentationPolicy";
/// The name of policies in API paths and in RBAC rules.
pub const PLURAL: &str = "instrumentationpolicies";

/// The CustomResourceDefinition of policies.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase(), "shortNames": ["instpolicy"]});
    let columns = [
        Column { name: "Preview", data_type: "boolean", path: ".spec.preview" },
        Column { name: "Matched", data_type: "integer", path: ".status.matched" },
        Column { name: "Injected", data_type: "integer", path: ".status.injected" },
        Column { name: "Refused", data_type: "integer", path: ".status.refused" },
        Column { name: "Message", data_type: "string", path: ".status.message" },
    ];
    cluster_scoped_crd(names, &columns, &SPEC_SCHEMA, Some(schema::of::<Status>()))
}

/// A column that `kubectl get` prints.
pub(crate) struct Column<'a> {
    pub name: &'a str,
    pub data_type: &'a str,
    /// The JSONPath of its value.
    pub path: &'a str,
}

const AGE: Column<'static> = Column { name: "Age", data_type: "date", path: ".metadata.creationTimestamp" };

/// As [`cluster_scoped_crd`], for a kind whose objects are in namespaces.
pub(crate) fn namespaced_crd(names: Value, columns: &[Column<'_>], spec: &Value, status: Option<Value>) -> Value {
    let mut crd = cluster_scoped_crd(names, columns, spec, status);
    crd["spec"]["scope"] = "Namespaced".into();
    crd
}

/// The CustomResourceDefinition of a cluster-scoped kind of our own group, from the schemas of its spec and status.
pub(crate) fn cluster_scoped_crd(names: Value, columns: &[Column<'_>], spec: &Value, status: Option<Value>) -> Value {
    let mut properties = json!({
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
        "spec": spec,
    });
    let mut version = json!({"name": "v1alpha1", "served": true, "storage": true});
    if let Some(status) = status {
        properties["status"] = status;
        version["subresources"] = json!({"status": {}});
    }
    let to_json = |column: &Column<'_>| json!({"name": column.name, "type": column.data_type, "jsonPath": column.path});
    version["additionalPrinterColumns"] = columns.iter().chain([&AGE]).map(to_json).collect();
    version["schema"] = json!({"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": properties}});
    let name = format!("{}.binnacle.dev", names["plural"].as_str().unwrap_or_default());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "binnacle"}},
        "spec": {"group": "binnacle.dev", "names": names, "scope": "Cluster", "versions": [version]},
    })
}
