//! The leader's survey of the fleet: metrics, the policies' status, and repair for the policies that opt in.
//!
//! ```text
//! watches, the interval, a window --> survey --> metrics and status
//!                    ^                   |
//!                    |                   v
//!                    +------------- repairs, which run beside the surveys
//! ```

mod repairs;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_api::policy::Policy;
use binnacle_api::{crds, keys};
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::survey::{PolicySummary, Tally};
use futures::future::join_all;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::time::{sleep, timeout};

use self::repairs::{POLICIES, Repairs};
use super::changes::Changes;
use super::metrics::{Metrics, TelemetryTotals};
use super::rest::Rest;
use crate::cluster::holds::HOLDS;
use crate::cluster::survey::{Row, Survey};
use crate::manifests::workload::WorkloadKind;
use crate::well_known::custom_resource;

/// The least wait before a survey. It gathers a burst of changes, and lets every replica's webhook see them first.
const DEBOUNCE: Duration = Duration::from_secs(2);
/// The longest wait after a survey that failed, or that found workloads newly skipped, which may only be starting.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);
/// How many pods and workloads are surveyed in one interval while nothing changes.
const OBJECTS_AT_REST: usize = 1000;

/// The loop that surveys the fleet for one term as leader.
pub struct Surveyor<'a> {
    pub api: &'a Api,
    pub settings: &'a Arc<Settings>,
    pub metrics: &'a Metrics,
    /// The leader's identity, for the audit records.
    pub actor: &'a str,
    /// The time between surveys while nothing changes.
    pub interval: Duration,
    /// The signal that starts a survey.
    pub changes: Changes,
}

impl Surveyor<'_> {
    /// Surveys when something changes that repairs depend on, and at each interval. It never returns.
    pub async fn run(&self) {
        let changes = &self.changes;
        let fill = |watch: Watch| watch.fill(&Store::default(), self.api, &Readiness::default(), changes.clone());
        let watches = join_all(self.watches().into_iter().map(fill));
        let (repairs, jobs) = Repairs::new(Survey::new(self.api, self.settings).repair(self.actor), changes.clone());
        let surveys = async {
            let mut last_took = Duration::ZERO;
            let mut rest = Rest::over_pods(OBJECTS_AT_REST, self.settings);
            loop {
                // However much changes, surveys of a large fleet take no more than half of the time.
                sleep(DEBOUNCE.max(last_took)).await;
                // This survey sees the changes so far, so they need not cause another.
                changes.take();
                let began = Instant::now();
                rest.stay_awake();
                let next_in = self.survey(&repairs, &mut rest).await.unwrap_or_else(|error| {
                    tracing::warn!(error = format!("{error:#}"), "the survey of workloads failed");
                    RETRY_INTERVAL
                });
                last_took = began.elapsed();
                drop(timeout(next_in, self.next_turn(&mut rest)).await);
            }
        };
        tokio::join!(watches, surveys, repairs.work(jobs));
    }

    /// Waits for a change that repairs depend on, or for the end of an interval that is not left out.
    async fn next_turn(&self, rest: &mut Rest) {
        while timeout(self.interval, self.changes.next()).await.is_err() && !rest.is_due() {}
    }

    /// The policies, what they inject, the holds, and the workloads that have the mark of a restart.
    fn watches(&self) -> Vec<Watch> {
        let scope = &self.settings.scope;
        let watch = |resource, namespaces, labels: Option<&str>| Watch {
            labels: labels.map(Into::into),
            metadata_only: true,
            ..Watch::of(resource, namespaces)
        };
        let mut watches = vec![
            watch(POLICIES, None, None),
            watch(HOLDS, None, None),
            watch(custom_resource(crds::Kind::Collector), scope.referable(), None),
        ];
        if self.settings.inline_instrumentation.is_none() {
            watches.push(watch(custom_resource(crds::Kind::Instrumentation), scope.referable(), None));
        }
        for kind in WorkloadKind::RESTARTABLE {
            watches.push(watch(kind.resource, scope.watched(), Some(keys::REPAIRING)));
        }
        watches
    }

    /// Surveys once, and starts the repairs that are due. It returns the longest wait until the next survey.
    async fn survey(&self, repairs: &Repairs, rest: &mut Rest) -> Result<Duration> {
        let outcomes = repairs.begin_survey();
        let listed = self.api.list(&POLICIES.path("", ""), "").await?;
        let policies = listed.into_iter().map(serde_json::from_value).collect::<Result<Vec<Policy>, _>>()?;
        let mut tally = Tally::new(&policies, &outcomes, self.settings);
        let mut telemetry = TelemetryTotals::default();
        let mut objects = 0;
        let add = |row: Row| {
            objects += 1 + row.pods;
            tally.add(&row);
            telemetry.add(&row.telemetry);
        };
        Survey::new(self.api, self.settings).for_each_row(None, add).await?;
        telemetry.publish(self.metrics);
        let now = Timestamp::now();
        let summary = tally.finish(now);

        for (state, count) in summary.totals.iter() {
            self.metrics.workloads.get_or_create(&[("state", state.name())]).set(i64::from(count));
        }
        repairs.forget(outcomes.keys().filter(|id| !summary.unsettled.contains(id)));
        let is_repairing = !summary.unsettled.is_empty() || summary.policies.iter().any(|each| !each.runs.is_empty());
        repairs.follow(summary.marked);
        let openings = policies.iter().filter_map(|policy| policy.window_opens_in(now));
        let mut next_in = openings.filter(|wait| !wait.is_zero()).min().unwrap_or(Duration::MAX);
        for PolicySummary { policy, status, runs } in summary.policies {
            if !status.skipped.is_empty() && policy.status.as_ref().is_none_or(|old| old.skipped != status.skipped) {
                next_in = next_in.min(RETRY_INTERVAL);
            }
            if policy.status.as_ref() != Some(&status) {
                let path = POLICIES.path("", policy.name()) + "/status";
                self.api.merge(&path, &json!({"status": status})).await?;
            }
            for (lane, targets) in runs {
                repairs.start(policy, lane, targets);
            }
        }
        if !is_repairing {
            rest.went_over(objects);
        }
        Ok(next_in)
    }
}
