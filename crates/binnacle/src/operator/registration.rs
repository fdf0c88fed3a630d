//! Keeps the API server able to call the webhooks: the certificate in its Secret, the CA bundles, and conversion.
//!
//! Every replica does this, and each write names the version that it read. So it needs no leader.

mod bundles;
mod names;
mod secret;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_daemon::shutdown::Stopping;
use binnacle_daemon::tls::Certificate;
use binnacle_daemon::tls::rotation::{Rotation, Stored};
use futures::future::join_all;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

pub use self::names::Names;
use super::changes::Changes;
use crate::cluster::encoding::encode;
use crate::cluster::installation::conversion;
use crate::well_known::{API_SERVICES, CRDS, MUTATING_WEBHOOKS, RELAY_API_SERVICE, SECRETS, VALIDATING_WEBHOOKS};

/// Changes come through watches. This is for what time alone brings: renewal and retirement.
const RESYNC_INTERVAL: Duration = Duration::from_secs(120);
/// The wait after a pass that failed, or that left a certificate to switch to.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// The pause after each pass. It bounds the writes if another controller keeps setting the same bundles.
const PAUSE: Duration = Duration::from_millis(500);

/// One replica's task that keeps the registration up to date.
pub struct Registration {
    api: Api,
    names: Names,
    rotation: Rotation,
    /// The certificate in the webhooks' server, once there is one.
    served: Option<Arc<Certificate>>,
    /// Takes the first certificate to the server, which waits for it.
    first: Option<oneshot::Sender<Arc<Certificate>>>,
}

impl Registration {
    /// Starts the task. If the operator issues the certificate, the receiver gets it once the bundles have it.
    pub fn start(api: &Api, names: Names, mut stopping: Stopping) -> Option<oneshot::Receiver<Arc<Certificate>>> {
        let (first, issued) = oneshot::channel();
        let issues_certificate = names.secret.is_some();
        let rotation = Rotation::new(names.host());
        let registration = Self { api: api.clone(), names, rotation, served: None, first: Some(first) };
        tokio::spawn(async move {
            tokio::select! {
                () = registration.run() => {}
                () = stopping.wait() => {}
            }
        });
        issues_certificate.then_some(issued)
    }

    async fn run(mut self) {
        let changes = Changes::any();
        let Names { configuration, namespace, secret, .. } = &self.names;
        let mut watches = vec![
            changes.watch_one(&self.api, MUTATING_WEBHOOKS, None, configuration),
            changes.watch_one(&self.api, VALIDATING_WEBHOOKS, None, configuration),
            changes.watch_one(&self.api, CRDS, None, &Kind::Collector.crd_name()),
        ];
        if let Some(secret) = secret {
            watches.push(changes.watch_one(&self.api, SECRETS, Some(namespace), secret));
        }
        if secret.is_some() && self.names.has_api_service {
            watches.push(changes.watch_one(&self.api, API_SERVICES, None, RELAY_API_SERVICE));
        }
        tokio::join!(join_all(watches), self.repeat_passes(&changes));
    }

    async fn repeat_passes(&mut self, changes: &Changes) {
        loop {
            let outcome = self.pass().await;
            let is_unfinished = outcome.is_err() || self.rotation.is_about_to_switch();
            // A conflict means that another replica did the same.
            if let Err(error) = outcome
                && !error.downcast_ref().is_some_and(api::Error::is_conflict)
            {
                tracing::warn!(error = format!("{error:#}"), "the webhooks' registration could not be kept up");
            }
            sleep(PAUSE).await;
            let interval = if is_unfinished { RETRY_INTERVAL } else { RESYNC_INTERVAL };
            drop(timeout(interval, changes.next()).await);
        }
    }

