//! The sweep that annotates the namespaces and workloads which exist already.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_api::audit::{Action, Cause};
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::queue::Queue;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::annotate::{self, Around, Edit, Rules};
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::{RolloutKind, Settings};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::namespace;
use crate::audit::{Change, Journal};
use crate::cluster::survey::Survey;
use crate::manifests::workload::WorkloadKind;
use crate::well_known::{NAMESPACES, SERVICES};

/// The pause after each write, since each may start a rollout.
const PAUSE_AFTER_WRITE: Duration = Duration::from_millis(200);
const LIST_RETRY: Duration = Duration::from_secs(10);

/// The leader's sweep.
pub struct Sweep<'a> {
    /// The cluster.
    pub api: &'a Api,
    /// The operator's settings, which have the rules.
    pub settings: &'a Arc<Settings>,
    /// The name under which its writes are audited.
    pub actor: &'a str,
}

/// What a sweep of one namespace leaves for its retry, which finds the namespace's annotations changed already.
#[derive(Default)]
struct Progress {
    /// The annotations that the namespace had before the sweep changed them, if it did.
    earlier_annotations: Option<Value>,
    /// The workloads that it has written. Their old pods may still run, and must not cause a second restart.
    written: HashSet<WorkloadId>,
}

/// A namespace whose own annotations have just been brought up to date.
struct SweptNamespace<'a> {
    around: Around<'a>,
    /// Its annotations before that.
    earlier_annotations: Value,
    /// The workloads whose pods differ from new ones. It is filled only if the annotations changed.
    outdated: HashSet<WorkloadId>,
}

impl SweptNamespace<'_> {
    /// The edit of a workload's pod template, which restarts its pods unless it is empty.
    fn workload_edit(&self, rules: Rules<'_>, kind: RolloutKind, workload: &Value) -> Edit {
        let mut edit = rules.workload(kind, workload, Some(workload), &self.around);
        // A policy may give the pods what the namespace no longer does, or the language may be refused anyway.
        let is_outdated = self.outdated.contains(&WorkloadId::of(kind.name(), workload));
        if edit.is_empty()
            && is_outdated
            && annotate::restarts_with_namespace(workload, &self.earlier_annotations, self.around.annotations)
        {
            edit.insert(keys::SWEPT_AT.into(), Timestamp::now().to_string().into());
        }
        edit
    }
}

