//! The leader's survey of the fleet: metrics, the policies' status, and repair for the policies that opt in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::policy::{self, Policy};
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::repair::{Batch, DEFAULT_TIMEOUT, Outcome, Selection};
use binnacle_plan::survey::Tally;
use serde::Serialize;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::changes::Changes;
use super::metrics::Metrics;
use crate::cluster::survey::repair::Repair;
use crate::cluster::survey::{Row, Summary, Survey};

const POLICIES: Resource<'_> = Resource::new(policy::API_VERSION, policy::PLURAL);
/// The wait before each survey. It gathers a burst of changes, and lets every replica's webhook see them first.
const DEBOUNCE: Duration = Duration::from_secs(2);

/// The loop that surveys the fleet for one term as leader.
pub struct Surveyor<'a> {
    pub api: &'a Api,
    pub settings: &'a Arc<Settings>,
    pub metrics: &'a Metrics,
    /// The leader's identity, for the audit records.
    pub actor: &'a str,
    /// The time between surveys while no policy changes.
    pub interval: Duration,
}

/// When the next survey is due.
#[derive(PartialEq)]
enum NextSurvey {
    /// A workload was restarted, which has outdated the counts.
    AtOnce,
    AfterInterval,
}

impl Surveyor<'_> {
    /// Surveys when a policy changes, and at each interval. It never returns.
    pub async fn run(&self) {
        let edited = Changes::of_spec();
        let watch = Watch { resource: POLICIES, namespaces: None, labels: None, metadata_only: true, optional: true };
        let watch = watch.fill(&Store::default(), self.api, &Readiness::default(), edited.clone());
        let surveys = async {
            loop {
                sleep(DEBOUNCE).await;
                // This survey sees the edits so far, so they need not cause another.
                edited.take();
                match self.survey().await {
                    Ok(NextSurvey::AtOnce) => continue,
                    Ok(NextSurvey::AfterInterval) => {}
                    Err(error) => tracing::warn!(error = format!("{error:#}"), "the survey of workloads failed"),
                }
                drop(timeout(self.interval, edited.next()).await);
            }
        };
        tokio::join!(watch, surveys);
    }

    async fn survey(&self) -> Result<NextSurvey> {
        let listed = self.api.list(&POLICIES.path("", ""), "").await?;
        let policies = listed.into_iter().map(serde_json::from_value).collect::<Result<Vec<Policy>, _>>()?;
        let survey = Survey::new(self.api, self.settings);
        let mut tally = Tally::new(&policies);
        survey.for_each_row(None, |row| tally.add(row)).await?;
        let summary = tally.finish();

        for (state, count) in summary.totals.iter() {
            self.metrics.workloads.get_or_create(&[("state", state.name())]).set(i64::from(count));
        }
        for (policy, status) in summary.desired_statuses() {
            if policy.status.as_ref() != Some(&status) {
                self.patch_status(policy, &status).await?;
            }
        }

        let repair =
            Repair { survey: &survey, actor: self.actor, selection: Selection::InBulk, timeout: DEFAULT_TIMEOUT };
        let mut next = NextSurvey::AfterInterval;
        for policy in policies.iter().filter(|policy| policy.repairs()) {
            let wanted = self.repair(&repair, policy, &summary).await?;
            if wanted == NextSurvey::AtOnce {
                next = wanted;
            }
        }
        Ok(next)
    }

    /// Restarts the workloads of one policy that are due, unless an earlier restart halts its repair.
    async fn repair(&self, repair: &Repair<'_>, policy: &Policy, summary: &Summary<'_>) -> Result<NextSurvey> {
        for row in summary.recovered(policy) {
            repair.unmark(row).await?;
        }
        let due = summary.due(policy);
        let mut batch = Batch::for_policy(due.len());
        while let Some(index) = batch.start_next() {
            if self.was_edited_or_deleted(policy).await? {
                break;
            }
            let outcome = self.restart(repair, policy, due[index]).await?;
            batch.finish(&outcome);
        }
        if batch.fixed() > 0 || batch.is_stopped() { Ok(NextSurvey::AtOnce) } else { Ok(NextSurvey::AfterInterval) }
    }

    /// Restarts one workload. The policy's status names it from before the restart until that is confirmed.
    async fn restart(&self, repair: &Repair<'_>, policy: &Policy, row: &Row) -> Result<Outcome> {
        self.patch_status(policy, &Restarted { restarted: &row.restart_key() }).await?;
        let outcome = repair.restart(row).await;
        if !outcome.is_unconfirmed() {
            self.patch_status(policy, &Restarted { restarted: "" }).await?;
        }
        let workload = row.id.to_string();
        match &outcome {
            Outcome::Fixed => {}
            Outcome::LeftAlone(reason) => tracing::warn!(workload, why = reason.to_string(), "not repaired"),
            Outcome::NotFixed(problem) => tracing::warn!(workload, why = problem.to_string(), "the repair is halted"),
            Outcome::Failed(failure) => tracing::warn!(workload, why = failure.to_string(), "the repair is halted"),
        }
        Ok(outcome)
    }

    async fn was_edited_or_deleted(&self, policy: &Policy) -> Result<bool> {
        let Some(live) = self.api.get(&POLICIES.path("", policy.name())).await? else { return Ok(true) };
        Ok(serde_json::from_value::<Policy>(live)?.generation() != policy.generation())
    }

    async fn patch_status(&self, policy: &Policy, fields: &impl Serialize) -> Result<()> {
        let path = POLICIES.path("", policy.name()) + "/status";
        self.api.merge(&path, &json!({"status": fields})).await?;
        Ok(())
    }
}

/// A patch of [`policy::Status::restarted`] alone.
#[derive(Serialize)]
struct Restarted<'a> {
    restarted: &'a str,
}
