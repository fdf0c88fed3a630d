//! Answers the injector's questions about the cluster from the input alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use binnacle_plan::Settings;
use binnacle_plan::annotate::{self, Around, Rules, Services};
use binnacle_plan::pod::facts::{Cluster, Inventory, Kind, Object, Query};
use serde_json::{Value, json};

use super::entry::Entry;

/// The objects of the input that injection depends on.
#[derive(Default)]
pub struct Facts {
    /// By kind and namespace, and then by name. The namespace of a cluster-scoped kind is empty.
    objects: BTreeMap<(Kind, String), BTreeMap<String, Object>>,
    /// The index of each namespace's WorkloadInventories.
    inventories: BTreeMap<String, Arc<Inventory>>,
    /// What each RuntimeClass adds to a pod's resources.
    overheads: BTreeMap<String, Value>,
    /// The Namespaces, each with only its metadata.
    namespaces: BTreeMap<String, Value>,
    /// The LimitRanges of each namespace, whole, for the checks of collectors.
    limit_ranges: BTreeMap<String, Vec<Value>>,
    /// The Services of each namespace, for auto-annotation.
    services: BTreeMap<String, Services>,
    /// Those of any other namespace.
    no_services: Services,
}

impl Facts {
    /// Keeps what others may ask of an admitted object. For the planners, it replaces any earlier one of its name.
    pub fn add(&mut self, entry: &Entry<'_>, settings: &Settings) {
        let (object, namespace) = (&*entry.object, &entry.namespace);
        match (entry.group(), entry.kind()) {
            ("", "Service") => self.services.entry(namespace.clone()).or_default().add(object),
            ("", "LimitRange") => self.limit_ranges.entry(namespace.clone()).or_default().push(object.clone()),
            ("", "Namespace") => {
                self.namespaces.insert(entry.name().into(), json!({"metadata": object["metadata"]}));
            }
            // The API server would write its overhead into its pods.
            (_, "RuntimeClass") => {
                self.overheads.insert(entry.name().into(), object["overhead"]["podFixed"].clone());
            }
            _ => {}
        }
        if let Some(kind) = entry.fact_kind() {
            self.insert(kind, namespace, entry.name(), Object::new(kind, object, settings));
        }
    }

    fn insert(&mut self, kind: Kind, namespace: &str, name: &str, object: Object) {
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

    /// Adds a stand-in for a Namespace that the input leaves out, if auto-annotation would annotate it.
    pub fn assume_namespace(&mut self, name: &str, rules: Rules<'_>, settings: &Settings) {
        if self.namespaces.contains_key(name) {
            return;
        }
        let mut namespace = json!({"metadata": {"name": name}});
        let edit = rules.namespace(&namespace);
        if !edit.is_empty() {
            annotate::apply(&mut namespace, &edit);
            self.insert(Kind::Namespace, "", name, Object::new(Kind::Namespace, &namespace, settings));
        }
    }

    /// The Namespace of this name, with only its metadata.
    pub fn namespace(&self, name: &str) -> Option<&Value> {
        self.namespaces.get(name)
    }

    /// The LimitRanges of a namespace.
    pub fn limit_ranges(&self, namespace: &str) -> &[Value] {
        self.limit_ranges.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// What auto-annotation needs to know of a namespace.
    pub fn around<'a>(&'a self, namespace: &'a str) -> Around<'a> {
        Around {
            namespace,
            annotations: self.namespace(namespace).map_or(&Value::Null, |found| &found["metadata"]["annotations"]),
            services: self.services.get(namespace).unwrap_or(&self.no_services),
        }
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
