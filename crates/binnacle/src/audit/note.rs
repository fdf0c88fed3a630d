//! What the journal stores of a write, and how that tells later whether the write was made.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use binnacle_api::audit::{Action, Record};
use binnacle_api::json::{Lenient, sha256};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::change::Change;

/// The start of each note's key in the ConfigMap. It has the version of their format.
pub const KEY_PREFIX: &str = "audit.v1.";
/// The age up to which a note's write may still be under way. It limits no request.
const MAX_PENDING_AGE: Duration = Duration::from_secs(120);

/// Digests of an object's parts, by names such as `spec.template`.
type Parts = BTreeMap<String, String>;

/// What is stored of a write while it is under way. It holds none of the object's values, which may be credentials.
#[derive(Serialize, Deserialize)]
pub struct Note {
    /// All of the record that is known beforehand.
    record: Record,
    /// The object's path in the API.
    pub path: String,
    uid: String,
    /// The object's parts before an update.
    parts: Parts,
}

impl Note {
    /// The note of a write that `actor` is about to make.
    pub fn new(change: &Change<'_>, actor: &str) -> Self {
        let metadata = &change.object["metadata"];
        let record = Record {
            before: metadata["resourceVersion"].as_str().map(Into::into),
            recovered: true,
            ..change.bare_record(actor, change.object)
        };
        let parts = if change.action == Action::Update { parts(change.object) } else { Parts::new() };
        Self { record, path: change.path.into(), uid: metadata["uid"].text().into(), parts }
    }

    /// The note's key in the ConfigMap.
    pub fn key(&self) -> String {
        let digest = sha256(&format!("{} {} {}", self.record.actor, self.record.time, self.path));
        format!("{KEY_PREFIX}{}", &digest[..16])
    }

    /// Whether `actor` may still be making the write.
    pub fn may_be_under_way(&self, actor: &str, now: Timestamp) -> bool {
        let is_recent = |time: Timestamp| now.duration_since(time).unsigned_abs() < MAX_PENDING_AGE;
        self.record.actor == actor && self.record.time.parse().is_ok_and(is_recent)
    }

    /// The write's record, if the object shows that the write was made. `live` is null if there is no object.
    pub fn into_record(self, live: &Value) -> Option<Record> {
        let mut record = self.record;
        let metadata = &live["metadata"];
        let is_same_object = metadata["uid"] == self.uid;
        if record.action == Action::Update {
            record.fields = changed_parts(&self.parts, &parts(live));
        }
        if record.action != Action::Delete {
            record.after = metadata["resourceVersion"].as_str().map(Into::into);
        }
        let was_made = match record.action {
            Action::Create => !live.is_null(),
            Action::Update => is_same_object && !record.fields.is_empty(),
            Action::Delete => !is_same_object || !metadata["deletionTimestamp"].is_null(),
        };
        was_made.then_some(record)
    }
}

/// A digest of each part of an object that binnacle may write.
fn parts(object: &Value) -> Parts {
    let mut parts = Parts::new();
    for (name, section) in object.fields() {
        match name.as_str() {
            "apiVersion" | "kind" | "status" => {}
            "metadata" => {
                let written = ["labels", "annotations", "ownerReferences"];
                parts.extend(written.map(|key| (format!("metadata.{key}"), digest(&section[key]))));
            }
            "spec" => parts.extend(section.fields().map(|(key, value)| (format!("spec.{key}"), digest(value)))),
            _ => {
                parts.insert(name.clone(), digest(section));
            }
        }
    }
    parts
}

/// A short digest that does not depend on the order of keys.
fn digest(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    sha256(&value.to_string())[..8].to_owned()
}

fn changed_parts(before: &Parts, after: &Parts) -> Vec<String> {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    names.into_iter().filter(|name| before.get(*name) != after.get(*name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use binnacle_api::audit::Cause;
    use serde_json::json;

    use super::*;

    fn note(action: Action) -> Note {
        let object = json!({"metadata": {"uid": "u"}, "spec": {"a": {"x": 1, "y": "hunter2"}}, "status": 1});
        Note::new(&Change { action, kind: "K", path: "/p", object: &object, owner: None, reason: Cause::Drift }, "me")
    }

    #[test]
    fn the_live_object_tells_whether_a_write_was_made() {
        let same = json!({"metadata": {"uid": "u"}, "spec": {"a": {"y": "hunter2", "x": 1}}, "status": 2});
        let edited = json!({"metadata": {"uid": "u", "labels": {"a": "b"}}, "spec": {"b": 1}, "data": {}});
        let replaced = json!({"metadata": {"uid": "other"}});
        let terminating = json!({"metadata": {"uid": "u", "deletionTimestamp": "2026-01-01T00:00:00Z"}});
        for (action, live, expected_fields) in [
            (Action::Create, &Value::Null, None),
            (Action::Create, &same, Some("")),
            (Action::Update, &same, None),
            (Action::Update, &edited, Some("data metadata.labels spec.a spec.b")),
            (Action::Update, &replaced, None),
            (Action::Update, &Value::Null, None),
            (Action::Delete, &same, None),
            (Action::Delete, &terminating, Some("")),
            (Action::Delete, &replaced, Some("")),
            (Action::Delete, &Value::Null, Some("")),
        ] {
            let fields = note(action).into_record(live).map(|record| record.fields.join(" "));
            assert_eq!(fields.as_deref(), expected_fields, "{action:?} {live}");
        }
    }

    #[test]
    fn a_note_holds_no_values() {
        assert!(!json!(note(Action::Update)).to_string().contains("hunter2"));
    }

    #[test]
    fn only_a_recent_write_of_the_same_process_may_be_under_way() {
        let note = note(Action::Create);
        let started: Timestamp = note.record.time.parse().unwrap();
        assert!(note.may_be_under_way("me", started + MAX_PENDING_AGE / 2));
        assert!(!note.may_be_under_way("me", started + MAX_PENDING_AGE));
        assert!(!note.may_be_under_way("another", started));
    }
}
