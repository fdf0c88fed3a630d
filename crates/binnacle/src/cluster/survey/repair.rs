//! Makes the requests that [`binnacle_plan::repair::Restart`] asks for. It decides nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use binnacle_api::audit::{self, Cause};
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_daemon::api::{self, Api, Deletion};
use binnacle_plan::Settings;
use binnacle_plan::fleet::{Evidence, PreloadedPod, Verdicts, WorkloadId};
use binnacle_plan::pod::{Owner, PodJson};
use binnacle_plan::repair::{
    Action, Identity, Look, Mark, Observation, Outcome, Pod, Progress, Purpose, Restart, Role,
};
use binnacle_plan::rollback::Hold;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::listing::Listing;
use super::logs::Logs;
use super::owners::{Owners, label_selector};
use super::{Survey, UNFINISHED};
use crate::audit::{Change, Journal};
use crate::cluster::authorship::Additions;
use crate::cluster::events::{Event, Severity};
use crate::cluster::{holds, rollouts};
use crate::manifests::workload::WorkloadKind;
use crate::output::report;
use crate::well_known::PODS;

/// How long the restarts that are under way share what one of them has read for its plan.
const FACTS_LIFETIME: Duration = Duration::from_millis(900);
const FORBIDDEN: Option<u16> = Some(403);

/// Restarts workloads, and watches them.
pub struct Repair {
    api: Api,
    settings: Arc<Settings>,
    /// Who does it, for the audit records.
    actor: String,
    /// Whether a person runs it. Verdicts are then read from logs too, which the leader has no right to.
    is_for_user: bool,
    /// The survey that plans were last made with, and when it began.
    recent: Mutex<Option<(Instant, Arc<Survey>)>>,
}

impl Survey {
    /// The means to repair the same cluster, by the same settings.
    pub fn repair(&self, actor: &str) -> Repair {
        Repair {
            api: self.api.clone(),
            settings: self.settings.clone(),
            actor: actor.into(),
            is_for_user: self.closer_look.is_some(),
            recent: Mutex::default(),
        }
    }
}

impl Repair {
    /// The cluster.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Takes one workload's restart to its end, and calls `show` whenever it begins to wait for something else.
    pub async fn restart(&self, role: Role<'_>, show: impl Fn(&Progress)) -> Outcome {
        let id = role.id();
        let mut restart = Restart::new(role);
        let mut shown = None;
        loop {
            let result = match restart.action() {
                Action::Look { after } => self.look(id, after).await,
                Action::ListMarks { after } => self.list_marks(id, after).await,
                Action::DryRun { pod } => self.dry_run(id, &pod).await,
                Action::Patch { workload, patch, purpose } => self.patch(id, workload, patch, purpose).await,
                Action::DeletePod(pod) => self.delete_pod(id, &pod.identity).await,
                Action::CreateHolds(holds) => self.create_holds(holds).await,
                Action::ReadVerdicts(pod) => Ok(self.read_verdicts(id, pod).await),
                Action::Finish(outcome) => return outcome.clone(),
            };
            let observation = result.unwrap_or_else(|error| Observation::Error(format!("{error:#}")));
            restart.observe(observation, Timestamp::now());
            if let Some(progress) = restart.progress().filter(|progress| shown.as_ref() != Some(progress)) {
                show(&progress);
                shown = Some(progress);
            }
        }
    }

    /// Hands over each Deployment, StatefulSet, DaemonSet and Rollout that a label selector matches.
    ///
    /// An empty namespace stands for the whole cluster.
    pub async fn for_each_labelled(
        &self,
        namespace: &str,
        labels: &str,
        mut visit: impl FnMut(WorkloadId, &Value),
    ) -> Result<(), api::Error> {
        for kind in WorkloadKind::RESTARTABLE {
            let mut pages = Listing::of_kind(&self.api, kind, namespace).labelled(labels);
            while let Some(page) = pages.take_before(None).await? {
                for workload in page.iter().filter_map(|text| serde_json::from_str(text.get()).ok()) {
                    visit(WorkloadId::of(kind.name, &workload), &workload);
                }
            }
        }
        Ok(())
    }

    async fn look(&self, id: &WorkloadId, after: Duration) -> Result<Observation> {
        sleep(after).await;
        let Some(workload) = self.api.get(&path_of(id)?).await? else { return Ok(Observation::Gone) };
        let workload = rollouts::completed(&self.api, workload).await?;
        let (pods, additions) = self.pods_of(id, &workload).await?;
        let plan = self.recent_survey().plan_template(kind_of(id)?, &additions.added_to(&workload)).await?;
        let (holds, has_rollback) = (self.holds().await?, self.settings.rollback);
        Ok(Observation::Looked(Box::new(Look { workload, pods, plan, holds, has_rollback })))
    }

    /// Listing only the workload's own pods keeps a repair of many workloads linear.
    async fn pods_of(&self, id: &WorkloadId, workload: &Value) -> Result<(Vec<Pod>, Additions)> {
        let mut pages = self.api.pages(PODS.path(&id.namespace, ""), UNFINISHED).labelled(&label_selector(workload));
        let mut owners = Owners::new(&self.api);
        let (mut pods, mut additions) = (Vec::new(), Additions::default());
        while let Some(page) = pages.next().await? {
            for text in &page {
                let pod: PodJson<'_> = serde_json::from_str(text.get())?;
                if pod.metadata.deletion_timestamp.is_empty() && owners.part_of(&pod).await == *id {
                    additions.observe(&pod, text.get());
                    pods.push(Pod::read(&pod, text.get())?);
                }
            }
        }
        Ok((pods, additions))
    }