    /// Updates the Secret, then the bundles, then the CRD, and last the certificate that is served.
    async fn pass(&mut self) -> Result<()> {
        // `binnacle detach` deletes the configurations and then changes the CRD. Reading in the other order, and writing
        // against the version read, cannot undo that.
        let crd = self.api.get(&conversion::crd_path()).await;
        let mut mutating = self.configuration(MUTATING_WEBHOOKS).await?;
        let mut stored = None;
        if let Some(name) = &self.names.secret {
            let published = bundles::published(&self.names, mutating.as_ref());
            let current = secret::update(&self.api, &self.names, name, &self.rotation, &published).await?;
            let validating = self.configuration(VALIDATING_WEBHOOKS).await?;
            mutating = bundles::update(&self.api, &self.names, MUTATING_WEBHOOKS, mutating, &current.bundle).await?;
            bundles::update(&self.api, &self.names, VALIDATING_WEBHOOKS, validating, &current.bundle).await?;
            stored = Some(current);
        }
        let converted = match crd {
            Ok(crd) => self.update_conversion(&crd.unwrap_or_default(), mutating.as_ref(), stored.as_ref()).await,
            Err(error) => Err(error),
        };
        let relayed = match &stored {
            Some(stored) if self.names.has_api_service => {
                bundles::update_api_service(&self.api, &self.names, &stored.bundle).await
            }
            _ => Ok(()),
        };
        // A CRD or an APIService that may not be written must not hold the certificate back until it expires. A conflict passes soon.
        let had_conflict = converted.as_ref().is_err_and(api::Error::is_conflict);
        if !had_conflict && let Some(stored) = stored {
            self.serve(&stored)?;
        }
        Ok(converted.and(relayed)?)
    }

    async fn configuration(&self, resource: Resource<'_>) -> Result<Option<Value>, api::Error> {
        self.api.get(&resource.path("", &self.names.configuration)).await
    }

    async fn update_conversion(
        &self,
        crd: &Value,
        mutating: Option<&Value>,
        stored: Option<&Stored>,
    ) -> Result<(), api::Error> {
        let Some(mut client) = conversion_client(&self.names, crd, mutating).cloned() else { return Ok(()) };
        if let Some(stored) = stored {
            client["caBundle"] = encode(&stored.bundle);
        }
        let has_changed = conversion::set(&self.api, crd, Some(&client)).await?;
        if has_changed {
            tracing::info!("set the conversion webhook of the collector's CRD");
        }
        Ok(())
    }

    /// Serves the stored certificate, once every client has had time to trust it.
    fn serve(&mut self, stored: &Stored) -> Result<()> {
        let should_switch = self.rotation.should_switch(stored, Instant::now());
        if !should_switch {
            return Ok(());
        }
        if let Some(served) = &self.served {
            served.set(&stored.identity)?;
            tracing::info!("serving a new certificate");
        } else if let Some(first) = self.first.take() {
            let certificate = Certificate::new(&stored.identity)?;
            self.served = Some(certificate.clone());
            // The receiver is gone only if the process is stopping.
            drop(first.send(certificate));
        }
        Ok(())
    }
}

/// The `clientConfig` that the CRD's conversion should have. `None` if this installation must leave the CRD alone.
fn conversion_client<'a>(names: &Names, crd: &'a Value, mutating: Option<&'a Value>) -> Option<&'a Value> {
    let Names { namespace, service, .. } = names;
    if !conversion::is_meant_for(crd, namespace, service) {
        return None;
    }
    if let Some(client) = names.first_client(mutating) {
        return Some(client);
    }
    // Without a configuration, a conversion that is still attached is kept working, and none is added.
    conversion::points_at(crd, namespace, service).then(|| conversion::client(crd))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn conversion_follows_the_mutating_configuration_and_is_not_added_without_it() {
        let client = |bundle: &str| json!({"service": {"namespace": "system", "name": "webhook"}, "caBundle": bundle});
        let mutating = json!({"webhooks": [{"clientConfig": client("registered")}]});
        let crd = |meant_for: &str, client: Value| {
            json!({
                "metadata": {"annotations": {conversion::SERVICE_ANNOTATION: meant_for}},
                "spec": {"conversion": {"webhook": {"clientConfig": client}}},
            })
        };
        for (crd, mutating, expected) in [
            (crd("system/webhook", Value::Null), Some(&mutating), Some("registered")),
            (crd("system/webhook", client("attached")), Some(&mutating), Some("registered")),
            (crd("system/webhook", client("attached")), None, Some("attached")),
            (crd("system/webhook", Value::Null), None, None),
            (crd("other/webhook", client("attached")), Some(&mutating), None),
        ] {
            assert_eq!(conversion_client(&Names::example(), &crd, mutating), expected.map(client).as_ref(), "{crd}");
        }
    }
}
