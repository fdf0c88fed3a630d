//! The loop that works off the backlog. It does one thing at a time, so that its writes never race each other.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use binnacle_plan::inventory::{Idle, Rejection, Report, View, expire, inventory_name};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::presence::Workloads;
use super::reports::WatchedReports;
use super::writer::{Agreement, Comparison, Writer};
use crate::cluster::census::{self, Census, Namespace};
use crate::cluster::inventory::{INVENTORIES, Stored};
use crate::operator::changes::Changes;
use crate::operator::metrics::Metrics;
use crate::operator::rest::Rest;

/// The pause before each round. It gathers a burst of reports, and bounds the requests that a node can cause.
const PAUSE: Duration = Duration::from_millis(500);
/// After a rescan, the next of its sort waits so many times as long as it took.
const PAUSE_FACTOR: u32 = 10;
/// The wait after a rescan that failed, or that is asked for again before it has ended.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// How many reported containers are checked again in one interval while nothing changes.
const CONTAINERS_AT_REST: usize = 1000;
const REQUESTS_AT_ONCE: usize = 8;
/// The most rejections that are logged between two rescans of all namespaces.
const MAX_LOGGED: usize = 256;

/// Keeps the inventories up to date with the reports.
pub struct Recorder<'a> {
    api: &'a Api,
    settings: &'a Settings,
    metrics: &'a Metrics,
    reports: &'a WatchedReports,
    writer: Writer<'a>,
    /// The rejections that have been logged since the last rescan of all namespaces.
    logged: Mutex<HashSet<Rejection>>,
}

/// Whether a rescan also lets inventories expire.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expiry {
    Due,
    NotDue,
}

impl<'a> Recorder<'a> {
    /// A recorder of these reports.
    pub fn new(api: &'a Api, settings: &'a Settings, metrics: &'a Metrics, reports: &'a WatchedReports) -> Self {
        let writer = Writer { api, metrics, changed_findings: Changes::any() };
        Self { api, settings, metrics, reports, writer, logged: Mutex::default() }
    }

    /// The signal that a workload's entries have changed.
    pub fn changed_findings(&self) -> &Changes {
        &self.writer.changed_findings
    }

    /// Rescans all namespaces now and at each interval, and works off the backlog in between. It never returns.
    pub async fn run(&self, interval: Duration) {
        self.reports.listed().await;
        let mut expiry = Expiry::NotDue;
        let mut rest = Rest::over_pods(CONTAINERS_AT_REST, self.settings);
        loop {
            self.logged.lock().clear();
            self.reports.backlog.lock().clear_rescans();
            let began = Instant::now();
            let outcome = self.rescan_all(expiry).await;
            let pause = RETRY_INTERVAL.max(began.elapsed() * PAUSE_FACTOR);
            if let Err(error) = outcome {
                tracing::warn!(error = format!("{error:#}"), "the rescan of the nodes' reports failed");
                self.work(pause, pause).await;
                continue;
            }
            expiry = Expiry::Due;
            rest.went_over(self.reports.container_count());
            loop {
                self.work(pause, interval).await;
                if rest.is_due() || self.reports.backlog.lock().needs_rescan_of_all() {
                    break;
                }
            }
        }
    }

    /// Works off the backlog until the next rescan of all namespaces, which a long backlog brings forward.
    async fn work(&self, at_least: Duration, at_most: Duration) {
        let began = Instant::now();
        let mut next_rescan = began;
        while let Some(left) = at_most.checked_sub(began.elapsed()) {
            if began.elapsed() >= at_least && self.reports.backlog.lock().needs_rescan_of_all() {
                return;
            }
            let is_idle = self.reports.backlog.lock().is_empty();
            if is_idle {
                drop(timeout(left, self.reports.changed_findings().next()).await);
            }
            sleep(PAUSE).await;
            let round = self.reports.backlog.lock().take_round();
            stream::iter(round).for_each_concurrent(REQUESTS_AT_ONCE, |news| self.check_or_defer(news)).await;
            if Instant::now() >= next_rescan {
                let pause = self.rescan_next().await;
                next_rescan = Instant::now() + pause;
            }
        }
    }

    /// Checks a report's new entries, and leaves to a rescan what they cannot settle.
    async fn check_or_defer(&self, news: Report) {
        let namespace = news.namespace.clone();
        match self.check(news).await {
            Ok(Agreement::Agreed) => return,
            Ok(Agreement::Disputed) => {}
            Err(error) => tracing::warn!(namespace, error = format!("{error:#}"), "a report was not recorded yet"),
        }
        self.reports.backlog.lock().ask_for_rescan(&namespace);
    }

