//! The controllers of collectors, allocators and bridges. They run, with their caches, only while the Lease is held.
//!
//! ```text
//! watches --> caches --> queue --> pass: desired --> apply --> prune --> status
//! ```

mod apply;
mod caches;
mod desired;
mod discovery;
mod key;
mod mesh;
mod pass;
mod prune;
mod term;
mod watches;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_daemon::lease::Lease;
use binnacle_daemon::shutdown::Stopping;
use binnacle_plan::Settings;
use futures::FutureExt;
use futures::future::join_all;
use tokio::time::{sleep, timeout};

use self::caches::Caches;
use self::discovery::Discovery;
use self::mesh::Mesh;
use self::term::Term;
use self::watches::Listed;
use super::auto_annotation::Sweep;
use super::changes::Changes;
use super::inventory::Inventory;
use super::metrics::Metrics;
use super::policies::Surveyor;
use super::rollback::Rollback;
use crate::audit::Journal;
use crate::well_known::LEASE;

const WORKERS: usize = 8;
/// How often every resource gets a pass. One that finds nothing to do writes nothing.
const RESYNC_INTERVAL: Duration = Duration::from_secs(600);
/// How long the workers wait for the caches of owned objects. Without its cache, a kind's objects are fetched one by
/// one, so a watch that lacks a right delays nothing for long.
const CHILD_CACHE_TIMEOUT: Duration = Duration::from_secs(10);

/// Everything that only the leader runs: the controllers, the auto-annotation sweep, the survey of pods, rollback
/// and the recorder of findings.
pub struct Controllers {
    /// The cluster.
    pub api: Api,
    /// The operator's settings.
    pub settings: Arc<Settings>,
    /// Where to count passes, and to say who leads.
    pub metrics: Arc<Metrics>,
    /// Whether to wait for the Lease. Without it, this replica takes itself to be the only one.
    pub leader_election: bool,
    /// How often the running pods are surveyed.
    pub survey_interval: Duration,
    /// The namespace of the agents' pods, if it is known.
    pub agent_namespace: Option<String>,
}

/// A name for this process in the Lease and the audit. The random part tells it from an earlier one in the same pod.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "binnacle".into());
    format!("{host}_{:016x}", fastrand::u64(..))
}

impl Controllers {
    /// Leads whenever it can until the operator stops, and then releases the Lease.
    pub async fn run(self, mut stopping: Stopping) {
        let identity = identity();
        let namespace = self.settings.scope.operator_namespace();
        let mut lease = self.leader_election.then(|| Lease::new(self.api.clone(), namespace, LEASE, &identity));
        let leading = async {
            match &mut lease {
                Some(lease) => self.lead_while_elected(lease, &identity).await,
                None => self.lead(&identity).await,
            }
        };
        tokio::select! {
            () = leading => {}
            () = stopping.wait() => {}
        }
        let Some(lease) = lease else { return };
        if let Err(error) = lease.release().await {
            tracing::warn!(%error, "the Lease was not released, so a standby waits for it to expire");
        }
    }

    /// Leads for one term each time that it wins the Lease. Never returns.
    async fn lead_while_elected(&self, lease: &mut Lease, identity: &str) {
        let namespace = self.settings.scope.operator_namespace();
        loop {
            tracing::info!(lease = format!("{namespace}/{LEASE}"), "waiting for the Lease");
            lease.acquire().await;
            tokio::select! {
                // The Lease is polled first, so that after a stall no request goes out before its deadline is checked.
                biased;
                () = lease.hold() => tracing::warn!("the Lease is lost, so reconciling stops"),
                () = self.lead(identity) => {}
            }
            self.metrics.leader.set(0);
            self.metrics.workloads.clear();
            self.metrics.workload_telemetry.clear();
            self.metrics.holds.clear();
            self.metrics.watched_pods.set(0);
        }
    }

    /// Runs one term as leader. Never returns: dropping the future ends the watches and workers.
    async fn lead(&self, identity: &str) {
        tracing::info!(identity, "reconciling");
        self.metrics.leader.set(1);
        let listed = Listed::default();
        let caches = Arc::new(Caches::new());
        let discovery = Discovery::first(&self.api).await;
        let watches = watches::fill(&caches, &self.api, &self.settings, &discovery, &listed);
        let mesh = Mesh::default();
        let mesh_watch = mesh.watch(&self.api, &listed.children);
        let term = Term {
            api: &self.api,
            settings: &self.settings,
            journal: Journal::new(&self.api, &self.settings, identity),
            mesh,
            caches: caches.clone(),
            discovery: discovery.clone(),
        };
        // This comes before any write of this term, which an earlier leader's note could be taken to mean.
        term.journal.recover().await;
        let work = async {
            listed.resources.ready().await;
            if timeout(CHILD_CACHE_TIMEOUT, listed.children.ready()).await.is_err() {
                tracing::warn!(waiting_for = listed.children.blockers().join(", "), "reconciling without some caches");
            }
            join_all((0..WORKERS).map(|_| self.work(&term))).await;
        };
        let resync = async {
            loop {
                tokio::select! {
                    () = sleep(RESYNC_INTERVAL) => term.journal.recover().await,
                    () = term.mesh.next_change() => {}
                    () = discovery.next_change(&self.api) => {}
                }
                caches.enqueue_all();
            }
        };
        let (api, settings, actor) = (&self.api, &self.settings, identity);
        let sweep = Sweep { api, settings, actor };
        let (metrics, interval) = (&*self.metrics, self.survey_interval);
        let changes = Changes::of_spec();
        let surveyor = Surveyor { api, settings, actor, metrics, interval, changes: changes.clone() };
        let rollback = Rollback { api, settings, actor, metrics };
        let agent_namespace = self.agent_namespace.as_deref();
        let inventory =
            Inventory { api, settings, metrics, agent_namespace, survey: changes, survey_interval: interval };
        tokio::join!(watches, mesh_watch, work, resync, sweep.run(), surveyor.run(), rollback.run(), inventory.run());
    }

    /// Takes resources from the queue, one at a time. Never returns.
    async fn work(&self, term: &Term<'_>) {
        loop {
            let key = term.caches.queue.next().await;
            let _large_pass = term.caches.lock_if_large(&key).await;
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
