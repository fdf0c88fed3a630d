//! Keeps a kill between a write and its audit line from losing the line.
//!
//! Each write is first noted in the operator's own ConfigMap, and the note is removed once the line is out. A new
//! leader looks at the object of each note that is left, and writes the line if the object has changed.

use binnacle_api::audit::Record;
use binnacle_api::json::Lenient;
use binnacle_api::text::Text;
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::log;
use binnacle_plan::Settings;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::change::Change;
use super::note::{KEY_PREFIX, Note};
use crate::well_known::{CONFIG_MAPS, SETTINGS_CONFIG_MAP};

/// Makes and audits the writes of one process.
pub struct Journal {
    api: Api,
    /// The path of the ConfigMap that holds the notes.
    path: String,
    actor: String,
    /// A merge patch of the ConfigMap's data: notes to add, and as null those to remove.
    unsent: Mutex<Map<String, Value>>,
    /// Held during a request, so that workers share the next one for all that gathers meanwhile.
    sending: tokio::sync::Mutex<()>,
}

impl Journal {
    /// A journal whose records name `actor` as the writer.
    pub fn new(api: &Api, settings: &Settings, actor: &str) -> Self {
        Self {
            api: api.clone(),
            path: CONFIG_MAPS.path(settings.scope.operator_namespace(), SETTINGS_CONFIG_MAP),
            actor: actor.into(),
            unsent: Mutex::default(),
            sending: tokio::sync::Mutex::default(),
        }
    }

    /// Notes a change, makes it with `write`, and audits it. Call [`Self::flush`] after the last of a series.
    pub async fn audited(
        &self,
        change: Change<'_>,
        write: impl Future<Output = Result<Value, api::Error>>,
    ) -> Result<Value, api::Error> {
        let note = Note::new(&change, &self.actor);
        let key = note.key();
        self.unsent.lock().insert(key.clone(), json!(note).to_string().into());
        if let Err(error) = self.send(Some(&key)).await {
            // The note may have been stored although no answer came, so it is taken back.
            self.queue_removal(key);
            return Err(error);
        }
        let outcome = write.await;
        let is_settled = match &outcome {
            Ok(answer) => {
                if let Some(record) = change.record(&self.actor, answer) {
                    write_line(&record);
                }
                true
            }
            Err(error) if error.is_refusal() => true,
            // The write may have been made although no answer came. If that cannot be told yet, the note stays.
            Err(_) => self.settle(note).await.is_ok(),
        };
        if is_settled {
            self.queue_removal(key);
        }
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
        if self.unsent.lock().is_empty() {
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

    fn queue_removal(&self, key: String) {
        self.unsent.lock().insert(key, Value::Null);
    }

    fn is_queued(&self, key: &str) -> bool {
        self.unsent.lock().contains_key(key)
    }

    /// Sends what has gathered, unless another worker's request has taken along the note that is `awaited`.
    async fn send(&self, awaited: Option<&str>) -> Result<(), api::Error> {
        let _sending = self.sending.lock().await;
        let batch = self.unsent.lock().clone();
        if batch.is_empty() || awaited.is_some_and(|key| !batch.contains_key(key)) {
            return Ok(());
        }
        match self.api.merge(&self.path, &json!({"data": batch})).await {
            Ok(_) => {}
            // Trying again would not help, and collectors must not go unreconciled for it.
            Err(error) if is_permanent(&error) => {
                tracing::warn!(%error, "writes cannot be noted, so a kill could lose an audit line");
            }
            Err(error) => return Err(error),
        }
        // What was queued during the request stays for the next one.
        self.unsent.lock().retain(|key, value| batch.get(key) != Some(value));
        Ok(())
    }

    async fn settle_all(&self) -> Result<(), api::Error> {
        let config_map = self.api.get(&self.path).await?.unwrap_or_default();
        for (key, text) in config_map["data"].fields().filter(|(key, _)| key.starts_with(KEY_PREFIX)) {
            match serde_json::from_str::<Note>(text.text()) {
                Ok(note) if note.may_be_under_way(&self.actor, Timestamp::now()) || self.is_queued(key) => continue,
                Ok(note) => self.settle(note).await?,
                Err(error) => tracing::warn!(key, %error, "the note of a write cannot be read, and is removed"),
            }
            self.queue_removal(key.clone());
        }
        Ok(())
    }

    /// Writes a note's line, if its object shows that the write was made.
    async fn settle(&self, note: Note) -> Result<(), api::Error> {
        let live = self.api.get(&note.path).await?.unwrap_or_default();
        if let Some(record) = note.into_record(&live) {
            write_line(&record);
        }
        Ok(())
    }
}

/// Whether the same request would fail again.
fn is_permanent(error: &api::Error) -> bool {
    matches!(error.code, Some(400 | 403 | 404 | 413 | 422))
}

fn write_line(record: &Record) {
    let line = json!({"timestamp": record.time, "level": "INFO", "message": "audit", "audit": record});
    log::write(Text::line(line).as_bytes());
    // A line that is only queued would be lost with the process.
    log::flush();
}
