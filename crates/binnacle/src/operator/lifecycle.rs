//! Starts the operator's servers, caches and controllers in order, and stops them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::{Hold, Readiness};
use binnacle_daemon::server;
use binnacle_daemon::shutdown::{Shutdown, Stopping};
use binnacle_daemon::tls::{Certificate, Identity, Policy};
use binnacle_plan::Settings;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::address::Address;
use super::config::Config;
use super::events::EventQueue;
use super::health::Health;
use super::leader::Leader;
use super::local::{self, Local};
use super::metrics::{self, Metrics};
use super::publisher::Publisher;
use super::registration::Registration;
use super::relay::Relay;
use super::rights;
use super::webhooks::{self, Probes, Router};
use crate::cluster::lookup::{Caches, Lookup};
use crate::cluster::published;

/// How long a stopping pod may still be sent requests, until its endpoint is gone everywhere.
const ENDPOINT_DELAY: Duration = Duration::from_secs(5);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
/// How often the log says which caches the start still waits for.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// The message that starts the controllers.
pub struct StartControllers {
    /// What to run.
    pub leader: Leader,
    /// Tells them when to stop.
    pub stopping: Stopping,
}

/// What the parts of one operator process share.
pub struct Operator {
    api: Api,
    config: Config,
    metrics: Arc<Metrics>,
    /// Whether admission's caches have been listed.
    caches_filled: Readiness,
    /// Whether the rest of the process is ready.
    readiness: Readiness,
    /// Held until the start has succeeded. It outlives a start that fails or is interrupted, which was never ready.
    starting: Option<Hold>,
    shutdown: Shutdown,
    /// With `--local`, it is set before the cluster is first changed, so that a stop can undo that.
    local: Option<Local>,
}

impl Operator {
    /// An operator that has started nothing yet.
    pub fn new(api: Api, config: Config) -> Self {
        Self {
            api,
            config,
            metrics: Arc::new(Metrics::new()),
            caches_filled: Readiness::default(),
            readiness: Readiness::default(),
            starting: None,
            shutdown: Shutdown::default(),
            local: None,
        }
    }

    /// Starts, and stops again when `signalled` completes or the start fails.
    pub async fn run_until(
        mut self,
        signalled: impl Future<Output = ()>,
        start_controllers: Option<oneshot::Sender<StartControllers>>,
        on_ready: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let outcome = tokio::select! {
            Err(error) = self.serve(start_controllers, on_ready) => Err(error),
            () = signalled => Ok(()),
        };
        self.stop().await;
        outcome
    }

    /// Starts every part. It returns only if that fails.
    async fn serve(
        &mut self,
        start_controllers: Option<oneshot::Sender<StartControllers>>,
        on_ready: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.starting = Some(self.readiness.hold("the start"));
        self.start_health().await?;
        self.start_metrics().await?;
        let settings = Arc::new(self.complete_settings().await?);
        let probes = Arc::new(Probes::default());
        if let Some(address) = self.config.webhook_address.clone() {
            self.start_webhooks(&address, &settings, &probes).await?;
        }
        self.wait_for_caches().await;
        if let Some(local) = &self.local {
            local.register(&probes).await?;
        }
        let configuration = self.config.registration.as_ref().map(|names| names.configuration.clone());
        Publisher::start(self.api.clone(), settings.clone(), configuration).await;
        if let Some(start) = start_controllers {
            // The receiver lives as long as the process.
            drop(start.send(self.controllers(settings)));
        }
        self.starting = None;
        tracing::info!("ready");
        on_ready()?;
        if let Some(local) = &self.local {
            local.stay_registered(|| self.metrics.leader.get() == 1).await;
        }
        std::future::pending().await
    }

    async fn start_health(&self) -> Result<()> {
        let Some(address) = &self.config.health_address else { return Ok(()) };
        let health = Health { caches: self.caches_filled.clone(), process: self.readiness.clone() };
        let listener = address.listen("health probes").await?;
        tokio::spawn(server::serve(listener, None, Arc::new(health), self.shutdown.handle()));
        Ok(())
    }

    async fn start_metrics(&self) -> Result<()> {
        let Some(address) = &self.config.metrics_address else { return Ok(()) };
        let (tls, reviewer) = if self.config.metrics_secure {
            (Some(self.metrics_certificate()?.server_config(&self.config.tls)?), Some(self.api.clone()))
        } else {
            (None, None)
        };
        let endpoint = metrics::Endpoint::new(self.metrics.clone(), reviewer);
        let listener = address.listen("metrics").await?;
        tokio::spawn(server::serve(listener, tls, Arc::new(endpoint), self.shutdown.handle()));
        Ok(())
    }

    fn metrics_certificate(&self) -> Result<Arc<Certificate>> {
        Ok(match &self.config.metrics_certificate {
            Some(files) => Certificate::from_files(files.certificate.clone(), files.key.clone())?,
            None => Certificate::new(&Identity::self_signed(&["localhost"])?)?,
        })
    }

