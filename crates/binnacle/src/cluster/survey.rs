//! A survey of running workloads against what they would get now. The commands and the operator share it.
//!
//! It pages through pods and workloads side by side, so it knows the pods of only a namespace or two at a time.

mod changes;
mod listing;
mod logs;
mod owners;
mod pods;
pub mod repair;
mod row;
mod single;
mod variables;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_plan::fleet::{self, State, WorkloadId};
use binnacle_plan::pod::{Plan, PodJson, Subject};
use binnacle_plan::rollback::Hold;
use binnacle_plan::{RolloutKind, Settings};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use self::listing::{Listing, Page, namespace_of};
use self::logs::Logs;
pub use self::owners::Owners;
use self::pods::{Pods, PodsByWorkload};
pub use self::row::Row;
use self::variables::Variables;
pub use self::variables::changed_variables;
use crate::cluster::holds;
use crate::cluster::inventory::Reports;
use crate::cluster::lookup::Lookup;
use crate::cluster::vantage::Vantage;
use crate::manifests::workload::{Template, WorkloadKind};
use crate::well_known::PODS;

/// The field selector that leaves out finished pods.
const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";
/// How long the lookups for one plan may take.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);
const PLANS_AT_ONCE: usize = 16;

/// One look at the cluster's workloads. It reads each Instrumentation, policy and the like once, so it soon goes stale.
pub struct Survey {
    api: Api,
    settings: Arc<Settings>,
    lookup: Lookup,
    /// The cluster's holds once they are read, or `None` in it if they cannot be.
    holds: OnceCell<Option<Vec<Hold>>>,
    closer_look: Option<CloserLook>,
    /// Set if the operator may be asked for what the user cannot read.
    vantage: Option<Arc<Vantage>>,
}

/// What costs a request for each workload, and so is read only for a person who asks.
struct CloserLook {
    logs: Logs,
    variables: Variables,
}

impl Survey {
    /// A survey that has read nothing yet.
    pub fn new(api: &Api, settings: &Arc<Settings>) -> Self {
        Self {
            api: api.clone(),
            settings: settings.clone(),
            lookup: Lookup::remembering(api.clone(), settings.clone()),
            holds: OnceCell::new(),
            closer_look: None,
            vantage: None,
        }
    }

    /// The same survey, which also reads verdicts from logs and names the variables of stale pods that differ.
    pub fn thorough(self) -> Self {
        Self {
            closer_look: Some(CloserLook { logs: Logs::new(&self.api), variables: Variables::new(&self.api) }),
            ..self
        }
    }

    /// The same survey, for a user who may have to rely on the operator.
    pub fn seen_from(self, vantage: Arc<Vantage>) -> Self {
        Self { vantage: Some(vantage), ..self }
    }

    /// The warning for the logs that could not be read so far, if there were any.
    pub fn unread_logs(&self) -> Option<String> {
        self.closer_look.as_ref()?.logs.warning()
    }

    /// The holds that the operator has told, or else all of the cluster. `None` if they cannot be read.
    pub async fn holds(&self) -> Option<&[Hold]> {
        if let Some(told) = self.vantage.as_deref().and_then(Vantage::holds) {
            return Some(told);
        }
        self.holds.get_or_init(async || holds::list(&self.api).await.ok()).await.as_deref()
    }

    /// The workloads of one namespace, or of all in the scope, sorted by their IDs.
    pub async fn rows(&self, namespace: Option<&str>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each_row(namespace, |row| rows.push(row)).await?;
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(rows)
    }

    /// As [`Survey::rows`], but hands over each row as it is made, in no fixed order, and keeps none.
    pub async fn for_each_row(&self, namespace: Option<&str>, mut visit: impl FnMut(Row)) -> Result<()> {
        let namespaces = match namespace {
            Some(name) => Some(vec![name]),
            None => self.settings.scope.watched(),
        };
        for namespace in self.api.existing(namespaces).await {
            self.walk(namespace, &mut visit).await?;
        }
        Ok(())
    }

    /// Surveys one namespace, or the whole cluster if the name is empty.
    async fn walk(&self, namespace: &str, mut visit: impl FnMut(Row)) -> Result<()> {
        let mut pod_list = Listing::new(&self.api, PODS.path(namespace, ""), UNFINISHED);
        let mut workload_lists = Vec::new();
        for kind in RolloutKind::ALL.map(WorkloadKind::of_rollout) {
            workload_lists.push((kind, Listing::new(&self.api, kind.resource.path(namespace, ""), "")));
        }
        let mut owners = Owners::new(&self.api);
        let mut found = self.no_pods(namespace).await;
        loop {
            let page = pod_list.take_before(None).await?.unwrap_or_default();
            // The next page may have more pods of the last pod's namespace. All earlier namespaces are complete.
            let incomplete = page.last().map(|pod| namespace_of(pod));
            let incomplete = incomplete.as_deref();
            self.add_pods(page, &mut owners, &mut found).await?;
            for (kind, list) in &mut workload_lists {
                while let Some(page) = list.take_before(incomplete).await? {
                    self.visit_workloads(kind, page, &mut found, &mut visit).await?;
                }
            }
            // The pods that are left belong to other kinds, or to workloads that are gone.
            let left = found.take_outside(incomplete).into_iter();
            let rows = stream::iter(left).map(|(id, pods)| self.row_without_template(id, pods));
            let mut rows = rows.buffer_unordered(PLANS_AT_ONCE).boxed();
            while let Some(row) = rows.try_next().await? {
                row.into_iter().for_each(&mut visit);
            }
            if incomplete.is_none() {
                return Ok(());
            }
        }
    }