    async fn check(&self, news: Report) -> Result<Agreement> {
        let Namespace { name: namespace, workloads, rejected, .. } = census::of_report(self.api, news).await?;
        self.count(&namespace, rejected);
        let mut agreement = Agreement::Agreed;
        for (workload, observed) in workloads {
            let stored = self.api.get_text(&INVENTORIES.path(&namespace, &inventory_name(&workload))).await?;
            let stored = stored.map(|text| serde_json::from_str(text.get())).transpose()?;
            let comparison = Comparison { workload, observed, stored };
            if self.writer.record(&namespace, comparison, View::OneNode).await? == Agreement::Disputed {
                agreement = Agreement::Disputed;
            }
        }
        Ok(agreement)
    }

    /// Rescans the namespace whose turn it is, and returns how long the next must wait.
    async fn rescan_next(&self) -> Duration {
        let Some(namespace) = self.reports.backlog.lock().take_rescan() else { return Duration::ZERO };
        let began = Instant::now();
        if let Err(error) = self.rescan(&namespace, Expiry::NotDue).await {
            self.rescan_again(&namespace, &error);
        }
        let pause = began.elapsed() * PAUSE_FACTOR;
        let is_back = self.reports.backlog.lock().awaits_rescan(&namespace);
        if is_back { pause.max(RETRY_INTERVAL) } else { pause }
    }

    fn rescan_again(&self, namespace: &str, error: &anyhow::Error) {
        tracing::warn!(namespace, error = format!("{error:#}"), "findings were not recorded, and will be tried again");
        self.reports.backlog.lock().ask_for_rescan(namespace);
    }

    /// Rescans the whole scope. Where that names its namespaces, one that cannot be read holds up no other.
    async fn rescan_all(&self, expiry: Expiry) -> Result<()> {
        let Some(watched) = self.settings.scope.watched() else { return self.rescan("", expiry).await };
        for namespace in self.api.existing(Some(watched)).await {
            if let Err(error) = self.rescan(namespace, expiry).await {
                self.rescan_again(namespace, &error);
            }
        }
        Ok(())
    }

    /// Rescans one namespace, or the whole cluster if the name is empty. A write that fails holds up no other namespace.
    async fn rescan(&self, namespace: &str, expiry: Expiry) -> Result<()> {
        let mut census = Census::new(self.api, namespace);
        while let Some(namespace) = census.next().await? {
            let name = namespace.name.clone();
            if let Err(error) = self.record_all(namespace, expiry).await {
                self.rescan_again(&name, &error);
            }
        }
        Ok(())
    }

    async fn record_all(&self, namespace: Namespace, expiry: Expiry) -> Result<()> {
        let Namespace { name: namespace, workloads, rejected, inventories } = namespace;
        self.count(&namespace, rejected);
        let mut stored: BTreeMap<_, _> = inventories.into_iter().map(|it| (it.metadata.name.clone(), it)).collect();
        let mut comparisons = Vec::new();
        for (workload, observed) in workloads.into_iter().filter(|(_, observed)| observed.is_alive()) {
            comparisons.push(Comparison { stored: stored.remove(&inventory_name(&workload)), workload, observed });
        }
        let record = |comparison| self.writer.record(&namespace, comparison, View::AllPods);
        // Each workload gets its turn, even if an earlier one's write has failed.
        let outcomes: Vec<_> = stream::iter(comparisons).map(record).buffered(REQUESTS_AT_ONCE).collect().await;
        let agreements = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        self.reports.backlog.lock().set_disputed(&namespace, agreements.contains(&Agreement::Disputed));
        if expiry == Expiry::Due {
            self.expire(&namespace, stored.into_values().collect()).await?;
        }
        Ok(())
    }

    /// Decides the fate of a namespace's inventories whose workloads have no pods.
    async fn expire(&self, namespace: &str, inventories: Vec<Stored>) -> Result<()> {
        let mut workloads = Workloads::new(self.api, namespace);
        let (mut judged, mut idle) = (Vec::new(), Vec::new());
        for stored in inventories {
            if let Some(presence) = workloads.presence(&stored.spec.workload).await {
                idle.push(Idle::new(&stored.spec, presence));
                judged.push(stored);
            }
        }
        let fates = expire(&idle, Timestamp::now());
        let settle = |(stored, fate)| self.writer.settle(namespace, stored, fate);
        stream::iter(judged.into_iter().zip(fates)).map(settle).buffered(REQUESTS_AT_ONCE).try_collect().await
    }

    /// Counts the entries that were not believed, and logs each node and reason once in a while.
    fn count(&self, namespace: &str, rejected: BTreeMap<Rejection, usize>) {
        for (rejection, count) in rejected {
            let reason = rejection.doubt.name();
            self.metrics.inventory_rejected.get_or_create(&[("reason", reason)]).inc_by(count as u64);
            let mut logged = self.logged.lock();
            if logged.len() < MAX_LOGGED && logged.insert(rejection.clone()) {
                tracing::warn!(node = rejection.node, namespace, reason, count, "entries of a report are not believed");
            }
        }
    }
}
