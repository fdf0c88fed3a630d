//! Whether a live object is as it was rendered, judged without asking the API server.
//!
//! A stamp tells that the rendering has changed, which a comparison cannot see when a field is dropped: the live
//! object has defaults and other managers' fields besides ours. The comparison tells that someone changed ours.

use std::collections::BTreeSet;

use binnacle_api::audit::Cause;
use binnacle_api::json::{Lenient, put, sha256};
use binnacle_api::quantity::millis;
use serde_json::Value;

/// The JSON pointer to the annotation with the digest of what was rendered.
const STAMP: &str = "/metadata/annotations/binnacle.dev~1rendered";
/// The most paths that an audit record lists.
const MAX_CHANGED_FIELDS: usize = 32;

/// Lists that the API server merges by key, so that another manager's items stand among ours.
const MERGED_LISTS: [&str; 7] =
    ["containers", "initContainers", "env", "volumes", "volumeMounts", "ports", "ownerReferences"];
/// Fields that are replaced whole and get no defaults, so that anything added to them is drift.
const ATOMIC_FIELDS: [&str; 8] =
    ["selector", "podSelector", "nodeSelector", "tolerations", "rules", "subjects", "ingress", "egress"];

/// Fields whose zero value the API server keeps, and which mean something else when absent.
#[rustfmt::skip]
const KEPT_AT_ZERO: [&str; 11] = [
    "allowPrivilegeEscalation", "emptyDir", "fsGroup", "maxSurge", "maxUnavailable", "minAvailable", "privileged",
    "readOnlyRootFilesystem", "runAsGroup", "runAsNonRoot", "runAsUser",
];

/// Whether binnacle has written this object before.
pub fn is_stamped(live: &Value) -> bool {
    live.pointer(STAMP).is_some()
}

/// Notes on a rendered object a digest of the whole.
pub fn stamp(object: &mut Value) {
    let mut sorted = object.clone();
    sorted.sort_all_objects();
    put(object, STAMP, sha256(&sorted.to_string())[..16].into());
}

/// Why the live object needs a write, if it does.
pub fn cause(desired: &Value, live: &Value) -> Option<Cause> {
    if !is_stamped(live) {
        return Some(Cause::Adopted);
    }
    if live.pointer(STAMP) != desired.pointer(STAMP) {
        return Some(Cause::SpecChanged);
    }
    // An object from a list has no `apiVersion` or `kind`.
    let mut fields = desired.fields().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind"));
    let is_intact = fields.all(|(key, field)| satisfies(&live[key], field, key, Extras::Allowed));
    if is_intact { None } else { Some(Cause::Drift) }
}

/// Whether a live value may have fields or items that the desired one lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extras {
    Allowed,
    /// The value is within one of the [`ATOMIC_FIELDS`].
    Forbidden,
}

/// Whether a live value has all that is desired. `key` is the field that holds both, or empty for a list's item.
fn satisfies(live: &Value, desired: &Value, key: &str, extras: Extras) -> bool {
    let extras = if ATOMIC_FIELDS.contains(&key) { Extras::Forbidden } else { extras };
    match (desired, live) {
        (_, Value::Null) if KEPT_AT_ZERO.contains(&key) => desired.is_null(),
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            let has_field = |(name, field): (&String, &Value)| match quantity(key, name, field) {
                Some(amount) => millis(&live[name]) == Some(amount),
                None => satisfies(&live[name], field, name, extras),
            };
            let is_extra = |(name, field): (&String, &Value)| !fields.contains_key(name) && !is_zero(field);
            fields.iter().all(has_field) && (extras == Extras::Allowed || !live.fields().any(is_extra))
        }
        (Value::Array(items), Value::Array(live_items)) if MERGED_LISTS.contains(&key) && extras == Extras::Allowed => {
            // One iterator serves every search, so our items must appear in their order.
            let mut remaining = live_items.iter();
            items.iter().all(|item| remaining.any(|live_item| satisfies(live_item, item, "", extras)))
        }
        (Value::Array(items), Value::Array(live_items)) => {
            items.len() == live_items.len()
                && items.iter().zip(live_items).all(|(item, live_item)| satisfies(live_item, item, "", extras))
        }
        (_, Value::Null) => is_zero(desired),
        _ => desired == live,
    }
}

