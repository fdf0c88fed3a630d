//! Whose an object's fields are, by its `managedFields`.

use binnacle_api::json::{Lenient, into_map, pointer_segment, put};
use serde_json::{Value, json};

use super::drift;

/// The OpenTelemetry Operator's field manager: the name of its binary in its image, and as it is built by hand.
const PREDECESSORS: [&str; 2] = ["manager", "opentelemetry-operator"];

/// The labels or the annotations of an object or of its pod template.
#[derive(Clone, Copy, Debug)]
pub enum MetadataMap {
    /// `metadata.labels`
    Labels,
    /// `metadata.annotations`
    Annotations,
}

impl MetadataMap {
    /// Its key in `metadata`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }

    /// The JSON pointer to this map in a workload's pod template.
    pub fn in_template(self) -> String {
        format!("/spec/template/metadata/{}", self.key())
    }

    fn in_object(self) -> String {
        format!("/metadata/{}", self.key())
    }
}

/// The object's `managedFields` with an earlier operator's fields handed to `manager`, or `None` if it has none.
///
/// Otherwise those fields would stay for ever, since server-side apply removes only what its own manager set.
pub fn inherited(live: &Value, manager: &str) -> Option<Value> {
    let entries = live["metadata"]["managedFields"].items();
    if !entries.iter().any(|entry| is_operators_update(entry, live, manager)) {
        return None;
    }
    let mut our_fields = json!({});
    let mut new_entries = Vec::new();
    for entry in entries {
        if is_our_apply(entry, manager) || is_operators_update(entry, live, manager) {
            merge_field_sets(&mut our_fields, &entry["fieldsV1"]);
        } else {
            new_entries.push(entry.clone());
        }
    }
    new_entries.push(json!({
        "manager": manager,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": our_fields,
    }));
    Some(new_entries.into())
}

fn is_our_apply(entry: &Value, manager: &str) -> bool {
    entry["subresource"].is_blank() && entry["operation"] == "Apply" && entry["manager"] == manager
}

/// Whether an entry is for a plain update by an operator, be that binnacle or one before it.
fn is_operators_update(entry: &Value, live: &Value, manager: &str) -> bool {
    let name = entry["manager"].text();
    // Many controllers are called `manager`, so that name counts only at adoption.
    let is_predecessor = PREDECESSORS.contains(&name) && !drift::is_stamped(live);
    let set_our_label = entry["fieldsV1"]["f:metadata"]["f:labels"].get("f:app.kubernetes.io/managed-by").is_some();
    let is_operator = name == manager || is_predecessor || (set_our_label && !name.starts_with("kubectl"));
    entry["subresource"].is_blank() && entry["operation"] == "Update" && is_operator
}

fn merge_field_sets(into: &mut Value, from: &Value) {
    for (key, children) in from.fields() {
        let slot = &mut into[key];
        *slot = into_map(slot.take()).into();
        merge_field_sets(slot, children);
    }
}

/// The keys of the mapping at `pointer` that have been set by a manager for whose name `is_wanted` holds.
fn keys_set_by(live: &Value, entries: &Value, pointer: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let field_pointer = pointer.replace('/', "/f:");
    let entries = entries.items().iter().filter(|entry| is_wanted(entry["manager"].text()));
    let field_sets: Vec<&Value> = entries.filter_map(|entry| entry["fieldsV1"].pointer(&field_pointer)).collect();
    let present = live.pointer(pointer).into_iter().flat_map(Lenient::fields).map(|(key, _)| key);
    present.filter(|key| field_sets.iter().any(|set| set.get(format!("f:{key}")).is_some())).cloned().collect()
}

/// The keys in a live pod template's labels or annotations that `manager`, or an operator before it, has set.
pub fn our_template_keys(live: &Value, manager: &str, map: MetadataMap) -> Vec<String> {
    let inherited = inherited(live, manager);
    let entries = inherited.as_ref().unwrap_or(&live["metadata"]["managedFields"]);
    keys_set_by(live, entries, &map.in_template(), |other| other == manager)
}

/// Copies the labels and annotations that `rendered` lacks and other managers have set, from a live object to `into`.
pub fn copy_others_metadata(into: &mut Value, rendered: &Value, live: &Value, manager: &str) {
    use MetadataMap::{Annotations, Labels};
    for map in [Labels.in_object(), Annotations.in_object(), Labels.in_template(), Annotations.in_template()] {
        for key in keys_set_by(live, &live["metadata"]["managedFields"], &map, |other| other != manager) {
            let pointer = format!("{map}/{}", pointer_segment(&key));
            if let (None, Some(value)) = (rendered.pointer(&pointer), live.pointer(&pointer)) {
                put(into, &pointer, value.clone());
            }
        }
    }
}

/// Keeps other managers' labels, annotations and finalizers, in an object that will replace the live one whole.
pub fn keep_others_metadata(desired: &mut Value, live: &Value, manager: &str) {
    copy_others_metadata(desired, &desired.clone(), live, manager);
    if let Some(finalizers) = live["metadata"].get("finalizers") {
        put(desired, "/metadata/finalizers", finalizers.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, label: &str) -> Value {
        let labels = json!({"f:metadata": {"f:labels": {format!("f:{label}"): {}}}});
        json!({"manager": manager, "operation": operation, "fieldsV1": labels})
    }

    #[test]
    fn only_an_operators_updates_are_inherited() {
        const OUR_LABEL: &str = "app.kubernetes.io/managed-by";
        for (earlier, is_stamped, expected) in [
            (entry("manager", "Update", "a"), false, true),
            (entry("manager", "Update", "a"), true, false),
            (entry("binnacle", "Update", "a"), true, true),
            (entry("renamed-operator", "Update", OUR_LABEL), true, true),
            (entry("kubectl-label", "Update", OUR_LABEL), false, false),
            (entry("argocd", "Apply", OUR_LABEL), false, false),
        ] {
            let mut live = json!({"metadata": {"managedFields": [earlier]}});
            if is_stamped {
                drift::stamp(&mut live);
            }
            assert_eq!(inherited(&live, "binnacle").is_some(), expected, "{live}");
        }
    }

    #[test]
    fn inherited_fields_join_ours_and_others_keep_theirs() {
        let entries = [entry("manager", "Update", "a"), entry("helm", "Update", "b"), entry("binnacle", "Apply", "c")];
        let merged = inherited(&json!({"metadata": {"managedFields": entries}}), "binnacle").unwrap();
        assert_eq!(merged.items().len(), 2);
        assert_eq!(merged[0], entries[1]);
        assert_eq!(merged[1]["fieldsV1"], json!({"f:metadata": {"f:labels": {"f:a": {}, "f:c": {}}}}));
    }

    #[test]
    fn a_replacement_keeps_what_others_set_unless_it_is_rendered() {
        let live = json!({"metadata": {
            "labels": {"x/theirs": "1", "dropped": "1", "both": "old"},
            "finalizers": ["f"],
            "managedFields": [
                entry("helm", "Update", "x/theirs"), entry("helm", "Update", "both"), entry("binnacle", "Apply", "dropped"),
            ],
        }});
        let mut desired = json!({"metadata": {"labels": {"both": "new"}}});
        keep_others_metadata(&mut desired, &live, "binnacle");
        assert_eq!(desired, json!({"metadata": {"labels": {"both": "new", "x/theirs": "1"}, "finalizers": ["f"]}}));
    }
}
