//! What the CustomResourceDefinitions have in common: their columns, and the frame of those in binnacle's own group.

use serde_json::{Value, json};

/// A column that `kubectl get` prints.
pub struct Column<'a> {
    pub name: &'a str,
    pub data_type: &'a str,
    /// The JSONPath of its value.
    pub path: &'a str,
}

/// The column of an object's age.
pub const AGE: Column<'static> = Column { name: "Age", data_type: "date", path: ".metadata.creationTimestamp" };

impl Column<'_> {
    /// The column as an item of `additionalPrinterColumns`.
    pub fn to_json(&self) -> Value {
        json!({"name": self.name, "type": self.data_type, "jsonPath": self.path})
    }
}

/// As [`cluster_scoped_crd`], for a kind whose objects are in namespaces.
pub fn namespaced_crd(names: Value, columns: &[Column<'_>], spec: &Value, status: Option<Value>) -> Value {
    let mut crd = cluster_scoped_crd(names, columns, spec, status);
    crd["spec"]["scope"] = "Namespaced".into();
    crd
}

/// The CustomResourceDefinition of a cluster-scoped kind of our own group, from the schemas of its spec and status.
pub fn cluster_scoped_crd(names: Value, columns: &[Column<'_>], spec: &Value, status: Option<Value>) -> Value {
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
    version["additionalPrinterColumns"] = columns.iter().chain([&AGE]).map(Column::to_json).collect();
    version["schema"] = json!({"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": properties}});
    let name = format!("{}.binnacle.dev", names["plural"].as_str().unwrap_or_default());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "binnacle"}},
        "spec": {"group": "binnacle.dev", "names": names, "scope": "Cluster", "versions": [version]},
    })
}