/// The amount in the field `name` of `parent`, if that is a quantity, which the API server may spell differently.
fn quantity(parent: &str, name: &str, field: &Value) -> Option<u128> {
    let is_quantity = matches!(parent, "limits" | "requests")
        || matches!(name, "sizeLimit" | "divisor")
        || (parent == "target" && name != "type");
    if is_quantity { millis(field) } else { None }
}

/// Whether a value is one that the API server mostly leaves out.
fn is_zero(value: &Value) -> bool {
    value.is_blank() || *value == false || *value == 0
}

/// The paths at which two versions of an object differ, apart from what the API server keeps for itself.
pub fn changed_fields(before: &Value, after: &Value) -> Vec<String> {
    let mut found = Vec::new();
    find_changes(before, after, "", &mut found);
    found
}

fn find_changes(before: &Value, after: &Value, path: &str, found: &mut Vec<String>) {
    let is_servers_own =
        matches!(path, "status" | "metadata.resourceVersion" | "metadata.generation" | "metadata.managedFields");
    if is_servers_own || before == after || found.len() >= MAX_CHANGED_FIELDS {
        return;
    }
    match (before, after) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
                find_changes(&before[key], &after[key], format!("{path}.{key}").trim_start_matches('.'), found);
            }
        }
        (Value::Array(old_items), Value::Array(new_items)) if old_items.len() == new_items.len() => {
            for (index, (old, new)) in old_items.iter().zip(new_items).enumerate() {
                find_changes(old, new, &format!("{path}[{index}]"), found);
            }
        }
        _ => found.push(path.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changed_fields_leave_out_the_servers_own() {
        let object = |number: u32, args: Value| {
            let spec = json!({"ports": [{"port": number}], "args": args, "same": 1});
            json!({"metadata": {"generation": number}, "spec": spec, "status": number})
        };
        assert_eq!(
            changed_fields(&object(1, json!([])), &object(2, json!(["a"]))),
            ["spec.args", "spec.ports[0].port"]
        );
    }

    #[test]
    fn defaults_and_others_fields_are_not_drift_but_edits_are() {
        let container = json!({"name": "c", "env": [{"name": "A", "value": ""}], "args": ["x"], "securityContext": {"privileged": false}, "resources": {"limits": {"cpu": 1}}});
        let mut desired = json!({"spec": {"replicas": 0, "selector": {"a": "1"}, "containers": [container]}});
        stamp(&mut desired);
        for (pointer, value, expected) in [
            ("/spec/containers", json!([{"name": "other"}, container]), None),
            ("/spec/strategy", json!({"type": "RollingUpdate"}), None),
            ("/spec/containers/0/env", json!([{"name": "A"}, {"name": "B"}]), None),
            ("/spec/containers/0/resources/limits/cpu", json!("1000m"), None),
            ("/spec/containers/0/resources/limits/cpu", json!("2"), Some(Cause::Drift)),
            ("/spec/containers/0/env", json!([]), Some(Cause::Drift)),
            ("/spec/containers/0/args", json!(["x", "y"]), Some(Cause::Drift)),
            ("/spec/selector", json!({"a": "1", "b": "2"}), Some(Cause::Drift)),
            ("/spec/containers/0/securityContext", json!({}), Some(Cause::Drift)),
            ("/spec/replicas", json!(3), Some(Cause::Drift)),
            (STAMP, json!("older"), Some(Cause::SpecChanged)),
            ("/metadata", json!({}), Some(Cause::Adopted)),
        ] {
            let mut live = desired.clone();
            match live.pointer_mut(pointer) {
                Some(field) => *field = value,
                None => put(&mut live, pointer, value),
            }
            assert_eq!(cause(&desired, &live), expected, "{pointer}");
        }
    }
}
