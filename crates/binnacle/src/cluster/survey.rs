//! A survey of running workloads against what they would get now. The commands and the operator share it.
//!
//! It pages through pods and workloads side by side, so it knows the pods of only a namespace or two at a time.

mod changes;
mod listing;
mod logs;
mod owners;
mod parts;
mod pods;
pub mod repair;
mod row;
mod single;
mod variables;
mod wholes;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, namespace_of};
use binnacle_plan::Settings;
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::{Plan, PodJson, Subject};
use binnacle_plan::rollback::Hold;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use self::listing::{Listing, Page};
use self::logs::Logs;
pub use self::owners::Owners;
use self::owners::kind_with_template;
use self::pods::PodsByWorkload;
pub use self::row::Row;
use self::variables::Variables;
pub use self::variables::changed_variables;
use self::wholes::{Part, Wholes};
use crate::cluster::holds;
use crate::cluster::inventory::Reports;
use crate::cluster::lookup::Lookup;
use crate::cluster::named::Named;
use crate::cluster::parents::Parents;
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
    parents: Parents,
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
            parents: Parents::new(api.clone()),
            holds: OnceCell::new(),
            closer_look: None,
            vantage: None,
        }
    }

    /// The same survey for a person. It also reads verdicts from logs, and names the variables of stale pods that differ.
    pub fn thorough(self) -> Self {
        Self {
            lookup: self.lookup.limited_to_operator(),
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
            self.walk(namespace, None, &mut visit).await?;
        }
        Ok(())
    }

    /// The row of the outermost owner of what a user names, with only those parts that it owns. `None` if it owns none.
    pub async fn row_under(&self, namespace: &str, wanted: &Named) -> Result<Option<Row>> {
        let mut found = None;
        self.walk(namespace, Some(wanted), |row| found = Some(row)).await?;
        Ok(found)
    }

    /// Surveys one namespace, or the whole cluster if the name is empty. With `only`, it plans just what that owns.
    async fn walk(&self, namespace: &str, only: Option<&Named>, mut visit: impl FnMut(Row)) -> Result<()> {
        let mut pod_list = Listing::new(&self.api, PODS.path(namespace, ""), UNFINISHED);
        let mut workload_lists =
            WorkloadKind::RESTARTABLE.map(|kind| (kind, Listing::of_kind(&self.api, kind, namespace)));
        let mut wholes = Wholes::default();
        let mut owners = Owners::new(&self.api);
        let mut found = self.no_pods(namespace).await;
        loop {
            let page = pod_list.take_before(None).await?.unwrap_or_default();
            // The next page may have more pods of the last pod's namespace. All earlier namespaces are complete.
            let incomplete = page.last().map(|pod| namespace_of(pod.get()));
            let incomplete = incomplete.as_deref();
            self.add_pods(page, &mut owners, &mut found, only.is_none()).await?;
            let mut add = |part| wholes.add(part).into_iter().for_each(&mut visit);
            for (kind, list) in &mut workload_lists {
                while let Some(page) = list.take_before(incomplete).await? {
                    self.visit_workloads(kind, page, &mut found, only, &mut add).await?;
                }
            }
            // The pods that are left belong to other kinds, or to workloads that are gone.
            let left = found.take_outside(incomplete).into_iter();
            let parts = stream::iter(left).map(|(id, pods)| self.remaining_part(id, pods, only));
            let mut parts = parts.buffer_unordered(PLANS_AT_ONCE).boxed();
            while let Some(part) = parts.try_next().await? {
                part.into_iter().for_each(&mut add);
            }
            wholes.take().for_each(&mut visit);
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

    /// Adds a page of pods. With `plans`, it plans those that have no template at once, which spares reading them again.
    async fn add_pods(
        &self,
        page: Page,
        owners: &mut Owners<'_>,
        found: &mut PodsByWorkload<'_>,
        plans: bool,
    ) -> Result<()> {
        for text in page.iter().map(Box::as_ref).map(RawValue::get) {
            let pod: PodJson<'_> = serde_json::from_str(text)?;
            if !pod.metadata.deletion_timestamp.is_empty() {
                continue;
            }
            let id = owners.part_of(&pod).await;
            let has_template = pod.metadata.owner_references.first().and_then(kind_with_template).is_some();
            let pods = found.add(id, &pod, text).await?;
            if plans && pods.running.count == 1 && !has_template {
                pods.plan = Some(Box::new(self.plan_running(&pod, text).await?));
            }
        }
        Ok(())
    }

    /// Makes a part of each workload in a page, and takes its pods out of `found`.
    async fn visit_workloads(
        &self,
        kind: &'static WorkloadKind,
        page: Page,
        found: &mut PodsByWorkload<'_>,
        only: Option<&Named>,
        mut visit: impl FnMut(Part),
    ) -> Result<()> {
        let make_part = |text: Box<RawValue>| {
            let parsed = serde_json::from_str::<Value>(text.get());
            let pods = found.take(&WorkloadId::of(kind.name, parsed.as_ref().unwrap_or(&Value::Null)));
            async move { self.listed_part(kind, parsed?, pods, only).await }
        };
        let mut parts = stream::iter(page).map(make_part).buffer_unordered(PLANS_AT_ONCE).boxed();
        while let Some(part) = parts.try_next().await? {
            part.into_iter().for_each(&mut visit);
        }
        Ok(())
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