impl Sweep<'_> {
    /// Sweeps every namespace once, and again when a Service in it changes. Never returns while there are rules.
    pub async fn run(&self) {
        let Some(rules) = Rules::of(self.settings) else { return };
        let queue = Arc::new(Queue::default());
        tokio::join!(self.feed(rules, &queue), self.work(rules, &queue));
    }

    /// Queues every namespace in scope, and then those whose Services change.
    async fn feed(&self, rules: Rules<'_>, queue: &Arc<Queue<String>>) {
        let watched: Option<Vec<String>> =
            self.settings.scope.watched().map(|names| names.into_iter().map(Into::into).collect());
        let namespaces = match &watched {
            Some(names) => names.clone(),
            None => self.all_namespaces().await,
        };
        for name in namespaces {
            queue.add(name);
        }
        if rules.reads_services() && rules.may_restart() {
            let watch =
                Watch { resource: SERVICES, namespaces: watched, labels: None, metadata_only: false, optional: false };
            let keeper = SelectorKeeper { queue: queue.clone() };
            watch.fill(&Store::default(), self.api, &Readiness::default(), keeper).await;
        }
    }

    /// The names of the cluster's namespaces. It retries until it has them.
    async fn all_namespaces(&self) -> Vec<String> {
        loop {
            match self.api.list(&NAMESPACES.path("", ""), "").await {
                Ok(all) => return all.iter().map(|each| each["metadata"]["name"].text().into()).collect(),
                Err(error) => tracing::warn!(%error, "the namespaces were not listed, so the sweep waits"),
            }
            sleep(LIST_RETRY).await;
        }
    }

    /// Takes namespaces from the queue, one at a time. Never returns.
    async fn work(&self, rules: Rules<'_>, queue: &Queue<String>) {
        let mut unfinished: HashMap<String, Progress> = HashMap::new();
        loop {
            let namespace = queue.next().await;
            let mut progress = unfinished.remove(&namespace).unwrap_or_default();
            let outcome = self.sweep_namespace(rules, &namespace, &mut progress).await;
            match &outcome {
                Ok(()) => tracing::debug!(namespace, "swept"),
                Err(error) => {
                    tracing::warn!(namespace, error = format!("{error:#}"), "the sweep failed and will be retried");
                    unfinished.insert(namespace.clone(), progress);
                }
            }
            queue.done(namespace, outcome.is_ok());
        }
    }

    async fn sweep_namespace(&self, rules: Rules<'_>, name: &str, progress: &mut Progress) -> Result<()> {
        let Some(namespace) = namespace::get(self.api, name).await? else { return Ok(()) };
        let found = &namespace["metadata"]["annotations"];
        let edit = rules.namespace(&namespace);
        if !edit.is_empty() {
            // This comes first, since a patch that seems to fail may have been stored.
            progress.earlier_annotations.get_or_insert_with(|| found.clone());
            self.patch("Namespace", NAMESPACES, &namespace, json!({"metadata": {"annotations": edit}})).await?;
        }
        let annotations = annotate::edited(found, &edit);
        let services = namespace::services(self.api, rules, name).await?;
        if !rules.may_restart() {
            return Ok(());
        }
        let mut outdated = HashSet::new();
        if progress.earlier_annotations.is_some() {
            let rows = Survey::new(self.api, self.settings).rows(Some(name)).await?;
            outdated.extend(rows.into_iter().filter(|row| row.state.needs_restart()).map(|row| row.id));
            outdated.retain(|id| !progress.written.contains(id));
        }
        let around = Around { namespace: name, annotations: &annotations, services: &services };
        let earlier_annotations = progress.earlier_annotations.as_ref().unwrap_or(found).clone();
        self.sweep_workloads(rules, &SweptNamespace { around, earlier_annotations, outdated }, progress).await
    }

    /// Edits a namespace's workloads. One that cannot be written holds back no other, and the first error is returned.
    async fn sweep_workloads(
        &self,
        rules: Rules<'_>,
        namespace: &SweptNamespace<'_>,
        progress: &mut Progress,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for kind in RolloutKind::ALL {
            let resource = WorkloadKind::of_rollout(kind).resource;
            let mut pages = self.api.pages(resource.path(namespace.around.namespace, ""), "");
            while let Some(page) = pages.next().await? {
                for workload in page {
                    let workload: Value = serde_json::from_str(workload.get())?;
                    let edit = namespace.workload_edit(rules, kind, &workload);
                    if !edit.is_empty() {
                        let patch = json!({"spec": {"template": {"metadata": {"annotations": edit}}}});
                        let written = self.patch(kind.name(), resource, &workload, patch).await;
                        if written.is_ok() {
                            progress.written.insert(WorkloadId::of(kind.name(), &workload));
                        }
                        outcome = outcome.and(written);
                    }
                }
            }
        }
        outcome
    }

    /// Sends and audits a merge patch, unless the object has been edited since it was listed.
    async fn patch(&self, kind: &str, resource: Resource<'_>, listed: &Value, mut patch: Value) -> Result<()> {
        let path = resource.path_of(listed);
        let Some(before) = self.api.get(&path).await? else { return Ok(()) };
        // A busy workload's status changes its version all the time, but not its generation.
        let version = if kind == "Namespace" { "resourceVersion" } else { "generation" };
        anyhow::ensure!(before["metadata"][version] == listed["metadata"][version], "{path} changed during the sweep");
        patch["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
        let reason = Cause::AutoAnnotation;
        let change = Change { action: Action::Update, kind, path: &path, object: &before, owner: None, reason };
        Journal::new(self.api, self.settings, self.actor).audited_alone(change, self.api.merge(&path, &patch)).await?;
        sleep(PAUSE_AFTER_WRITE).await;
        Ok(())
    }
}

/// What is kept of a Service.
#[derive(PartialEq)]
struct ServiceSelector {
    namespace: String,
    /// Its selector as JSON text.
    selector: String,
}

/// Queues a namespace when one of its Services appears, goes or gets another selector.
#[derive(Clone)]
struct SelectorKeeper {
    queue: Arc<Queue<String>>,
}

impl Keeper for SelectorKeeper {
    type Kept = Arc<ServiceSelector>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, service: Value) -> Self::Kept {
        let namespace = service["metadata"]["namespace"].text().into();
        Arc::new(ServiceSelector { namespace, selector: service["spec"]["selector"].to_string() })
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        if old != new
            && let Some(service) = new.or(old)
        {
            self.queue.add(service.namespace.clone());
        }
    }
}
