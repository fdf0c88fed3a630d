//! Keeps the API server able to call the webhooks: the certificate in its Secret, the CA bundles, and conversion.
//!
//! Every replica does this, and each write names the version that it read. So it needs no leader.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, MANAGER, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::shutdown::Stopping;
use binnacle_daemon::tls::rotation::{Rotation, Stored};
use binnacle_daemon::tls::{Certificate, Identity};
use binnacle_daemon::watch::{Keeper, Store, Watch};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};

use crate::cluster::installation::{
    CRDS, MUTATING_WEBHOOKS, SECRETS, SERVICES, VALIDATING_WEBHOOKS, conversion, decoded, encoded, scope_condition,
};

/// Changes come through watches. This is for what time alone brings: renewal and retirement.
const RESYNC: Duration = Duration::from_secs(120);
const SOON: Duration = Duration::from_secs(2);
/// Bounds a tug of war with another controller that writes the same bundles.
const LEAST_GAP: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Names {
    /// Of the mutating and of the validating configuration.
    pub configuration: String,
    pub namespace: String,
    pub service: String,
    /// `None` if someone else issues the certificate and sets the configurations' bundles.
    pub secret: Option<String>,
}

pub struct Registration {
    api: Api,
    names: Names,
    rotation: Rotation,
    served: Option<Arc<Certificate>>,
    first: Option<oneshot::Sender<Arc<Certificate>>>,
}

/// A keeper that keeps nothing, and tells that something has changed.
#[derive(Clone, Default)]
pub struct Changes(Arc<Notify>);

impl Changes {
    pub async fn next(&self) {
        self.0.notified().await;
    }
}

impl Keeper for Changes {
    type Kept = ();
    const WANTS_CHANGES: bool = true;

    fn trim(&self, _: Value) {}

    fn changed(&self, _: Option<&()>, _: Option<&()>) {
        self.0.notify_one();
    }
}

impl Registration {
    /// If the operator issues the certificate, gives it once the bundles have it.
    pub fn start(api: &Api, names: Names, mut stopping: Stopping) -> Option<oneshot::Receiver<Arc<Certificate>>> {
        let (first, issued) = oneshot::channel();
        let issues = names.secret.is_some();
        let rotation = Rotation::new(format!("{}.{}.svc", names.service, names.namespace));
        let registration = Self { api: api.clone(), names, rotation, served: None, first: Some(first) };
        tokio::spawn(async move {
            tokio::select! {
                () = registration.run() => {}
                () = stopping.wait() => {}
            }
        });
        issues.then_some(issued)
    }

    async fn run(mut self) {
        let changes = Changes::default();
        let Names { configuration, namespace, secret, .. } = &self.names;
        let watch = |resource, namespace: Option<&String>, name: &str| {
            let namespaces = namespace.map(|name| vec![name.clone()]);
            let watch = Watch { resource, namespaces, labels: None, metadata_only: true, optional: false };
            let named = Some(format!("metadata.name={name}"));
            watch.fill_where(named, &Store::default(), &self.api, &Readiness::default(), changes.clone())
        };
        let mut watches = vec![
            watch(MUTATING_WEBHOOKS, None, configuration),
            watch(VALIDATING_WEBHOOKS, None, configuration),
            watch(CRDS, None, &binnacle_api::crds::Kind::Collector.crd_name()),
        ];
        watches.extend(secret.iter().map(|secret| watch(SECRETS, Some(namespace), secret)));
        let passes = async {
            loop {
                let outcome = self.pass().await;
                let is_unfinished = outcome.is_err() || self.rotation.is_about_to_switch();
                // A conflict means that another replica did the same.
                if let Some(error) =
                    outcome.err().filter(|error| !error.downcast_ref().is_some_and(api::Error::is_conflict))
                {
                    tracing::warn!(error = format!("{error:#}"), "the webhooks' registration could not be kept up");
                }
                sleep(LEAST_GAP).await;
                drop(timeout(if is_unfinished { SOON } else { RESYNC }, changes.next()).await);
            }
        };
        tokio::join!(join_all(watches), passes);
    }

    async fn pass(&mut self) -> Result<()> {
        // `binnacle detach` deletes the configurations and then changes the CRD. Reading in the other order, and writing
        // against the version read, cannot undo that.
        let crd = self.api.get(&conversion::crd_path()).await;
        let mut mutating = self.api.get(&MUTATING_WEBHOOKS.path("", &self.names.configuration)).await?;
        let mut stored = None;
        if let Some(secret) = &self.names.secret {
            let published = mutating.as_ref().and_then(|found| self.clients(found).next());
            let published = published.map(|(_, client)| decoded(&client["caBundle"])).unwrap_or_default();
            let current = self.store(secret, &published).await?;
            let validating = self.api.get(&VALIDATING_WEBHOOKS.path("", &self.names.configuration)).await?;
            mutating = self.publish(MUTATING_WEBHOOKS, mutating, &current.bundle).await?;
            self.publish(VALIDATING_WEBHOOKS, validating, &current.bundle).await?;
            stored = Some(current);
        }
        let converted =
            async { self.convert(&crd?.unwrap_or_default(), mutating.as_ref(), stored.as_ref()).await }.await;
        // A CRD that may not be written must not hold the certificate back until it expires.
        if let Some(stored) = stored.filter(|_| !converted.as_ref().is_err_and(api::Error::is_conflict)) {
            self.serve(&stored)?;
        }
        Ok(converted?)
    }