    /// The configured settings, with what only the cluster can tell.
    async fn complete_settings(&self) -> Result<Settings> {
        let kube_version = published::kube_version(&self.api).await?;
        let mut settings = Settings { kube_version, ..self.config.settings.clone() };
        if self.config.detect_rbac {
            // Without the webhooks, nothing here checks a requester's rights.
            settings.create_rbac = self.config.webhook_address.is_some() && rights::may_manage_roles(&self.api).await?;
        }
        if settings.create_rbac {
            settings.grant_key = rights::grant_key(&self.api).await?;
        }
        tracing::info!(
            scope = %settings.scope,
            operator_namespace = settings.scope.operator_namespace(),
            %kube_version,
            create_rbac = settings.create_rbac,
            "acting on pods in scope"
        );
        Ok(settings)
    }

    async fn start_webhooks(
        &mut self,
        address: &Address,
        settings: &Arc<Settings>,
        probes: &Arc<Probes>,
    ) -> Result<()> {
        let listener = address.listen("the webhooks").await?;
        let certificate = if self.config.local {
            self.install_locally(&listener, settings).await?
        } else {
            self.webhook_certificate().await?
        };
        self.metrics.follow_expiry(certificate.clone());
        let caches = Caches::start(&self.api, settings, self.config.optional_collectors, &self.caches_filled);
        let agent_namespace = self.config.agent_namespace.clone().filter(|_| self.config.relays);
        let relay = agent_namespace.map(|namespace| Relay::new(self.api.clone(), namespace));
        let policy = Policy { asks_for_certificates: relay.is_some(), ..self.config.tls.clone() };
        let state = webhooks::State {
            api: self.api.clone(),
            settings: settings.clone(),
            lookup: Lookup::for_admission(self.api.clone(), settings.clone(), caches, self.metrics.lookups.clone()),
            events: EventQueue::start(self.api.clone(), self.metrics.clone(), self.shutdown.handle()),
            metrics: self.metrics.clone(),
            caches_filled: self.caches_filled.clone(),
            probes: probes.clone(),
        };
        let router = Router::new(state, relay);
        // The server starts before the caches are filled, since listing collectors may need conversion.
        let tls = certificate.server_config(&policy)?;
        tokio::spawn(server::serve(listener, Some(tls), Arc::new(router), self.shutdown.handle()));
        Ok(())
    }

    /// Makes a certificate for `--local`, and installs CRDs that trust it.
    async fn install_locally(&mut self, listener: &TcpListener, settings: &Arc<Settings>) -> Result<Arc<Certificate>> {
        let identity = Identity::self_signed(&["127.0.0.1"])?;
        let endpoint = local::Endpoint::new(listener.local_addr()?, &identity.certificate);
        let local = self.local.insert(Local::new(&self.api, settings, endpoint, self.config.optional_collectors));
        local.install_crds().await?;
        Ok(Certificate::new(&identity)?)
    }

    /// The certificate that the operator issues, or else the one in its folder.
    async fn webhook_certificate(&self) -> Result<Arc<Certificate>> {
        if let Some(names) = &self.config.registration {
            let issued = Registration::start(&self.api, names.clone(), self.shutdown.handle());
            if let Some(issued) = issued {
                let _waiting = self.readiness.hold("a certificate that the API server trusts");
                return issued.await.context("no certificate was issued");
            }
        }
        let folder = &self.config.certificate_folder;
        Certificate::from_files(folder.join("tls.crt"), folder.join("tls.key"))
            .context("the webhooks need a certificate: --cert-dir, or --cert-secret or --local to make one")
    }

    async fn wait_for_caches(&self) {
        while timeout(PROGRESS_INTERVAL, self.caches_filled.ready()).await.is_err() {
            tracing::warn!(waiting_for = self.caches_filled.blockers().join(", "), "not ready yet");
        }
    }

    fn controllers(&self, settings: Arc<Settings>) -> StartControllers {
        let leader = Leader {
            api: self.api.clone(),
            settings,
            metrics: self.metrics.clone(),
            leader_election: self.config.leader_election,
            survey_interval: self.config.survey_interval,
            agent_namespace: self.config.agent_namespace.clone(),
        };
        StartControllers { leader, stopping: self.shutdown.handle() }
    }

    /// Lets the API server stop calling, and then finishes the work in progress.
    async fn stop(self) {
        tracing::info!("stopping");
        let was_ready = self.readiness.is_ready();
        let _stopping = self.readiness.hold("the shutdown");
        let is_in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        if let Some(local) = &self.local {
            local.unregister().await;
        } else if was_ready && is_in_pod {
            self.shutdown.announce();
            sleep(ENDPOINT_DELAY).await;
        }
        let is_drained = self.shutdown.drain(DRAIN_TIMEOUT).await;
        if !is_drained {
            tracing::warn!("some work was still in progress at the deadline");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::config::Host;
    use crate::options::tests::values;

    #[tokio::test]
    async fn a_start_that_fails_does_not_count_as_ready() {
        let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = taken.local_addr().unwrap();
        let api = Api::new(kube::Config::new(format!("http://{address}").parse().unwrap())).unwrap();
        let config = Config::new(&values(&format!("--health-probe-addr={address}")), true, &Host::default()).unwrap();
        let mut operator = Operator::new(api, config);

        let error = operator.serve(None, || Ok(())).await.unwrap_err();
        assert_eq!(error.to_string(), format!("listening on {address} for health probes"));
        assert_eq!(operator.readiness.blockers(), ["the start"]);
    }
}