    fn recent_survey(&self) -> Arc<Survey> {
        let mut recent = self.recent.lock();
        recent.take_if(|(began, _)| began.elapsed() > FACTS_LIFETIME);
        let begin = || {
            let survey = Survey::new(&self.api, &self.settings);
            (Instant::now(), if self.is_for_user { survey.thorough() } else { survey }.into())
        };
        recent.get_or_insert_with(begin).1.clone()
    }

    async fn holds(&self) -> Result<Vec<Hold>> {
        match holds::list(&self.api).await {
            Err(error) if error.code == FORBIDDEN => Ok(Vec::new()),
            listed => Ok(listed?),
        }
    }

    /// Lists the marks in the operator's scope, or in the workload's own namespace for a user who may see no more.
    async fn list_marks(&self, id: &WorkloadId, after: Duration) -> Result<Observation> {
        sleep(after).await;
        let mut marks = Vec::new();
        let mut keep = |id, workload: &Value| marks.extend(Mark::of(workload).map(|mark| (id, mark)));
        let mut was_refused = false;
        for namespace in self.settings.scope.watched().unwrap_or(vec![""]) {
            match self.for_each_labelled(namespace, keys::REPAIRING, &mut keep).await {
                Err(error) if error.code == FORBIDDEN => was_refused = true,
                listed => listed?,
            }
        }
        if was_refused {
            self.for_each_labelled(&id.namespace, keys::REPAIRING, &mut keep).await?;
        }
        Ok(Observation::Marks { marks, holds: self.holds().await? })
    }

    async fn read_verdicts(&self, id: &WorkloadId, pod: &PreloadedPod) -> Observation {
        let mut verdicts = Verdicts::default();
        verdicts.add_forecasts(pod);
        if self.is_for_user {
            let logs = Logs::new(&self.api);
            logs.read(&id.namespace, pod, &mut verdicts).await;
            if let Some(warning) = logs.warning() {
                report("warning", format_args!("{id}: {warning}"));
            }
        }
        Observation::Verdicts(verdicts)
    }

    async fn dry_run(&self, id: &WorkloadId, pod: &Value) -> Result<Observation> {
        let admitted = match self.api.dry_run().create(&PODS.path(&id.namespace, ""), pod).await {
            Ok(admitted) => admitted.to_string(),
            Err(error) => return Ok(Observation::Rejected(error.cause)),
        };
        Ok(Observation::Admitted(Evidence::of(&serde_json::from_str(&admitted)?)?))
    }

    async fn patch(&self, id: &WorkloadId, workload: &Value, patch: &Value, purpose: &Purpose) -> Result<Observation> {
        let (kind, path) = (kind_of(id)?, path_of(id)?);
        let write = self.api.merge(&path, patch);
        let written = match purpose {
            Purpose::DryRun => self.api.dry_run().merge(&path, patch).await,
            Purpose::Restart => self.audited(audit::Action::Update, kind.name, &path, workload, write).await,
            Purpose::Mark | Purpose::Repaired(_) => write.await,
        };
        // Of all who watch a restart, only one takes its mark off, so there is one Event.
        if let (Purpose::Repaired(message), Ok(_)) = (purpose, &written) {
            self.write_event(id, kind, workload, message).await;
        }
        written.map(Observation::Patched).or_else(refusal)
    }

    async fn delete_pod(&self, id: &WorkloadId, pod: &Identity) -> Result<Observation> {
        let Identity { name, uid, resource_version } = pod;
        let path = PODS.path(&id.namespace, name);
        let metadata =
            json!({"namespace": id.namespace, "name": name, "uid": uid, "resourceVersion": resource_version});
        let deletion = Deletion { uid: Some(uid), resource_version: Some(resource_version), ..Deletion::default() };
        let write = self.api.delete_existing(&path, deletion);
        match self.audited(audit::Action::Delete, "Pod", &path, &json!({"metadata": metadata}), write).await {
            Err(error) if !error.is_not_found() => refusal(error),
            _ => Ok(Observation::Done),
        }
    }

    async fn create_holds(&self, wanted: &[Hold]) -> Result<Observation> {
        for hold in wanted {
            holds::create(&self.api, &self.settings, &self.actor, hold).await?;
        }
        Ok(Observation::Done)
    }

    async fn audited(
        &self,
        action: audit::Action,
        kind: &str,
        path: &str,
        object: &Value,
        write: impl Future<Output = Result<Value, api::Error>>,
    ) -> Result<Value, api::Error> {
        let change = Change { action, kind, path, object, owner: None, reason: Cause::Repaired };
        Journal::new(&self.api, &self.settings, &self.actor).audited_alone(change, write).await
    }

    async fn write_event(&self, id: &WorkloadId, kind: &WorkloadKind, workload: &Value, message: &str) {
        let event = Event {
            namespace: id.namespace.as_str().into(),
            about: Owner {
                api_version: kind.api_version().into(),
                kind: kind.name.into(),
                name: id.name.as_str().into(),
                uid: workload["metadata"]["uid"].text().into(),
            },
            reason: "InstrumentationRepaired",
            message: message.into(),
        };
        if let Err(error) = event.write(&self.api, Severity::Normal).await {
            report("warning", format_args!("{id}: its Event was not written: {error}"));
        }
    }
}

/// What a write that failed comes to, if it certainly was not made.
fn refusal(error: api::Error) -> Result<Observation> {
    if error.is_conflict() {
        Ok(Observation::Conflict)
    } else if error.is_refusal() {
        Ok(Observation::Rejected(error.cause))
    } else {
        Err(error.into())
    }
}

fn kind_of(id: &WorkloadId) -> Result<&'static WorkloadKind> {
    WorkloadKind::restartable(&id.kind).context("it is not a workload")
}

fn path_of(id: &WorkloadId) -> Result<String> {
    Ok(kind_of(id)?.resource.path(&id.namespace, &id.name))
}
