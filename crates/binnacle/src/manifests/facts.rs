//! Answers the injector's questions about the cluster from the input alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_plan::pod::facts::{Cluster, Inventory, Kind, Object, Query};
use serde_json::Value;

/// The objects of the input that injection depends on.
#[derive(Default)]
pub struct Facts {
    /// By kind and namespace, and then by name. The namespace of a cluster-scoped kind is empty.
    objects: BTreeMap<(Kind, String), BTreeMap<String, Object>>,
    /// The index of each namespace's WorkloadInventories.
    inventories: BTreeMap<String, Arc<Inventory>>,
    /// What each RuntimeClass adds to a pod's resources.
    overheads: BTreeMap<String, Value>,
}

impl Facts {
    /// Adds an object, in place of any earlier one of its name.
    pub fn add(&mut self, kind: Kind, namespace: &str, name: &str, object: Object) {
        let namespace = if kind.is_cluster_scoped() { "" } else { namespace };
        let earlier = self.objects.entry((kind, namespace.into())).or_default().insert(name.into(), object.clone());
        if let Object::Findings(findings) = object {
            let inventory = Arc::make_mut(self.inventories.entry(namespace.into()).or_default());
            if let Some(Object::Findings(earlier)) = earlier {
                inventory.remove(&earlier);
            }
            inventory.insert(&findings);
        }
    }

    /// Adds the overhead of a RuntimeClass, which the API server would write into its pods.
    pub fn add_runtime_class(&mut self, class: &Value) {
        self.overheads.insert(class["metadata"]["name"].text().into(), class["overhead"]["podFixed"].clone());
    }
}

impl Cluster for Facts {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        if query.kind() == Kind::Inventory {
            return Ok(Vec::from_iter(self.inventories.get(query.namespace()).cloned().map(Object::Inventory)));
        }
        let Some(objects) = self.objects.get(&(query.kind(), query.namespace().to_owned())) else {
            return Ok(Vec::new());
        };
        Ok(match query.name() {
            Some(name) => objects.get(name).into_iter().cloned().collect(),
            None => objects.values().cloned().collect(),
        })
    }

    fn has_findings(&self) -> bool {
        !self.inventories.is_empty()
    }

    fn overhead(&self, runtime_class: &str) -> Value {
        self.overheads.get(runtime_class).cloned().unwrap_or_default()
    }
}
