//! Writes Kubernetes Events.

use binnacle_daemon::api::{self, Api};
use binnacle_plan::names;
use binnacle_plan::pod::Owner;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::well_known::EVENTS;

/// A longer message is cut.
const MAX_MESSAGE_BYTES: usize = 1024;

/// An Event's `type`.
#[derive(Clone, Copy, Serialize)]
pub enum Severity {
    /// Something was done as intended.
    Normal,
    /// Something needs a user's attention.
    Warning,
}

/// An Event that is to be written.
#[derive(Hash)]
pub struct Event {
    /// The namespace of the object that it is about.
    pub namespace: String,
    /// The object that it is about.
    pub about: Owner,
    /// The name by which programs tell this sort of Event.
    pub reason: &'static str,
    /// What happened, for people.
    pub message: String,
}

impl Event {
    /// Creates the Event in the cluster.
    pub async fn write(&self, api: &Api, severity: Severity) -> Result<(), api::Error> {
        let now = Time(Timestamp::now());
        let mut object = json!(self.about);
        object["namespace"] = self.namespace.as_str().into();
        let event = json!({
            "metadata": {"generateName": names::dns_label("{}", &[&self.about.name]) + "-"},
            "involvedObject": object,
            "type": severity,
            "reason": self.reason,
            "message": &self.message[..self.message.floor_char_boundary(MAX_MESSAGE_BYTES)],
            "source": {"component": "binnacle"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        api.create(&EVENTS.path(&self.namespace, ""), &event).await?;
        Ok(())
    }
}
