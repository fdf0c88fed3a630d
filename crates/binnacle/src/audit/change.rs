//! A write to the cluster, and its audit record.

use binnacle_api::audit::{Action, Cause, Record, Target};
use binnacle_api::json::Lenient;
use binnacle_plan::reconcile::drift;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

/// A write that is about to be made.
pub struct Change<'a> {
    /// Whether it creates, updates or deletes the object.
    pub action: Action,
    /// The object's kind.
    pub kind: &'a str,
    /// The object's path in the API.
    pub path: &'a str,
    /// The object as it is, or for a creation as it will be.
    pub object: &'a Value,
    /// The resource on whose behalf it is made. `None` if that is the object itself.
    pub owner: Option<Target>,
    /// Why it is made.
    pub reason: Cause,
}

impl Change<'_> {
    /// The record of the write, from the API server's answer to it. `None` for an update that changed nothing.
    pub(super) fn record(&self, actor: &str, answer: &Value) -> Option<Record> {
        let version = |object: &Value| Some(object["metadata"]["resourceVersion"].text().to_owned());
        match self.action {
            Action::Create => Some(Record { after: version(answer), ..self.bare_record(actor, answer) }),
            Action::Delete => Some(Record { before: version(self.object), ..self.bare_record(actor, self.object) }),
            Action::Update => {
                let fields = drift::changed_fields(self.object, answer);
                if fields.is_empty() {
                    return None;
                }
                let (before, after) = (version(self.object), version(answer));
                Some(Record { before, after, fields, ..self.bare_record(actor, answer) })
            }
        }
    }

    /// A record with no versions or fields, whose target is named as in `object`.
    pub(super) fn bare_record(&self, actor: &str, object: &Value) -> Record {
        let metadata = &object["metadata"];
        let target = Target {
            kind: self.kind.into(),
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
        };
        Record {
            time: Timestamp::now().to_string(),
            actor: actor.into(),
            action: self.action,
            owner: self.owner.clone().unwrap_or_else(|| target.clone()),
            target,
            before: None,
            after: None,
            fields: Vec::new(),
            reason: self.reason,
            recovered: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_has_the_versions_that_existed_and_the_fields_that_changed() {
        let object = |version: &str, replicas: u32| json!({"metadata": {"namespace": "shop", "name": "a", "resourceVersion": version}, "spec": {"replicas": replicas}});
        let before = object("1", 1);
        for (action, answer, expected) in [
            (Action::Create, object("2", 1), Some(json!([null, "2", []]))),
            (Action::Update, object("2", 2), Some(json!(["1", "2", ["spec.replicas"]]))),
            (Action::Update, object("1", 1), None),
            (Action::Delete, json!({"kind": "Status"}), Some(json!(["1", null, []]))),
        ] {
            let change =
                Change { action, kind: "Deployment", path: "", object: &before, owner: None, reason: Cause::Drift };
            let record = change.record("me", &answer);
            assert_eq!(record.as_ref().map(|record| json!([record.before, record.after, record.fields])), expected);
            assert!(record.is_none_or(|record| record.target.name == "a" && record.owner == record.target));
        }
    }
}
