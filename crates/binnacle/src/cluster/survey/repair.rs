//! Restarts one workload: a dry-run pod first, then the rollout, then a look at the new pods.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_api::audit::{Action, Cause};
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_plan::fleet::{self, Evidence};
use binnacle_plan::pod::{Owner, Plan};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::successor::next_pod;
use super::{PODS, Row, Survey};
use crate::audit::{Change, Journal};
use crate::manifests::workload::WorkloadKind;
use crate::operator::events::{self, Event};

pub const ROLLOUT_PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_secs(1);

pub struct Repair<'a> {
    pub survey: &'a Survey,
    pub actor: &'a str,
    pub patience: Duration,
}

pub enum Repaired {
    Cured,
    /// It was not touched, and why.
    LeftAlone(String),
    /// Its new pods are ready, and still not as intended.
    NotCured(String),
}

impl Repair<'_> {
    /// Fails if the rollout does not become ready, after which nothing else should be restarted.
    pub async fn restart(&self, row: &Row, named: bool) -> Result<Repaired> {
        let (api, id) = (&self.survey.api, &row.id);
        let kind = WorkloadKind::called(&id.kind).context("it is not a workload")?;
        let path = kind.resource.path(&id.namespace, &id.name);
        let Some(before) = api.get(&path).await? else { return Ok(Repaired::LeftAlone("it is gone".into())) };
        let plan = self.survey.plan(kind, &row.restart.additions.added_to(&before)).await?;
        let intent = fleet::intent(&plan);
        let changed = (intent != row.restart.intent).then_some("it has changed since the plan was made");
        if let Some(obstacle) = changed.or(fleet::obstacle(&before, &intent, named)) {
            return Ok(Repaired::LeftAlone(obstacle.into()));
        }
        if let Err(error) = self.rehearse(row, &before, &plan).await {
            return Ok(Repaired::LeftAlone(format!("{error:#}")));
        }
        // The mark goes on with the restart and comes off with the cure, so that not even a crash can cause a loop.
        let patch = json!({
            "metadata": {"resourceVersion": before["metadata"]["resourceVersion"], "annotations": {keys::REPAIRING: intent}},
            "spec": {"template": {"metadata": {"annotations": {keys::RESTARTED_AT: Timestamp::now().to_string()}}}},
        });
        let reason = Cause::Repaired;
        let change =
            Change { action: Action::Update, kind: kind.name, path: &path, object: &before, owner: None, reason };
        let journal = Journal::new(api, &self.survey.settings, self.actor);
        match journal.audited_alone(change, api.merge(&path, &patch)).await {
            Err(error) if error.is_conflict() => return Ok(Repaired::LeftAlone("it is changing; try again".into())),
            Err(error) if error.code.is_some_and(|code| code < 500) => return Ok(Repaired::LeftAlone(error.cause)),
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
        let uid = before["metadata"]["uid"].text().into();
        let about = Owner { api_version: kind.resource.0.into(), kind: kind.name.into(), name: id.name.clone(), uid };
        let message = format!("restarted, because it was {}: {}", row.state.name(), row.detail);
        let event = Event { namespace: id.namespace.clone(), about, reason: "InstrumentationRepaired", message };
        if let Err(error) = events::write(api, "Normal", &event).await {
            crate::commands::report("warning", format_args!("{id}: its Event was not written: {error}"));
        }
        let undo = format!("kubectl -n {} rollout undo {}/{}", id.namespace, id.kind.to_lowercase(), id.name);
        if let Err(cause) = self.await_rollout(&path).await {
            bail!(
                "{id} did not become ready: {cause}. To undo the restart: `{undo}`. Its next pods are injected all the same, so mend the config or opt out too"
            );
        }
        let pods = self.survey.pods_of(id, &before).await?;
        let (state, detail) = pods.judge(&plan);
        if state.needs_restart() {
            return Ok(Repaired::NotCured(format!("it is still {}: {detail}", state.name())));
        }
        self.unmark(row).await?;
        Ok(Repaired::Cured)
    }

    pub async fn unmark(&self, Row { id, .. }: &Row) -> Result<()> {
        let path =
            WorkloadKind::called(&id.kind).context("it is not a workload")?.resource.path(&id.namespace, &id.name);
        self.survey.api.merge(&path, &json!({"metadata": {"annotations": {keys::REPAIRING: null}}})).await?;
        Ok(())
    }

    async fn rehearse(&self, row: &Row, workload: &Value, plan: &Plan) -> Result<()> {
        let path = PODS.path(&row.id.namespace, "") + "?dryRun=All";
        let pod = self.survey.api.create(&path, &next_pod(workload, row.restart.owner.as_ref())).await;
        let pod = pod.map_err(|error| anyhow::anyhow!("a dry-run pod was refused: {}", error.cause))?.to_string();
        let (state, detail) = fleet::judge(plan, &[Evidence::of(&serde_json::from_str(&pod)?)?].into());
        ensure!(
            !state.needs_restart(),
            "a dry-run pod came back {} ({detail}); is the operator running?",
            state.name()
        );
        Ok(())
    }

    async fn await_rollout(&self, path: &str) -> Result<()> {
        let started = Instant::now();
        loop {
            let cause = match self.survey.api.get(path).await {
                Ok(Some(workload)) if fleet::is_rolled_out(&workload) => return Ok(()),
                Ok(Some(_)) => "its rollout has not finished".into(),
                Ok(None) => bail!("it was deleted"),
                Err(error) => error.to_string(),
            };
            ensure!(started.elapsed() < self.patience, "after {} s, {cause}", self.patience.as_secs());
            sleep(POLL).await;
        }
    }
}
