//! Makes the requests of rollback's actions.

use binnacle_api::audit::{self, Cause};
use binnacle_api::hold::Blame;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Deletion, Error};
use binnacle_plan::Settings;
use binnacle_plan::health::{Controller, PodHealth};
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::rollback::{self, Action, Hold};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::pacing::Outcome;
use crate::audit::{Change, Journal};
use crate::cluster::events::Severity;
use crate::cluster::holds::{self, Writer};
use crate::operator::metrics::Metrics;
use crate::well_known::{PODS, fact_resource};

/// Carries out actions.
pub struct Executor<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
    /// The leader's identity, for the audit records.
    pub actor: &'a str,
}

impl Executor<'_> {
    /// Carries out one action. A failure is logged and counted.
    pub async fn execute(&self, action: &Action<'_>) -> Outcome {
        match self.attempt(action).await {
            Ok(outcome) => outcome,
            // The object has changed, so the next decision may be another.
            Err(error) if error.is_conflict() => Outcome::Done,
            Err(error) => {
                self.metrics.rollback_errors.inc();
                tracing::error!(%error, "a step of a rollback failed and will be retried");
                Outcome::Failed
            }
        }
    }

    async fn attempt(&self, action: &Action<'_>) -> Result<Outcome, Error> {
        let writer = Writer { api: self.api, settings: self.settings, actor: self.actor };
        match action {
            Action::Withhold(hold) => {
                holds::create(self.api, self.settings, self.actor, hold).await?;
                tracing::warn!(hold = hold.name, "{}", hold.summary());
            }
            Action::ReportNoRoom(hold) => {
                let message = format!(
                    "{} is not withheld, because there are too many holds; `binnacle retry` deletes some: {}",
                    hold.spec.injection, hold.spec.message
                );
                return Ok(self.report(hold, message).await);
            }
            Action::Replace { hold, pod, total } => return self.replace(hold, pod, *total).await,
            Action::Judge(hold, blame) => {
                let was_written = writer.update(hold, Cause::BlameChecked, |spec| spec.blame = *blame).await?;
                if was_written && *blame == Blame::Cleared {
                    let message =
                        format!("a pod fails without {} too, so it is no longer withheld", hold.spec.injection);
                    holds::announce(self.api, self.settings, hold, Severity::Normal, "InstrumentationCleared", message)
                        .await;
                }
            }
            Action::End(hold, ending) => {
                writer.delete(hold, Cause::HoldEnded).await?;
                tracing::info!(hold = hold.name, why = %ending, "a hold has ended");
            }
        }
        Ok(Outcome::Done)
    }

    /// Deletes a pod, unless it has changed since the cache saw it, or changes before the request arrives.
    async fn replace(&self, hold: &Hold, name: &str, total: usize) -> Result<Outcome, Error> {
        let Some(workload) = hold.workload() else { return Ok(Outcome::Done) };
        let path = PODS.path(&workload.namespace, name);
        let Some(pod) = self.api.get(&path).await? else { return Ok(Outcome::Done) };
        let health = PodHealth::of(&pod);
        if *health.workload() != workload || !rollback::may_replace(hold, &health, Timestamp::now()) {
            return Ok(Outcome::Done);
        }
        if health.controller() == Controller::Job && !rollback::job_can_spare(&self.job_of(&pod).await?, total) {
            let message =
                format!("pod {name} is not replaced, because its Job could fail for that: {}", hold.spec.message);
            return Ok(self.report(hold, message).await);
        }
        let change = Change {
            action: audit::Action::Delete,
            kind: "Pod",
            path: &path,
            object: &pod,
            owner: holds::owner_of(hold),
            reason: Cause::RolledBack,
        };
        let deletion = Deletion { resource_version: pod["metadata"]["resourceVersion"].as_str(), ..Deletion::of(&pod) };
        let journal = Journal::new(self.api, self.settings, self.actor);
        match journal.audited_alone(change, self.api.delete_existing(&path, deletion)).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(Outcome::Done),
        }
    }

    /// The Job of a pod, or null if that is gone.
    async fn job_of(&self, pod: &Value) -> Result<Value, Error> {
        let metadata = &pod["metadata"];
        let (namespace, name) = (metadata["namespace"].text(), metadata["ownerReferences"][0]["name"].text());
        Ok(self.api.get(&fact_resource(Kind::Job).path(namespace, name)).await?.unwrap_or_default())
    }

    /// Says that a pod stays broken.
    async fn report(&self, hold: &Hold, message: String) -> Outcome {
        self.metrics.rollback_errors.inc();
        tracing::error!(hold = hold.name, "{message}");
        holds::announce(self.api, self.settings, hold, Severity::Warning, "RollbackIncomplete", message).await;
        Outcome::Reported
    }
}
