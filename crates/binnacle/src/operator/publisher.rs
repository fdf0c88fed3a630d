//! Keeps the settings published for as long as the operator is registered, and no longer.
//!
//! `binnacle detach` deletes the MutatingWebhookConfiguration first. A replica that finds none publishes nothing. What it
//! publishes belongs to that configuration, so Kubernetes deletes it even if the two cross.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use binnacle_plan::Settings;
use serde_json::Value;
use tokio::time::timeout;

use super::registration::Changes;
use crate::cluster::installation::MUTATING_WEBHOOKS;
use crate::cluster::published;

const RETRY: Duration = Duration::from_secs(30);

pub struct Publisher {
    api: Api,
    settings: Arc<Settings>,
    /// The name of the MutatingWebhookConfiguration, if the operator was told it.
    configuration: Option<String>,
    /// The UID of the configuration for which the settings were last published.
    published_for: Option<Value>,
}

impl Publisher {
    /// Returns after the first attempt.
    pub async fn start(api: Api, settings: Arc<Settings>, configuration: Option<String>) {
        let mut publisher = Self { api, settings, configuration: configuration.clone(), published_for: None };
        let is_settled = publisher.attempt().await;
        if let Some(name) = configuration {
            tokio::spawn(publisher.follow(name, is_settled));
        }
    }

    /// A configuration can be made after the replicas, and again after a detach.
    async fn follow(mut self, name: String, mut is_settled: bool) {
        let changes = Changes::default();
        let watch =
            Watch { resource: MUTATING_WEBHOOKS, namespaces: None, labels: None, metadata_only: true, optional: false };
        let named = Some(format!("metadata.name={name}"));
        let watch = watch.fill_where(named, &Store::default(), &self.api, &Readiness::default(), changes.clone());
        let attempts = async {
            loop {
                let has_changed = timeout(RETRY, changes.next()).await.is_ok();
                if has_changed || !is_settled {
                    is_settled = self.attempt().await;
                }
            }
        };
        tokio::join!(watch, attempts);
    }

    /// False if it failed.
    async fn attempt(&mut self) -> bool {
        let outcome = self.publish().await;
        if let Err(error) = &outcome {
            tracing::warn!(%error, "the settings were not published, so `binnacle explain` will assume its own");
        }
        outcome.is_ok()
    }

    async fn publish(&mut self) -> Result<()> {
        let Some(name) = &self.configuration else { return published::publish(&self.api, &self.settings, None).await };
        let Some(owner) = self.api.get(&MUTATING_WEBHOOKS.path("", name)).await? else { return Ok(()) };
        // Only once for each, or during an upgrade the old replicas would overwrite the new ones' settings.
        let uid = Some(owner["metadata"]["uid"].clone());
        if uid != self.published_for {
            published::publish(&self.api, &self.settings, Some(&owner)).await?;
            self.published_for = uid;
        }
        Ok(())
    }
}