    /// An empty collection for the pods that this survey lists.
    async fn no_pods(&self, namespace: &str) -> PodsByWorkload<'_> {
        let reports = Reports::new(&self.api, &self.settings, namespace);
        PodsByWorkload::new(self.holds().await.unwrap_or_default(), reports, self.closer_look.is_some())
    }

    async fn add_pods(&self, page: Page, owners: &mut Owners<'_>, found: &mut PodsByWorkload<'_>) -> Result<()> {
        for text in page.iter().map(Box::as_ref).map(RawValue::get) {
            let pod: PodJson<'_> = serde_json::from_str(text)?;
            if !pod.metadata.deletion_timestamp.is_empty() {
                continue;
            }
            let id = owners.part_of(&pod).await;
            let has_template = RolloutKind::named(&id.kind).is_some();
            let pods = found.add(id, &pod, text).await?;
            if pods.running.count == 1 && !has_template {
                let mut plan = self.plan_pod(&pod.metadata.namespace, &pod).await?;
                // The patch is large, and a survey does not read it.
                plan.patch = None;
                pods.plan = Some(Box::new(plan));
            }
        }
        Ok(())
    }

    /// Makes a row of each workload in a page, and takes its pods out of `found`.
    async fn visit_workloads(
        &self,
        kind: &'static WorkloadKind,
        page: Page,
        found: &mut PodsByWorkload<'_>,
        mut visit: impl FnMut(Row),
    ) -> Result<()> {
        let make_row = |text: Box<RawValue>| {
            let parsed = serde_json::from_str::<Value>(text.get());
            let id = WorkloadId::of(kind.name, parsed.as_ref().unwrap_or(&Value::Null));
            let pods = found.take(&id);
            async move { self.row_with_template(id, kind, &parsed?, pods).await }
        };
        let mut rows = stream::iter(page).map(make_row).buffer_unordered(PLANS_AT_ONCE).boxed();
        while let Some(row) = rows.try_next().await? {
            visit(row);
        }
        Ok(())
    }

    /// The row of a workload that is planned by its template.
    async fn row_with_template(
        &self,
        id: WorkloadId,
        kind: &'static WorkloadKind,
        workload: &Value,
        pods: Pods,
    ) -> Result<Row> {
        let next = pods.sample.additions.added_to(workload);
        let mut plan = self.plan_template(kind, &next).await?;
        let mut row = self.row(id, Some(workload), &mut plan, pods).await;
        if let Some(CloserLook { variables, .. }) = &self.closer_look
            && row.state == State::Stale
            && let Some(template) = Template::of(kind, &row.id.namespace, &next)
            && let Some(difference) = variables.difference(&row, &template, &plan, self.vantage.as_deref()).await
        {
            row.detail = format!("{}; {difference}", row.detail);
        }
        Ok(row)
    }

    /// The row of a workload that is planned by one of its pods. `None` if that pod has gone meanwhile.
    async fn row_without_template(&self, id: WorkloadId, mut pods: Pods) -> Result<Option<Row>> {
        let mut plan = match pods.plan.take() {
            Some(plan) => *plan,
            None => {
                let path = PODS.path(&id.namespace, &pods.sample.name);
                let Some(pod) = self.api.get(&path).await? else { return Ok(None) };
                self.plan_pod(&id.namespace, &serde_json::from_str(&pod.to_string())?).await?
            }
        };
        Ok(Some(self.row(id, None, &mut plan, pods).await))
    }

    async fn row(&self, id: WorkloadId, workload: Option<&Value>, plan: &mut Plan, mut pods: Pods) -> Row {
        if let (Some(CloserLook { logs, .. }), Some(pod)) = (&self.closer_look, &pods.to_read) {
            logs.read(&id.namespace, pod, &mut pods.running.verdicts).await;
        }
        let holds = self.holds().await;
        fleet::obey_recorded_holds(plan, &id, &pods.running.evidence, holds);
        Row::new(id, workload, plan, &pods.running, holds.unwrap_or_default(), pods.sample)
    }

    async fn plan_pod(&self, namespace: &str, pod: &PodJson<'_>) -> Result<Plan> {
        self.plan(&Subject { namespace, pod, template_of: None }).await
    }

    async fn plan_template(&self, kind: &'static WorkloadKind, workload: &Value) -> Result<Plan> {
        let Some(template) = Template::of(kind, workload["metadata"]["namespace"].text(), workload) else {
            return Ok(Plan::default());
        };
        let pod = template.pod_text();
        self.plan(&template.subject(&serde_json::from_str(&pod)?)).await
    }

    /// Plans a pod or a template with the facts of this survey.
    pub async fn plan(&self, subject: &Subject<'_>) -> Result<Plan> {
        match &self.vantage {
            Some(vantage) => vantage.plan(&self.lookup, subject, LOOKUP_TIMEOUT).await,
            None => Ok(self.lookup.plan(subject, LOOKUP_TIMEOUT).await?),
        }
    }
}
