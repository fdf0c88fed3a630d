//! Keeps a kill between a write and its audit line from losing the line.
//!
//! Each write is first noted in the operator's own ConfigMap, and the note is removed once the line is out. A new
//! leader looks at the object of each note that is left, and writes the line if the object has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use binnacle_api::audit::{Action, Cause, Record, Target};
use binnacle_api::json::{Lenient, sha256};
use binnacle_daemon::api::{self, Api};
use binnacle_plan::Settings;
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use crate::cluster::published::{CONFIG_MAPS, NAME};

/// The start of each note's key. It has the version of their format.
const PREFIX: &str = "audit.v1.";
/// A note of this process that is older belongs to no write that is still under way.
const LONGEST_WRITE: Duration = Duration::from_secs(120);

/// A write that is about to be made.
pub struct Change<'a> {
    pub action: Action,
    pub kind: &'a str,
    /// The object's path in the API.
    pub path: &'a str,
    /// The object as it is, or for a creation as it will be.
    pub object: &'a Value,
    /// Without one, the object is its own.
    pub owner: Option<Target>,
    pub reason: Cause,
}

/// What is stored of a write while it is under way.
#[derive(Serialize, Deserialize)]
struct Note {
    /// All of the record that is known beforehand.
    record: Record,
    path: String,
    uid: String,
    /// A digest of each part of the object before an update.
    parts: BTreeMap<String, String>,
}

/// The notes of one process.
pub struct Journal {
    api: Api,
    path: String,
    actor: String,
    /// Notes to add, and as null those to remove. Workers share one request for all that has gathered.
    unsent: Mutex<Map<String, Value>>,
    sending: Mutex<()>,
}

impl Journal {
    pub fn new(api: &Api, settings: &Settings, actor: &str) -> Self {
        let path = CONFIG_MAPS.path(settings.scope.operator_namespace(), NAME);
        Self { api: api.clone(), path, actor: actor.into(), unsent: Mutex::default(), sending: Mutex::default() }
    }

    /// Notes a change, makes it with `write`, and audits it. Call [`Self::flush`] after the last of a series.
    pub async fn audited(
        &self,
        change: Change<'_>,
        write: impl Future<Output = Result<Value, api::Error>>,
    ) -> Result<Value, api::Error> {
        let note = self.note(&change);
        let key = format!("{PREFIX}{}", &sha256(&format!("{} {} {}", self.actor, note.record.time, note.path))[..16]);
        self.unsent.lock().await.insert(key.clone(), json!(note).to_string().into());
        if let Err(error) = self.send(Some(&key)).await {
            // The note may have been stored although no answer came, so it is taken back.
            self.unsent.lock().await.insert(key, Value::Null);
            return Err(error);
        }
        let outcome = write.await;
        match &outcome {
            Ok(answer) => {
                let before = Some(change.object).filter(|_| change.action != Action::Create);
                let after = Some(answer).filter(|_| change.action != Action::Delete);
                super::record(&self.actor, change.owner, change.kind, before, after, change.reason);
            }
            Err(error) if error.code.is_some_and(|code| code < 500) => {}
            // The write may have been made although no answer came. If that cannot be told now, the note stays.
            Err(_) => {
                if self.settle(note).await.is_err() {
                    return outcome;
                }
            }
        }
        self.unsent.lock().await.insert(key, Value::Null);
        outcome
    }

    /// As [`Self::audited`], for a write that is not one of a series.
    pub async fn audited_alone(
        &self,
        change: Change<'_>,
        write: impl Future<Output = Result<Value, api::Error>>,
    ) -> Result<Value, api::Error> {
        let outcome = self.audited(change, write).await;
        self.flush().await;
        outcome
    }

    /// Removes the notes of the writes that have been audited. Any that it cannot remove go with the next request.
    pub async fn flush(&self) {
        if self.unsent.lock().await.is_empty() {
            return;
        }
        if let Err(error) = self.send(None).await {
            tracing::warn!(%error, "notes of audited writes were not removed yet");
        }
    }

    /// Audits the writes whose notes were left behind.
    pub async fn recover(&self) {
        if let Err(error) = self.settle_all().await {
            tracing::warn!(%error, "the notes of unfinished writes were not read, and will be later");
        }
        self.flush().await;
    }

