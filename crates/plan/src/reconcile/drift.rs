//! Whether a live object is as it was rendered, judged without asking the API server.
//!
//! A stamp tells that the rendering has changed, which a comparison cannot see when a field is dropped: the live
//! object has defaults and other managers' fields besides ours. The comparison tells that someone changed ours.

use std::collections::BTreeSet;

use binnacle_api::audit::Cause;
use binnacle_api::convert::put;
use binnacle_api::json::{Lenient, sha256};
use binnacle_api::quantity::millis;
use serde_json::Value;

const STAMP: &str = "/metadata/annotations/binnacle.dev~1rendered";
const MOST_FIELDS: usize = 32;

/// Lists that the API server merges by key, so that another manager's items stand among ours.
const MERGED_LISTS: [&str; 7] =
    ["containers", "initContainers", "env", "volumes", "volumeMounts", "ports", "ownerReferences"];
/// Fields that are replaced whole and get no defaults, so that anything added to them is drift.
const WHOLE: [&str; 8] =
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
    match live.pointer(STAMP) {
        None => Some(Cause::Adopted),
        stamp if stamp != desired.pointer(STAMP) => Some(Cause::SpecChanged),
        _ => {
            let mut fields = desired.fields().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind"));
            fields.any(|(key, field)| !holds(field, &live[key], key, false)).then_some(Cause::Drift)
        }
    }
}

/// The API server leaves out most empty values.
fn is_zero(value: &Value) -> bool {
    value.is_blank() || *value == false || *value == 0
}

fn holds(desired: &Value, live: &Value, key: &str, whole: bool) -> bool {
    let whole = whole || WHOLE.contains(&key);
    match (desired, live) {
        (_, Value::Null) if KEPT_AT_ZERO.contains(&key) => desired.is_null(),
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            let is_quantity = |name: &str| {
                matches!(key, "limits" | "requests")
                    || matches!(name, "sizeLimit" | "divisor")
                    || key == "target" && name != "type"
            };
            let same = |name: &str, field: &Value| match millis(field).filter(|_| is_quantity(name)) {
                Some(amount) => millis(&live[name]) == Some(amount),
                None => holds(field, &live[name], name, whole),
            };
            fields.iter().all(|(name, field)| same(name, field))
                && (!whole || live.fields().all(|(name, field)| fields.contains_key(name) || is_zero(field)))
        }
        (Value::Array(items), Value::Array(others)) if MERGED_LISTS.contains(&key) && !whole => {
            let mut others = others.iter();
            items.iter().all(|item| others.any(|other| holds(item, other, "", false)))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(item, other)| holds(item, other, "", whole))
        }
        (_, Value::Null) => is_zero(desired),
        _ => desired == live,
    }
}

/// The paths at which two versions of an object differ, apart from what the API server keeps for itself.
pub fn changed_fields(before: &Value, after: &Value) -> Vec<String> {
    fn walk(before: &Value, after: &Value, path: &str, found: &mut Vec<String>) {
        let own =
            matches!(path, "status" | "metadata.resourceVersion" | "metadata.generation" | "metadata.managedFields");
        match (before, after) {
            _ if own || before == after || found.len() >= MOST_FIELDS => {}
            (Value::Object(a), Value::Object(b)) => {
                for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                    walk(&before[key], &after[key], format!("{path}.{key}").trim_start_matches('.'), found);
                }
            }
            (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
                a.iter().zip(b).enumerate().for_each(|(index, (a, b))| walk(a, b, &format!("{path}[{index}]"), found));
            }
            _ => found.push(path.into()),
        }
    }
    let mut found = Vec::new();
    walk(before, after, "", &mut found);
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
