//! The leader's rollback. It shows [`binnacle_plan::rollback`] the cluster each second, and does what that asks.
//!
//! ```text
//! watches --> caches --> rollback::decide --> pacing --> executor
//! ```

mod caches;
mod counter;
mod executor;
mod pacing;

use std::sync::Arc;
use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use binnacle_plan::rollback::{self, Hold, View};
use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use tokio::time::{Instant, sleep};

use self::caches::Caches;
use self::counter::HoldCounter;
use self::executor::Executor;
use self::pacing::Pacing;
use super::metrics::Metrics;
use super::rest::Rest;
use crate::cluster::holds::HOLDS;

/// The time between two decisions. Most rules wait for some time to pass, so there is no change to be woken by.
const INTERVAL: Duration = Duration::from_secs(1);
/// How many pods are looked at in one interval while nothing changes.
const PODS_AT_REST: usize = 5000;
/// For how long the caches may be unusable before the log says so, and says so again.
const BLIND_TIME: Duration = Duration::from_secs(60);

/// The loop that rolls back for one term as leader.
pub struct Rollback<'a> {
    pub api: &'a Api,
    pub settings: &'a Arc<Settings>,
    pub metrics: &'a Metrics,
    /// The leader's identity, for the audit records.
    pub actor: &'a str,
}

impl Rollback<'_> {
    /// Watches, decides and acts. It never returns.
    pub async fn run(&self) {
        let caches = Caches::new(self.settings);
        tokio::join!(caches.fill(self.api, self.settings), self.check_crd(), self.work(&caches));
    }

    /// The watch of holds takes a missing CRD for an empty list, and so would not tell.
    async fn check_crd(&self) {
        let first_hold = self.api.get_text(&(HOLDS.path("", "") + "?limit=1")).await;
        if self.settings.rollback && matches!(first_hold, Ok(None)) {
            tracing::error!("nothing can be rolled back without the CRD of InstrumentationHold: apply `binnacle crds`");
        }
    }

    async fn work(&self, caches: &Caches) {
        let mut counter = HoldCounter::default();
        let mut pacing = Pacing::default();
        let mut rest = Rest::over_pods(PODS_AT_REST, self.settings);
        let mut last_sight = Instant::now();
        loop {
            sleep(INTERVAL).await;
            let holds = caches.holds();
            if let Some(holds) = &holds {
                counter.count(holds, self.settings, self.metrics);
            }
            if !self.settings.rollback {
                continue;
            }
            if let Some(holds) = holds
                && caches.knows_pods()
            {
                last_sight = Instant::now();
                if rest.is_due() {
                    let has_work = self.step(caches, &holds, &mut pacing).await;
                    if has_work { rest.stay_awake() } else { rest.went_over(caches.pod_count()) }
                }
            } else if last_sight.elapsed() >= BLIND_TIME {
                last_sight = Instant::now();
                self.report_blindness(caches);
            }
        }
    }

    fn report_blindness(&self, caches: &Caches) {
        if caches.is_listing_pods() {
            tracing::warn!("nothing is rolled back until all pods have been listed, which is under way");
            return;
        }
        self.metrics.rollback_errors.inc();
        tracing::error!("nothing is rolled back, because pods or holds cannot be watched: run `binnacle check`");
    }

    /// Decides and acts once. Returns whether the decision asked for anything.
    async fn step(&self, caches: &Caches, holds: &[Arc<Hold>], pacing: &mut Pacing) -> bool {
        let (pods, offers) = (caches.take_pods(), caches.offers());
        self.metrics.watched_pods.set(pods.len().try_into().unwrap_or(i64::MAX));
        let now = Timestamp::now();
        if holds.is_empty() && pods.iter().all(|pod| pod.failure(now).is_none()) {
            return false;
        }
        let view = View {
            pods: pods.iter().map(Arc::as_ref).collect(),
            holds: holds.iter().map(Arc::as_ref).collect(),
            offers: offers.as_ref().map(|offers| offers.iter().flat_map(|of_one| of_one.iter()).collect()),
            settings: self.settings,
            now,
        };
        let decided = rollback::decide(&view);
        let has_work = !decided.is_empty();
        let actions = pacing.due(decided, Instant::now());
        let executor = Executor { api: self.api, settings: self.settings, metrics: self.metrics, actor: self.actor };
        let outcomes = join_all(actions.iter().map(|action| executor.execute(action))).await;
        for (action, outcome) in actions.iter().zip(outcomes) {
            pacing.pause(action, outcome, Instant::now());
        }
        has_work
    }
}