    fn note(&self, change: &Change<'_>) -> Note {
        let metadata = &change.object["metadata"];
        let target = super::target(change.kind, change.object);
        let record = Record {
            time: Timestamp::now().to_string(),
            actor: self.actor.clone(),
            action: change.action,
            owner: change.owner.clone().unwrap_or_else(|| target.clone()),
            target,
            before: metadata["resourceVersion"].as_str().map(Into::into),
            after: None,
            fields: Vec::new(),
            reason: change.reason,
            recovered: true,
        };
        let parts = if change.action == Action::Update { parts(change.object) } else { BTreeMap::new() };
        Note { record, path: change.path.into(), uid: metadata["uid"].text().into(), parts }
    }

    /// Sends what has gathered, unless another worker's request has taken along the note that is `awaited`.
    async fn send(&self, awaited: Option<&str>) -> Result<(), api::Error> {
        let _sending = self.sending.lock().await;
        let batch = self.unsent.lock().await.clone();
        if batch.is_empty() || awaited.is_some_and(|key| !batch.contains_key(key)) {
            return Ok(());
        }
        match self.api.merge(&self.path, &json!({"data": batch})).await {
            Ok(_) => {}
            // Trying again would not help, and collectors must not go unreconciled for it.
            Err(error) if matches!(error.code, Some(400 | 403 | 404 | 413 | 422)) => {
                tracing::warn!(%error, "writes cannot be noted, so a kill could lose an audit line");
            }
            Err(error) => return Err(error),
        }
        self.unsent.lock().await.retain(|key, value| batch.get(key) != Some(value));
        Ok(())
    }

    async fn settle_all(&self) -> Result<(), api::Error> {
        let config_map = self.api.get(&self.path).await?.unwrap_or_default();
        for (key, text) in config_map["data"].fields().filter(|(key, _)| key.starts_with(PREFIX)) {
            match serde_json::from_str::<Note>(text.text()) {
                Ok(note) if self.may_be_under_way(&note) || self.unsent.lock().await.contains_key(key) => continue,
                Ok(note) => self.settle(note).await?,
                Err(error) => tracing::warn!(key, %error, "the note of a write cannot be read, and is removed"),
            }
            self.unsent.lock().await.insert(key.clone(), Value::Null);
        }
        Ok(())
    }

    fn may_be_under_way(&self, note: &Note) -> bool {
        let is_recent = |time: Timestamp| Timestamp::now().duration_since(time).unsigned_abs() < LONGEST_WRITE;
        note.record.actor == self.actor && note.record.time.parse().is_ok_and(is_recent)
    }

    /// Writes a note's line, if its object shows that the write was made.
    async fn settle(&self, note: Note) -> Result<(), api::Error> {
        let Note { mut record, path, uid, parts: earlier } = note;
        let live = self.api.get(&path).await?.unwrap_or_default();
        let metadata = &live["metadata"];
        let is_same_object = metadata["uid"] == uid;
        let was_made = match record.action {
            Action::Create => !live.is_null(),
            Action::Delete => !is_same_object || !metadata["deletionTimestamp"].is_null(),
            Action::Update => {
                let now = parts(&live);
                let names: BTreeSet<&String> = earlier.keys().chain(now.keys()).collect();
                record.fields =
                    names.into_iter().filter(|name| earlier.get(*name) != now.get(*name)).cloned().collect();
                is_same_object && !record.fields.is_empty()
            }
        };
        if record.action != Action::Delete {
            record.after = metadata["resourceVersion"].as_str().map(Into::into);
        }
        if was_made {
            super::write_line(&record);
        }
        Ok(())
    }
}

/// A digest of each part of an object that binnacle may write, such as `spec.template`. The note must hold no values.
fn parts(object: &Value) -> BTreeMap<String, String> {
    let digest = |value: &Value| {
        let mut value = value.clone();
        value.sort_all_objects();
        sha256(&value.to_string())[..8].to_owned()
    };
    let mut parts = BTreeMap::new();
    for (name, section) in object.fields() {
        match name.as_str() {
            "apiVersion" | "kind" | "status" => {}
            "metadata" => {
                let written = ["labels", "annotations", "ownerReferences"];
                parts.extend(written.map(|key| (format!("metadata.{key}"), digest(&section[key]))));
            }
            "spec" => parts.extend(section.fields().map(|(key, value)| (format!("spec.{key}"), digest(value)))),
            _ => drop(parts.insert(name.clone(), digest(section))),
        }
    }
    parts
}
