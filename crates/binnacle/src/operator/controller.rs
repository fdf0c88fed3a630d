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
use binnacle_plan::Settings;
use futures::FutureExt;
use futures::future::join_all;
use tokio::time::{sleep, timeout};

use self::caches::Caches;
use self::discovery::Discovery;
use self::mesh::Mesh;
use self::term::Term;
use self::watches::Listed;
use super::metrics::Metrics;
use crate::audit::Journal;

const WORKERS: usize = 8;
/// How often every resource gets a pass. One that finds nothing to do writes nothing.
const RESYNC_INTERVAL: Duration = Duration::from_secs(600);
/// How long the workers wait for the caches of owned objects. Without its cache, a kind's objects are fetched one by
/// one, so a watch that lacks a right delays nothing for long.
const CHILD_CACHE_TIMEOUT: Duration = Duration::from_secs(10);

/// The controllers for one term as leader.
pub struct Controllers<'a> {
    /// The cluster.
    pub api: &'a Api,
    /// The operator's settings.
    pub settings: &'a Settings,
    /// Where to count passes.
    pub metrics: &'a Metrics,
}

impl Controllers<'_> {
    /// Watches and reconciles, and audits its writes in `journal`. Never returns.
    pub async fn run(&self, journal: Journal) {
        let listed = Listed::default();
        let caches = Arc::new(Caches::new());
        let discovery = Discovery::first(self.api).await;
        let watches = watches::fill(&caches, self.api, self.settings, &discovery, &listed);
        let mesh = Mesh::default();
        let mesh_watch = mesh.watch(self.api, &listed.children);
        let term = Term {
            api: self.api,
            settings: self.settings,
            journal,
            mesh,
            caches: caches.clone(),
            discovery: discovery.clone(),
        };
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
                    () = discovery.next_change(self.api) => {}
                }
                caches.enqueue_all();
            }
        };
        tokio::join!(watches, mesh_watch, work, resync);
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
