//! Reading and editing the pairs of an `inject-<language>` annotation and its marker.

use binnacle_api::json::{Lenient, put, take};
use serde_json::{Map, Value};

use super::config::Annotatable;

/// A change of annotations, in the form of a merge patch: null removes one.
pub type Edit = Map<String, Value>;

/// The annotations of a workload's pod template.
pub fn template_annotations(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["annotations"]
}

/// Whether the annotations have our pair for a language.
fn has_pair(annotations: &Value, Annotatable(language): Annotatable) -> bool {
    annotations[language.inject_key()] == "true" && annotations[language.marker_key()] == "true"
}

/// The edit that leaves our pair for just the wanted languages, wherever the user has not decided.
pub fn set_pairs(annotations: &Value, is_wanted: impl Fn(Annotatable) -> bool) -> Edit {
    let mut edit = Edit::new();
    for language in Annotatable::ALL {
        let inject_key = language.0.inject_key();
        let marker_key = language.0.marker_key();
        let is_undecided =
            annotations.get(inject_key).is_none() && annotations.get(&marker_key).is_none_or(|marker| marker == "true");
        let value = match is_wanted(language) {
            true if is_undecided => Value::from("true"),
            false if has_pair(annotations, language) => Value::Null,
            _ => continue,
        };
        edit.insert(inject_key.into(), value.clone());
        edit.insert(marker_key, value);
    }
    edit
}

/// The edit that removes our marker where the user has changed the annotation, which is theirs from then on.
pub fn drop_overridden_markers(annotations: &Value) -> Edit {
    let mut edit = Edit::new();
    for Annotatable(language) in Annotatable::ALL {
        let is_overridden = annotations.get(language.inject_key()).is_some_and(|value| value != "true");
        if is_overridden && annotations[language.marker_key()] == "true" {
            edit.insert(language.marker_key(), Value::Null);
        }
    }
    edit
}

/// The edit that gives a workload the pairs of the stored one, so that a write which leaves them out restarts nothing.
pub fn restore_stored_pairs(workload: &Value, stored: Option<&Value>) -> Edit {
    let stored_annotations = template_annotations(stored.unwrap_or(workload));
    set_pairs(template_annotations(workload), |language| has_pair(stored_annotations, language))
}

/// A copy of the annotations with an edit applied.
pub fn edited(annotations: &Value, edit: &Edit) -> Value {
    let mut fields = annotations.as_object().cloned().unwrap_or_default();
    fields.extend(edit.clone());
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// Applies an edit to a Namespace, or to a workload's pod template.
pub fn apply(object: &mut Value, edit: &Edit) {
    if edit.is_empty() {
        return;
    }
    let is_workload = object["spec"]["template"].is_object();
    let pointer = if is_workload { "/spec/template/metadata/annotations" } else { "/metadata/annotations" };
    let annotations = edited(object.pointer(pointer).unwrap_or(&Value::Null), edit);
    put(object, pointer, annotations);
}

/// The languages that a pod asks for, through its own annotations or else its namespace's.
pub fn requested_languages(pod: &Value, namespace: &Value) -> Vec<Annotatable> {
    let is_requested = |language: &Annotatable| {
        let key = language.0.inject_key();
        let value = match pod[key].text().trim() {
            "" => namespace[key].text().trim(),
            own => own,
        };
        !value.is_empty() && !value.eq_ignore_ascii_case("false")
    };
    Annotatable::ALL.into_iter().filter(is_requested).collect()
}

/// A workload's pod template without our pairs. If a write changes this, the pods restart whatever we do.
#[derive(PartialEq)]
pub struct UserTemplate {
    annotations: Value,
    rest: Value,
}

impl UserTemplate {
    /// Takes it from a workload.
    pub fn of(workload: &Value) -> Self {
        let mut rest = workload["spec"]["template"].clone();
        let annotations = take(&mut rest, "/metadata/annotations").unwrap_or_default();
        let remove_pairs = set_pairs(&annotations, |_| false);
        Self { annotations: edited(&annotations, &remove_pairs), rest }
    }
}
