//! A survey of running workloads against what they would get now. The commands and the operator share it.

mod listing;
mod owners;
pub mod repair;
pub mod successor;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_api::{Outcome, Reason};
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::fleet::{self, Evidence, State};
use binnacle_plan::pod::{Owner, Plan, PodJson, Subject};
use binnacle_plan::{Settings, annotate};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::listing::{Listing, Page, namespace_of};
use self::owners::{Owners, label_selector};
use crate::cluster::authorship::Additions;
use crate::cluster::lookup::Lookup;
use crate::manifests::workload::{Template, WorkloadKind};

const PODS: Resource<'_> = Resource("v1", "pods");
const RUNNING: &str = "status.phase!=Succeeded,status.phase!=Failed";
const PATIENCE: Duration = Duration::from_secs(30);
const PLANS_AT_ONCE: usize = 16;
/// So many workloads are searched for evidence to share.
const EVIDENCE_SEARCH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Id {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

impl Id {
    pub fn of(kind: &WorkloadKind, workload: &Value) -> Self {
        let text = |key: &str| workload["metadata"][key].text().to_owned();
        Self { namespace: text("namespace"), kind: kind.name.into(), name: text("name") }
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

/// One workload. Users' programs parse these: add fields, never rename them.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub id: Id,
    pub state: State,
    pub detail: String,
    pub pods: usize,
    /// What a new pod would get.
    pub injections: BTreeSet<&'static str>,
    /// The policies that decide for it, and whether something that each asks for is refused.
    pub policies: BTreeMap<String, Verdict>,
    /// The same for policies in preview.
    pub previews: BTreeMap<String, Verdict>,
    #[serde(skip)]
    pub restart: Restart,
    /// The name of one of its pods, if it has any.
    #[serde(skip)]
    sample: String,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Verdict {
    pub refused: bool,
}

/// What repair needs to know.
#[derive(Default)]
pub struct Restart {
    pub intent: String,
    /// The direct owner of one of its pods.
    pub owner: Option<Owner>,
    /// Why it is left alone, unless named and if named.
    pub obstacles: [Option<&'static str>; 2],
    /// A restart began, and was not seen to succeed.
    pub pending: bool,
    pub rolled_out: bool,
    /// The policies under which its pods were injected.
    pub earlier_policies: BTreeSet<String>,
    pub additions: Additions,
}

/// The pods of one workload.
#[derive(Default)]
struct Pods {
    count: usize,
    /// Shared between workloads, since most have the same.
    evidence: Vec<Arc<Evidence>>,
    additions: Additions,
    first: String,
    owner: Option<Owner>,
    /// For a workload that has no template to plan for: the plan for its first pod.
    plan: Option<Box<Plan>>,
}

type Found = HashMap<Id, Pods>;

impl Pods {
    fn judge(&self, plan: &Plan) -> (State, String) {
        fleet::judge(plan, &self.evidence.iter().map(|each| Evidence::clone(each)).collect())
    }
}

pub struct Survey {
    api: Api,
    settings: Arc<Settings>,
    lookup: Lookup,
}

impl Survey {
    /// What it learns of Instrumentations, policies and the like holds for as long as it lives.
    pub fn new(api: &Api, settings: &Arc<Settings>) -> Self {
        Self {
            api: api.clone(),
            settings: settings.clone(),
            lookup: Lookup::remembering(api.clone(), settings.clone()),
        }
    }

    /// The workloads of one namespace, or of all in the scope, in order.
    pub async fn rows(&self, namespace: Option<&str>) -> Result<Vec<Row>> {
        self.rows_where(namespace, |_| true).await
    }

    /// As [`Survey::rows`]. `keep` sees each row once, and what it turns down takes no memory.
    pub async fn rows_where(
        &self,
        namespace: Option<&str>,
        mut keep: impl FnMut(&mut Row) -> bool,
    ) -> Result<Vec<Row>> {
        let namespaces =
            self.api.existing(namespace.map(|name| vec![name]).or_else(|| self.settings.scope.watched())).await;
        let mut rows = Vec::new();
        let mut add = |mut row: Row| rows.extend(keep(&mut row).then_some(row));
        let mut owners = Owners::new(&self.api);
        for namespace in namespaces {
            let kinds = annotate::KINDS.into_iter().filter_map(WorkloadKind::called);
            let mut lists = Vec::from_iter(
                kinds.map(|kind| (kind, Listing::new(&self.api, kind.resource.path(namespace, ""), ""))),
            );
            let (mut pods, mut found) = (Listing::new(&self.api, PODS.path(namespace, ""), RUNNING), Found::new());
            // The lists are walked side by side, so only the pods of a namespace or two are known at a time.
            loop {
                let page = pods.take_before(None).await?.unwrap_or_default();
                // The next page may have more of the last pod's namespace.
                let open = page.last().map(|pod| namespace_of(pod));
                let open = open.as_deref();
                self.add_pods(page, &mut owners, &mut found).await?;
                for (kind, list) in &mut lists {
                    while let Some(page) = list.take_before(open).await? {
                        self.add_workloads(kind, page, &mut found, &mut add).await?;
                    }
                }
                for (id, pods) in Vec::from_iter(found.extract_if(|id, _| Some(id.namespace.as_str()) != open)) {
                    self.row_without_template(id, pods).await?.into_iter().for_each(&mut add);
                }
                if open.is_none() {
                    break;
                }
            }
        }
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(rows)
    }

    async fn add_workloads(
        &self,
        kind: &'static WorkloadKind,
        page: Page,
        found: &mut Found,
        mut add: impl FnMut(Row),
    ) -> Result<()> {
        let plan_row = |workload: Box<RawValue>| {
            let read = serde_json::from_str::<Value>(workload.get());
            let id = Id::of(kind, read.as_ref().unwrap_or(&Value::Null));
            let pods = found.remove(&id).unwrap_or_default();
            async move {
                let workload = read?;
                let plan = self.plan(kind, &pods.additions.added_to(&workload)).await?;
                anyhow::Ok(Row::new(id, &plan, pods, Some(&workload)))
            }
        };
        let mut planned = stream::iter(page).map(plan_row).buffer_unordered(PLANS_AT_ONCE).boxed();
        while let Some(row) = planned.try_next().await? {
            add(row);
        }
        Ok(())
    }

    /// `None` if its pod has gone meanwhile.
    async fn row_without_template(&self, id: Id, mut pods: Pods) -> Result<Option<Row>> {
        let plan = match pods.plan.take() {
            Some(plan) => *plan,
            None => {
                let Some(pod) = self.api.get(&PODS.path(&id.namespace, &pods.first)).await? else { return Ok(None) };
                self.plan_pod(&id.namespace, &serde_json::from_str(&pod.to_string())?).await?
            }
        };
        Ok(Some(Row::new(id, &plan, pods, None)))
    }

    /// The pods of one workload. Listing only these keeps a repair of many workloads linear.
    async fn pods_of(&self, id: &Id, workload: &Value) -> Result<Pods> {
        let mut pages = self.api.pages(PODS.path(&id.namespace, ""), RUNNING).labelled(&label_selector(workload));
        let (mut owners, mut found) = (Owners::new(&self.api), Found::new());
        while let Some(page) = pages.next().await? {
            self.add_pods(page, &mut owners, &mut found).await?;
        }
        Ok(found.remove(id).unwrap_or_default())
    }

    async fn add_pods(&self, page: Page, owners: &mut Owners<'_>, found: &mut Found) -> Result<()> {
        for text in page.iter().map(Box::as_ref).map(RawValue::get) {
            let pod: PodJson<'_> = serde_json::from_str(text)?;
            let metadata = &pod.metadata;
            if !metadata.deletion_timestamp.is_empty() {
                continue;
            }
            let id = owners.workload_of(&pod).await;
            let has_template = annotate::KINDS.contains(&id.kind.as_str());
            let evidence = Evidence::of(&pod)?;
            let mut known = found.values().take(EVIDENCE_SEARCH).flat_map(|pods| &pods.evidence);
            let evidence = known.find(|known| ***known == evidence).cloned().unwrap_or_else(|| evidence.into());
            let pods = found.entry(id).or_default();
            pods.count += 1;
            pods.additions.observe(&pod, text);
            if !pods.evidence.contains(&evidence) {
                pods.evidence.push(evidence);
            }
            if pods.count == 1 {
                (pods.first, pods.owner) = (metadata.name.to_string(), metadata.owner_references.first().cloned());
                if !has_template {
                    let plan = self.plan_pod(&metadata.namespace, &pod).await?;
                    pods.plan = Some(Box::new(Plan { patch: None, ..plan }));
                }
            }
        }
        Ok(())
    }

    async fn plan_pod(&self, namespace: &str, pod: &PodJson<'_>) -> Result<Plan> {
        Ok(self.lookup.plan(&Subject { namespace, pod, template_of: None }, PATIENCE).await?)
    }

    async fn plan(&self, kind: &'static WorkloadKind, workload: &Value) -> Result<Plan> {
        let Some(template) = Template::of(kind, workload["metadata"]["namespace"].text(), workload) else {
            return Ok(Plan::default());
        };
        let pod = template.pod_text();
        Ok(self.lookup.plan(&template.subject(&serde_json::from_str(&pod)?), PATIENCE).await?)
    }
}

impl Row {
    fn new(id: Id, plan: &Plan, pods: Pods, workload: Option<&Value>) -> Self {
        let (state, detail) = pods.judge(plan);
        let verdicts = |decisions: &[binnacle_plan::pod::Decision]| {
            let mut verdicts: BTreeMap<String, Verdict> = BTreeMap::new();
            for decision in decisions.iter().filter(|each| each.reason != Reason::NotApplicable) {
                if let Some(policy) = &decision.requested_by.policy {
                    verdicts.entry(policy.clone()).or_default().refused |= decision.outcome == Outcome::Refused;
                }
            }
            verdicts
        };
        let intent = fleet::intent(plan);
        let obstacle = |named| match workload {
            Some(workload) => fleet::obstacle(workload, &intent, named),
            None => Some("only a Deployment, StatefulSet or DaemonSet can be restarted"),
        };
        let injected = plan
            .decisions
            .iter()
            .filter(|each| each.outcome == Outcome::Injected || each.reason == Reason::AlreadyInjected);
        Self {
            id,
            state,
            detail,
            pods: pods.count,
            sample: pods.first,
            injections: injected.map(|each| each.injection.name()).collect(),
            policies: verdicts(&plan.decisions),
            previews: verdicts(&plan.previews),
            restart: Restart {
                owner: pods.owner,
                obstacles: [false, true].map(obstacle),
                pending: workload.is_some_and(|workload| fleet::was_restarted(workload, &intent)),
                rolled_out: workload.is_some_and(fleet::is_rolled_out),
                earlier_policies: pods.evidence.iter().flat_map(|pod| &pod.policies).cloned().collect(),
                additions: pods.additions,
                intent,
            },
        }
    }
}

pub fn totals(rows: &[Row]) -> [(State, usize); 6] {
    State::ALL.map(|state| (state, rows.iter().filter(|row| row.state == state).count()))
}
