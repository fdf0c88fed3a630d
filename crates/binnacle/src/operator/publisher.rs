//! Keeps the settings published for as long as the operator is registered, and no longer.
//!
//! `binnacle detach` deletes the MutatingWebhookConfiguration first. A replica that finds none publishes nothing. What it
//! publishes belongs to that configuration, so Kubernetes deletes it even if the two cross.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use serde_json::Value;
use tokio::time::timeout;

use super::changes::Changes;
use crate::cluster::published;
use crate::well_known::MUTATING_WEBHOOKS;

const RETRY_INTERVAL: Duration = Duration::from_secs(30);

/// Publishes one replica's settings.
pub struct Publisher {
    api: Api,
    settings: Arc<Settings>,
    /// The name of the MutatingWebhookConfiguration, if the operator was told it.
    configuration: Option<String>,
    /// The UID of the configuration for which the settings were last published.
    published_for: Option<Value>,
    last_attempt_failed: bool,
}

impl Publisher {
    /// Publishes the settings, and goes on doing so in a task if a configuration is named.
    pub async fn start(api: Api, settings: Arc<Settings>, configuration: Option<String>) {
        let mut publisher = Self { api, settings, configuration, published_for: None, last_attempt_failed: false };
        publisher.attempt().await;
        if let Some(name) = publisher.configuration.clone() {
            tokio::spawn(publisher.follow(name));
        }
    }

    /// Tries again when the configuration changes. It can be made after the replicas, and again after a detach.
    async fn follow(mut self, name: String) {
        let changes = Changes::any();
        let watch = changes.watch_one(&self.api, MUTATING_WEBHOOKS, None, &name);
        let attempts = async {
            loop {
                let has_changed = timeout(RETRY_INTERVAL, changes.next()).await.is_ok();
                if has_changed || self.last_attempt_failed {
                    self.attempt().await;
                }
            }
        };
        tokio::join!(watch, attempts);
    }

    async fn attempt(&mut self) {
        let outcome = self.publish().await;
        self.last_attempt_failed = outcome.is_err();
        if let Err(error) = outcome {
            tracing::warn!(%error, "the settings were not published, so `binnacle explain` will assume its own");
        }
    }

    async fn publish(&mut self) -> Result<()> {
        let Some(name) = &self.configuration else { return published::publish(&self.api, &self.settings, None).await };
        let Some(owner) = self.api.get(&MUTATING_WEBHOOKS.path("", name)).await? else { return Ok(()) };
        // A replica publishes once for each configuration, or in an upgrade the old ones would overwrite the new ones.
        let uid = Some(owner["metadata"]["uid"].clone());
        if uid != self.published_for {
            published::publish(&self.api, &self.settings, Some(&owner)).await?;
            self.published_for = uid;
        }
        Ok(())
    }
}
