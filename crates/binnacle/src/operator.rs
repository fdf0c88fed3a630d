//! `binnacle operator`: starts the caches and servers, and stops them in order.

mod auto_annotation;
mod config;
mod controller;
pub mod events;
mod local;
mod metrics;
mod pod_webhook;
mod policies;
mod probes;
mod publisher;
mod registration;
mod reinvocation;
mod resource_webhooks;
mod rights;
pub mod webhooks;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::server;
use binnacle_daemon::shutdown::{self, Shutdown, Stopping};
use binnacle_daemon::tls::{Certificate, Identity};
use binnacle_plan::Settings;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::sleep;

use self::config::Config;
use self::controller::Controllers;
use self::local::Local;
use self::metrics::Metrics;
use self::publisher::Publisher;
use self::registration::Registration;
use self::webhooks::{Router, Webhooks};
use crate::cluster::lookup::{Caches, Lookup};
use crate::commands::Connection;
use crate::options::OperatorFlags;

/// How long a stopping pod may still be sent requests, until its endpoint is gone everywhere.
const ENDPOINT_DELAY: Duration = Duration::from_secs(5);
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);
/// More threads only cost memory: one admission takes well under a millisecond.
const MOST_THREADS: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Run beside an API server on loopback: install the CRDs, make a certificate, and register until exit
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: OperatorFlags,
}

pub fn run(args: &Args, with_controllers: bool) -> Result<ExitCode> {
    let config = Config::new(&args.flags.resolve()?, args.local)?;
    config.start_logging();
    raise_descriptor_limit();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    runtime.block_on(operate(args, config, with_controllers))?;
    Ok(ExitCode::SUCCESS)
}

/// Container runtimes may set a soft limit of 1,024, which the connections to one port could use up for all the others.
fn raise_descriptor_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "the limit on descriptors was not raised");
    }
}

async fn operate(args: &Args, config: Config, with_controllers: bool) -> Result<()> {
    let signalled = shutdown::signalled()?;
    let cluster = args.connection.config().await?;
    if args.local {
        local::check_loopback(&cluster)?;
    }
    let mut operator = Operator {
        api: args.connection.api(cluster)?,
        config,
        readiness: Readiness::default(),
        shutdown: Shutdown::default(),
        local: None,
    };
    // The controllers run on this, the main thread. So they hold up no admission, and each survey reuses the memory of
    // the last, which the allocator keeps for its thread.
    let (start_controllers, started) = oneshot::channel::<(Controllers, Stopping)>();
    let controllers = async {
        if let Ok((controllers, stopping)) = started.await {
            controllers.run(stopping).await;
        }
        std::future::pending().await
    };
    let life = async {
        let outcome = tokio::select! {
            Err(error) = operator.serve(with_controllers.then_some(start_controllers)) => Err(error),
            () = signalled => Ok(()),
        };
        operator.stop().await;
        outcome
    };
    tokio::select! {
        outcome = life => outcome,
        never = controllers => never,
    }
}

struct Operator {
    api: Api,
    config: Config,
    readiness: Readiness,
    shutdown: Shutdown,
    local: Option<Local>,
}

