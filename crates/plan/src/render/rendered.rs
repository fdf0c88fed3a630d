//! The result of rendering.

use std::collections::BTreeSet;

use binnacle_api::json::Lenient;
use serde_json::Value;

use super::context::Surroundings;
use super::kinds::ChildKind;

/// The objects that one resource becomes.
#[derive(Debug, Default)]
pub struct Rendered {
    /// The objects in the order in which to apply them: what the pods need comes before the workload.
    pub objects: Vec<Value>,
    /// What was asked for and is not there.
    pub warnings: Vec<String>,
}

impl Rendered {
    /// Keeps the objects that can be created, and warns of the others.
    pub(super) fn of_creatable(objects: Vec<Value>, surroundings: &Surroundings) -> Self {
        let mut rendered = Self::default();
        let mut seen = BTreeSet::new();
        for object in objects {
            let kind = object["kind"].text();
            let name = object["metadata"]["name"].text();
            let is_first_of_name = seen.insert(format!("{kind} {name}"));
            if surroundings.missing.contains(kind) {
                rendered.warn_once(format!("{kind} is not installed in the cluster, so none is created"));
            } else if !is_first_of_name {
                // The two would overwrite each other for ever.
                rendered.warn_once(format!(
                    "more than one {kind} would be named {name}, so only the first is created; use a shorter name"
                ));
            } else {
                rendered.objects.push(object);
            }
        }
        rendered
    }

    fn warn_once(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The first object of a kind.
    pub fn find(&self, kind: &ChildKind) -> Option<&Value> {
        self.objects.iter().find(|object| object["kind"] == kind.name)
    }

    /// The object that runs the pods. A sidecar has none.
    pub fn workload(&self) -> Option<&Value> {
        self.objects.iter().find(|object| ChildKind::of(object).is_some_and(ChildKind::is_workload))
    }

    /// As [`Self::workload`], for changing it.
    pub fn workload_mut(&mut self) -> Option<&mut Value> {
        self.objects.iter_mut().find(|object| ChildKind::of(object).is_some_and(ChildKind::is_workload))
    }
}
