//! The leader's survey of the fleet: metrics, the policies' status, and repair for the policies that opt in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_api::policy::{self, Status};
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::fleet::State;
use futures::FutureExt;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::metrics::Metrics;
use crate::cluster::survey::repair::{ROLLOUT_PATIENCE, Repair, Repaired};
use crate::cluster::survey::{Row, Survey};

const POLICIES: Resource<'_> = Resource(policy::API_VERSION, policy::PLURAL);
/// Gathers a burst of changes, and lets every replica's webhook see them first.
const SETTLE: Duration = Duration::from_secs(2);

pub struct Surveyor<'a> {
    pub api: &'a Api,
    pub settings: &'a Arc<Settings>,
    pub metrics: &'a Metrics,
    pub actor: &'a str,
    pub interval: Duration,
}

impl Surveyor<'_> {
    pub async fn run(&self) {
        let changed = Arc::new(Notify::new());
        let watch = Watch { resource: POLICIES, namespaces: None, labels: None, metadata_only: true, optional: true };
        let watch = watch.fill(&Store::default(), self.api, &Readiness::default(), Generations(changed.clone()));
        let surveys = async {
            loop {
                sleep(SETTLE).await;
                // This survey sees the changes so far.
                changed.notified().now_or_never();
                match self.survey().await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => tracing::warn!(error = format!("{error:#}"), "the survey of workloads failed"),
                }
                drop(timeout(self.interval, changed.notified()).await);
            }
        };
        tokio::join!(watch, surveys);
    }

    /// Whether it restarted something, which outdates its counts.
    async fn survey(&self) -> Result<bool> {
        let policies = self.api.list(&POLICIES.path("", ""), "").await?;
        let survey = Survey::new(self.api, self.settings);
        let mut totals = State::ALL.map(|state| (state, 0));
        let mut statuses = vec![Status::default(); policies.len()];
        let tally = |row: &mut Row| {
            // `kubectl rollout undo` takes the mark off a Deployment, so the policy keeps a copy.
            let restart = restart_of(row);
            row.restart.pending |= policies.iter().any(|policy| policy["status"]["restarted"] == restart);
            totals.iter_mut().for_each(|(state, count)| *count += i64::from(*state == row.state));
            policies.iter().zip(&mut statuses).for_each(|(policy, status)| count(policy, row, status));
            (row.restart.pending || row.state.needs_restart()) && policies.iter().any(repairs)
        };
        // Only what a repair may need is kept.
        let rows = survey.rows_where(None, tally).await?;
        for (state, count) in totals {
            self.metrics.workloads.get_or_create(&[("state", state.name())]).set(count);
        }
        for (policy, counts) in policies.iter().zip(statuses) {
            let status = json!(status(policy, counts, &rows));
            if status != policy["status"] {
                self.set_status(policy, status).await?;
            }
        }
        let repair = Repair { survey: &survey, actor: self.actor, patience: ROLLOUT_PATIENCE };
        let mut restarted = false;
        for policy in policies.iter().filter(|policy| repairs(policy)) {
            restarted |= self.repair(&repair, policy, &rows).await?;
        }
        Ok(restarted)
    }

    async fn set_status(&self, policy: &Value, status: Value) -> Result<()> {
        self.api.merge(&(POLICIES.path_of(policy) + "/status"), &json!({"status": status})).await?;
        Ok(())
    }

    async fn repair(&self, repair: &Repair<'_>, policy: &Value, rows: &[Row]) -> Result<bool> {
        for row in own(policy, rows).filter(|row| row.restart.pending && !halts(row)) {
            repair.unmark(row).await?;
        }
        if own(policy, rows).any(halts) {
            return Ok(false);
        }
        let mut restarted = false;
        let due = own(policy, rows).filter(|row| row.state.needs_restart() && row.restart.obstacles[0].is_none());
        for row in due {
            // Editing or deleting the policy stops the repair.
            let now = self.api.get(&POLICIES.path_of(policy)).await?.unwrap_or_default();
            if now["metadata"]["generation"] != policy["metadata"]["generation"] {
                break;
            }
            let workload = row.id.to_string();
            self.set_status(policy, json!({"restarted": restart_of(row)})).await?;
            let outcome = repair.restart(row, false).await;
            if matches!(outcome, Ok(Repaired::Cured | Repaired::LeftAlone(_))) {
                self.set_status(policy, json!({"restarted": ""})).await?;
            }
            match outcome {
                Ok(Repaired::Cured) => restarted = true,
                Ok(Repaired::LeftAlone(why)) => tracing::warn!(workload, why, "not repaired"),
                Ok(Repaired::NotCured(why)) => {
                    tracing::warn!(workload, why, "the repair is halted");
                    return Ok(true);
                }
                Err(error) => {
                    tracing::warn!(workload, why = format!("{error:#}"), "the repair is halted");
                    return Ok(true);
                }
            }
        }
        Ok(restarted)
    }
}

fn restart_of(row: &Row) -> String {
    format!("{} {}", row.id, row.restart.intent)
}

fn repairs(policy: &Value) -> bool {
    policy["spec"]["repair"] == true && policy["spec"]["preview"] != true
}

/// The workloads that a policy decides for, or did when their pods were made.
fn own<'a>(policy: &'a Value, rows: &'a [Row]) -> impl Iterator<Item = &'a Row> {
    let name = policy["metadata"]["name"].text();
    rows.iter().filter(move |row| row.policies.contains_key(name) || row.restart.earlier_policies.contains(name))
}

/// What broke or failed to cure one workload would do so to the next.
fn halts(row: &Row) -> bool {
    row.restart.pending && (row.state.needs_restart() || !row.restart.rolled_out)
}

fn count(policy: &Value, row: &Row, status: &mut Status) {
    let name = policy["metadata"]["name"].text();
    if let Some(verdict) = row.policies.get(name).or(row.previews.get(name)) {
        status.matched += 1;
        status.refused += u32::from(verdict.refused);
        status.injected += u32::from(row.policies.contains_key(name) && row.state == State::Current);
    }
}

fn status(policy: &Value, counts: Status, rows: &[Row]) -> Status {
    let mut status = Status { observed_generation: policy["metadata"]["generation"].as_i64().unwrap_or(0), ..counts };
    if let Some(row) = own(policy, rows).find(|row| halts(row)).filter(|_| repairs(policy)) {
        status.restarted = restart_of(row);
        status.message = format!("repair is halted: {} was restarted, and is not both ready and current", row.id);
    }
    status
}

#[derive(Clone)]
struct Generations(Arc<Notify>);

impl Keeper for Generations {
    type Kept = Option<i64>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, policy: Value) -> Option<i64> {
        policy["metadata"]["generation"].as_i64()
    }

    fn changed(&self, old: Option<&Option<i64>>, new: Option<&Option<i64>>) {
        if old != new {
            self.0.notify_one();
        }
    }
}
