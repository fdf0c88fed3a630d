//! The controllers of collectors, allocators and bridges. They run, with their caches, only while the Lease is held.

mod apply;
mod desired;
mod discovery;
mod mesh;
mod pass;
mod watches;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::crds::Kind;
use binnacle_daemon::api::Api;
use binnacle_daemon::lease::Lease;
use binnacle_daemon::queue::Queue;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::shutdown::Stopping;
use binnacle_plan::Settings;
use futures::FutureExt;
use futures::future::join_all;
use tokio::time::{sleep, timeout};

use self::discovery::Discovery;
use self::mesh::Mesh;
use self::watches::Caches;
use super::auto_annotation::Sweep;
use super::metrics::Metrics;
use super::policies::Surveyor;
use crate::audit::Journal;
use crate::cluster::installation::LEASE;

const WORKERS: usize = 8;
/// A pass that finds nothing to do costs no request.
const RESYNC: Duration = Duration::from_secs(600);
/// Without its cache, a kind's objects are fetched one by one. So a watch that lacks a right delays nothing for long.
const CHILD_CACHE_PATIENCE: Duration = Duration::from_secs(10);

/// A resource to reconcile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    kind: Kind,
    namespace: String,
    name: String,
}

pub struct Controllers {
    pub api: Api,
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    pub leader_election: bool,
    pub survey_interval: Duration,
}

/// What the workers share during one term as leader.
struct Term<'a> {
    api: &'a Api,
    settings: &'a Settings,
    journal: Journal,
    mesh: Mesh,
    caches: Arc<Caches>,
    discovery: Discovery,
}

impl Controllers {
    pub async fn run(self, mut stopping: Stopping) {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "binnacle".into());
        let identity = format!("{host}_{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0));
        let namespace = self.settings.scope.operator_namespace();
        let mut lease = self.leader_election.then(|| Lease::new(self.api.clone(), namespace, LEASE, &identity));
        let terms = async {
            let Some(lease) = &mut lease else { return self.reconcile(&identity).await };
            loop {
                tracing::info!(lease = format!("{namespace}/{LEASE}"), "waiting for the Lease");
                lease.acquire().await;
                tokio::select! {
                    // First, so that after a stall no request goes out before the deadline is checked.
                    biased;
                    () = lease.hold() => tracing::warn!("the Lease is lost, so reconciling stops"),
                    () = self.reconcile(&identity) => {}
                }
                self.metrics.leader.set(0);
                self.metrics.workloads.clear();
            }
        };
        tokio::select! {
            () = terms => {}
            () = stopping.wait() => {}
        }
        if let Some(lease) = lease
            && let Err(error) = lease.release().await
        {
            tracing::warn!(%error, "the Lease was not released, so a standby waits for it to expire");
        }
    }

    /// Never returns. Dropping it ends the watches and workers.
    async fn reconcile(&self, identity: &str) {
        tracing::info!(identity, "reconciling");
        self.metrics.leader.set(1);
        let (resources_listed, children_listed) = (Readiness::default(), Readiness::default());
        let caches = Arc::new(Caches::new(Queue::default()));
        let discovery = Discovery::first(&self.api).await;
        let watches = caches.watch(&self.api, &self.settings, &discovery, &resources_listed, &children_listed);
        let mesh = Mesh::default();
        let mesh_watch = mesh.watch(&self.api, &children_listed);
        let term = Term {
            api: &self.api,
            settings: &self.settings,
            journal: Journal::new(&self.api, &self.settings, identity),
            mesh,
            caches: caches.clone(),
            discovery: discovery.clone(),
        };
        // Before any write of this term, which an earlier leader's note could be taken to mean.
        term.journal.recover().await;
        let work = async {
            resources_listed.ready().await;
            if timeout(CHILD_CACHE_PATIENCE, children_listed.ready()).await.is_err() {
                tracing::warn!(waiting_for = children_listed.blockers().join(", "), "reconciling without some caches");
            }
            join_all((0..WORKERS).map(|_| self.work(&term))).await;
        };
        let resync = async {
            loop {
                tokio::select! {
                    () = sleep(RESYNC) => term.journal.recover().await,
                    () = term.mesh.next_change() => {}
                    () = discovery.next_change(&self.api) => {}
                }
                caches.enqueue_all();
            }
        };
        let (api, settings, actor) = (&self.api, &self.settings, identity);
        let sweep = Sweep { api, settings, actor };
        let surveyor = Surveyor { api, settings, actor, metrics: &self.metrics, interval: self.survey_interval };
        tokio::join!(watches, mesh_watch, work, resync, sweep.run(), surveyor.run());
    }

    async fn work(&self, term: &Term<'_>) {
        loop {
            let key = term.caches.queue.next().await;
            let _turn = term.caches.turn(&key).await;
            let outcome = AssertUnwindSafe(term.pass(&key)).catch_unwind().await;
            term.journal.flush().await;
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("the pass panicked")));
            let result = if outcome.is_ok() { "success" } else { "error" };
            self.metrics.reconciles.get_or_create(&[("kind", key.kind.name()), ("result", result)]).inc();
            if let Err(error) = &outcome {
                let error = format!("{error:#}");
                tracing::warn!(
                    kind = key.kind.name(),
                    namespace = key.namespace,
                    name = key.name,
                    error,
                    "reconciling failed and will be retried"
                );
            }
            term.caches.queue.done(key, outcome.is_ok());
        }
    }
}