    /// The index and `clientConfig` of each webhook that calls this installation.
    fn clients<'a>(&'a self, configuration: &'a Value) -> impl Iterator<Item = (usize, &'a Value)> {
        let clients = configuration["webhooks"].items().iter().map(|webhook| &webhook["clientConfig"]).enumerate();
        clients.filter(|(_, client)| {
            client["service"]["namespace"] == self.names.namespace && client["service"]["name"] == self.names.service
        })
    }

    async fn store(&self, name: &str, published: &str) -> Result<Stored> {
        let path = SECRETS.path(&self.names.namespace, name);
        let secret = match self.api.get(&path).await? {
            Some(secret) => secret,
            None => self.create_secret(&path, name).await?,
        };
        let [certificate, key, bundle] = ["tls.crt", "tls.key", "ca.crt"].map(|key| decoded(&secret["data"][key]));
        let found = Stored { identity: Identity { certificate, key }, bundle };
        let wanted = self.rotation.wanted(&found, published, SystemTime::now(), Instant::now())?;
        if wanted != found {
            let Stored { identity, bundle } = &wanted;
            let patch = json!({
                "metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]},
                "data": {"tls.crt": encoded(&identity.certificate), "tls.key": encoded(&identity.key), "ca.crt": encoded(bundle)},
            });
            self.api.merge(&format!("{path}?fieldManager={MANAGER}"), &patch).await?;
            let what =
                if *identity == found.identity { "changed the trusted certificates" } else { "issued a certificate" };
            tracing::info!(secret = name, "{what}");
        }
        Ok(wanted)
    }

    /// Applied and not posted, since only so can RBAC confine creation to one name. It goes when the Service does.
    async fn create_secret(&self, path: &str, name: &str) -> Result<Value> {
        let Names { namespace, service, .. } = &self.names;
        let owner = self.api.get(&SERVICES.path(namespace, service)).await?;
        let owner = owner.with_context(|| format!("there is no Service {namespace}/{service}"))?;
        let owner = json!({"apiVersion": "v1", "kind": "Service", "name": service, "uid": owner["metadata"]["uid"]});
        let metadata =
            json!({"name": name, "labels": {"app.kubernetes.io/name": "binnacle"}, "ownerReferences": [owner]});
        Ok(self.api.apply(path, &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await?)
    }

    /// Returns the configuration as it then is.
    async fn publish(&self, resource: Resource<'_>, found: Option<Value>, bundle: &str) -> Result<Option<Value>> {
        let Some(found) = found else { return Ok(None) };
        let bundle = encoded(bundle);
        let set = |path: String, value: &Value| json!({"op": "add", "path": path, "value": value});
        let outdated = self.clients(&found).filter(|(_, client)| client["caBundle"] != bundle);
        let mut operations: Vec<Value> =
            outdated.map(|(index, _)| set(format!("/webhooks/{index}/clientConfig/caBundle"), &bundle)).collect();
        for (index, _) in self.clients(&found) {
            let leftover = scope_condition::leftover_selector(&found["webhooks"][index]);
            operations.extend(leftover.map(|at| json!({"op": "remove", "path": format!("/webhooks/{index}{at}")})));
        }
        if operations.is_empty() {
            return Ok(Some(found));
        }
        operations.push(set("/metadata/resourceVersion".into(), &found["metadata"]["resourceVersion"]));
        let after = self.api.patch(&resource.path_of(&found), &operations.into()).await?;
        tracing::info!(resource = resource.1, name = self.names.configuration, "brought the webhooks up to date");
        Ok(Some(after))
    }

    async fn convert(&self, crd: &Value, mutating: Option<&Value>, stored: Option<&Stored>) -> Result<(), api::Error> {
        let Names { namespace, service, .. } = &self.names;
        let registered = mutating.and_then(|found| self.clients(found).next()).map(|(_, client)| client);
        let attached = conversion::points_at(crd, namespace, service).then(|| conversion::client(crd));
        let Some(client) = registered.or(attached).filter(|_| conversion::is_meant_for(crd, namespace, service)) else {
            return Ok(());
        };
        let mut client = client.clone();
        if let Some(stored) = stored {
            client["caBundle"] = encoded(&stored.bundle);
        }
        if conversion::set(&self.api, crd, Some(&client)).await? {
            tracing::info!("set the conversion webhook of the collector's CRD");
        }
        Ok(())
    }

    fn serve(&mut self, stored: &Stored) -> Result<()> {
        if !self.rotation.should_switch(stored, Instant::now()) {
            return Ok(());
        }
        if let Some(served) = &self.served {
            served.set(&stored.identity)?;
            tracing::info!("serving a new certificate");
        } else if let Some(first) = self.first.take() {
            // The receiver is gone only if the process is stopping.
            drop(first.send(self.served.insert(Certificate::new(&stored.identity)?).clone()));
        }
        Ok(())
    }
}