impl Operator {
    async fn stop(self) {
        tracing::info!("stopping");
        let was_ready = self.readiness.is_ready();
        let _stopping = self.readiness.hold("the shutdown");
        if let Some(local) = &self.local {
            local.unregister().await;
        } else if was_ready && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            self.shutdown.announce();
            sleep(ENDPOINT_DELAY).await;
        }
        if !self.shutdown.drain(DRAIN_DEADLINE).await {
            tracing::warn!("some work was still in progress at the deadline");
        }
    }

    /// Returns only if the start fails.
    async fn serve(&mut self, start_controllers: Option<oneshot::Sender<(Controllers, Stopping)>>) -> Result<()> {
        let starting = self.readiness.hold("the start");
        let caches_filled = Readiness::default();
        let metrics = Arc::new(Metrics::new());
        probes::start(&self.config, &self.api, [&caches_filled, &self.readiness], &metrics, &self.shutdown).await?;
        let kube_version = self.api.version().await?.parse().map_err(|error: String| anyhow!(error))?;
        let mut settings = Settings { kube_version, ..self.config.settings.clone() };
        if self.config.detect_rbac {
            // Without the webhooks, nothing here checks a requester's rights.
            settings.create_rbac = self.config.webhook_address.is_some() && rights::may_manage_roles(&self.api).await?;
        }
        if settings.create_rbac {
            settings.grant_key = rights::grant_key(&self.api).await?;
        }
        let settings = Arc::new(settings);
        let scope = &settings.scope;
        tracing::info!(%scope, operator_namespace = scope.operator_namespace(), %kube_version, create_rbac = settings.create_rbac, "acting on pods in scope");

        let mut webhooks = None;
        if let Some(address) = &self.config.webhook_address {
            let listener = listen(address, "the webhooks").await?;
            let certificate = if self.config.local {
                let identity = Identity::self_signed(&["127.0.0.1"])?;
                let local = Local::new(&self.api, &self.config, &settings, listener.local_addr()?, &identity);
                self.local.insert(local).install_crds().await?;
                Certificate::new(&identity)?
            } else {
                self.certificate().await?
            };
            metrics.follow_expiry(certificate.clone());
            let caches = Caches::start(&self.api, &settings, self.config.optional_collectors, &caches_filled);
            let handler = Arc::new(Webhooks {
                api: self.api.clone(),
                lookup: Lookup::new(self.api.clone(), settings.clone(), Some(caches), metrics.lookups.clone()),
                events: events::Events::start(self.api.clone(), metrics.clone(), self.shutdown.handle()),
                settings: settings.clone(),
                caches_filled: caches_filled.clone(),
                metrics: metrics.clone(),
                probes: Default::default(),
            });
            // Conversion is served from now on, since listing collectors may need it.
            let tls = certificate.server_config(&self.config.tls)?;
            tokio::spawn(server::serve(
                listener,
                Some(tls),
                Arc::new(Router::new(handler.clone())),
                self.shutdown.handle(),
            ));
            webhooks = Some(handler);
        }
        while tokio::time::timeout(Duration::from_secs(10), caches_filled.ready()).await.is_err() {
            tracing::warn!(waiting_for = caches_filled.blockers().join(", "), "not ready yet");
        }
        if let Some((local, webhooks)) = self.local.as_ref().zip(webhooks) {
            local.register(&webhooks.probes).await?;
        }
        let configuration = self.config.registration.as_ref().map(|names| names.configuration.clone());
        Publisher::start(self.api.clone(), settings.clone(), configuration).await;
        if let Some(start) = start_controllers {
            let (api, leader_election, survey_interval) =
                (self.api.clone(), self.config.leader_election, self.config.survey_interval);
            let controllers = Controllers { api, settings, metrics: metrics.clone(), leader_election, survey_interval };
            drop(start.send((controllers, self.shutdown.handle())));
        }
        drop(starting);
        tracing::info!("ready");
        if let Some(local) = &self.local {
            crate::commands::print("ready\n")?;
            local.stay_registered(|| metrics.leader.get() == 1).await;
        }
        std::future::pending().await
    }

    /// The operator's own, or the one in its folder.
    async fn certificate(&self) -> Result<Arc<Certificate>> {
        let issued = self
            .config
            .registration
            .clone()
            .and_then(|names| Registration::start(&self.api, names, self.shutdown.handle()));
        if let Some(issued) = issued {
            let _waiting = self.readiness.hold("a certificate that the API server trusts");
            return issued.await.context("no certificate was issued");
        }
        let folder = &self.config.certificate_folder;
        let files = Certificate::from_files(folder.join("tls.crt"), folder.join("tls.key"));
        files.context("the webhooks need a certificate: --cert-dir, or --cert-secret or --local to make one")
    }
}

/// Binds the first of the addresses that works: a host may lack IPv6.
async fn listen(addresses: &[String], what: &str) -> Result<TcpListener> {
    let mut bound = Err(anyhow!("no address for {what}"));
    for address in addresses {
        bound = TcpListener::bind(address).await.with_context(|| format!("listening on {address} for {what}"));
        if let Ok(listener) = &bound {
            tracing::info!(address = %listener.local_addr()?, "serving {what}");
            break;
        }
    }
    bound
}
