//! Makes the requests that [`binnacle_plan::repair::Restart`] asks for. It decides nothing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use binnacle_api::audit::{self, Cause};
use binnacle_api::json::Lenient;
use binnacle_plan::RolloutKind;
use binnacle_plan::fleet::Evidence;
use binnacle_plan::pod::Owner;
use binnacle_plan::repair::{self, Action, Observation, Outcome, Restart, Selection};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{Row, Survey};
use crate::audit::{Change, Journal};
use crate::cluster::events::{Event, Severity};
use crate::manifests::workload::WorkloadKind;
use crate::output::report;
use crate::well_known::PODS;

/// Restarts workloads that a survey found.
pub struct Repair<'a> {
    pub survey: &'a Survey,
    /// Who does it, for the audit records.
    pub actor: &'a str,
    /// How the workloads were picked.
    pub selection: Selection,
    /// How long each rollout may take.
    pub timeout: Duration,
}

impl Repair<'_> {
    /// Restarts one workload, and waits for its rollout.
    pub async fn restart(&self, row: &Row) -> Outcome {
        let mut restart = Restart::new(&row.id, &row.repair, self.selection, self.timeout);
        loop {
            let result = match restart.action() {
                Action::Plan => self.plan(row).await,
                Action::DryRun { workload } => self.dry_run(row, workload).await,
                Action::Restart { workload } => self.write_restart(row, workload).await,
                Action::ReadWorkload { after } => self.read_workload(row, after).await,
                Action::ReadPods { workload } => self.read_pods(row, workload).await,
                Action::Unmark => self.unmark(row).await.map(|()| Observation::Written),
                Action::Finish(outcome) => return outcome.clone(),
            };
            let observation = result.unwrap_or_else(|error| Observation::Error(format!("{error:#}")));
            restart.observe(observation, Instant::now());
        }
    }

    /// Takes the mark of a restart off a workload.
    pub async fn unmark(&self, row: &Row) -> Result<()> {
        self.survey.api.merge(&path_of(row)?, &repair::unmark_patch()).await?;
        Ok(())
    }

    async fn plan(&self, row: &Row) -> Result<Observation> {
        let Some(workload) = self.survey.api.get(&path_of(row)?).await? else { return Ok(Observation::Gone) };
        let plan = self.survey.plan_template(kind_of(row)?, &row.sample.additions.added_to(&workload)).await?;
        Ok(Observation::Planned { workload, plan: Box::new(plan) })
    }

    async fn dry_run(&self, row: &Row, workload: &Value) -> Result<Observation> {
        let path = PODS.path(&row.id.namespace, "");
        let pod = repair::next_pod(workload, row.sample.owner.as_ref());
        let admitted = match self.survey.api.dry_run().create(&path, &pod).await {
            Ok(admitted) => admitted.to_string(),
            Err(error) => return Ok(Observation::Rejected(error.cause)),
        };
        let evidence = Evidence::of(&serde_json::from_str(&admitted)?)?;
        Ok(Observation::Pods(vec![evidence.into()]))
    }

    async fn write_restart(&self, row: &Row, workload: &Value) -> Result<Observation> {
        let api = &self.survey.api;
        let kind = kind_of(row)?;
        let path = path_of(row)?;
        let patch = repair::restart_patch(workload, &row.repair.intent, &Timestamp::now().to_string());
        let change = Change {
            action: audit::Action::Update,
            kind: kind.name,
            path: &path,
            object: workload,
            owner: None,
            reason: Cause::Repaired,
        };
        let journal = Journal::new(api, &self.survey.settings, self.actor);
        match journal.audited_alone(change, api.merge(&path, &patch)).await {
            Ok(_) => {
                self.write_event(row, kind, workload).await;
                Ok(Observation::Written)
            }
            Err(error) if error.is_conflict() => Ok(Observation::Conflict),
            Err(error) if error.is_refusal() => Ok(Observation::Rejected(error.cause)),
            Err(error) => Err(error.into()),
        }
    }

    async fn write_event(&self, row: &Row, kind: &WorkloadKind, workload: &Value) {
        let event = Event {
            namespace: row.id.namespace.clone(),
            about: Owner {
                api_version: kind.api_version().into(),
                kind: kind.name.into(),
                name: row.id.name.clone(),
                uid: workload["metadata"]["uid"].text().into(),
            },
            reason: "InstrumentationRepaired",
            message: format!("restarted, because it was {}: {}", row.state.name(), row.detail),
        };
        if let Err(error) = event.write(&self.survey.api, Severity::Normal).await {
            report("warning", format_args!("{}: its Event was not written: {error}", row.id));
        }
    }

    async fn read_workload(&self, row: &Row, after: Duration) -> Result<Observation> {
        tokio::time::sleep(after).await;
        let workload = self.survey.api.get(&path_of(row)?).await?;
        Ok(workload.map_or(Observation::Gone, Observation::Workload))
    }

    async fn read_pods(&self, row: &Row, workload: &Value) -> Result<Observation> {
        Ok(Observation::Pods(self.survey.pods_of(&row.id, workload).await?.evidence))
    }
}

fn kind_of(row: &Row) -> Result<&'static WorkloadKind> {
    RolloutKind::named(&row.id.kind).map(WorkloadKind::of_rollout).context("it is not a workload")
}

fn path_of(row: &Row) -> Result<String> {
    Ok(kind_of(row)?.resource.path(&row.id.namespace, &row.id.name))
}
