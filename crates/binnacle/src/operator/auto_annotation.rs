//! Auto-annotation in a cluster: the webhook for what is written, and the sweep for what exists already.

use std::collections::HashSet;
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
use binnacle_plan::Settings;
use binnacle_plan::annotate::{self, Around, Rules, Services};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::webhooks::{Review, Verdict};
use crate::audit::{Change, Journal};
use crate::cluster::survey::{Id, Survey};
use crate::manifests::workload::WorkloadKind;

const NAMESPACES: Resource<'_> = Resource("v1", "namespaces");
const SERVICES: Resource<'_> = Resource("v1", "services");
const PATIENCE: Duration = Duration::from_secs(2);
/// After each write of the sweep, since each may start a rollout.
const PAUSE: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(10);

/// The Services of a namespace, if the rules go by them.
async fn services(api: &Api, rules: Rules<'_>, namespace: &str) -> Result<Services> {
    let mut services = Services::default();
    if rules.reads_services() {
        api.list(&SERVICES.path(namespace, ""), "").await?.iter().for_each(|service| services.add(service));
    }
    Ok(services)
}

/// Whatever happens, it admits the object.
pub async fn admit(api: &Api, settings: &Settings, review: &Review<'_>) -> Verdict {
    let read = |raw: Option<&serde_json::value::RawValue>| {
        serde_json::from_str::<Value>(raw?.get()).ok().filter(Value::is_object)
    };
    let Some((rules, object)) = Rules::of(settings).zip(read(review.object)) else { return Verdict::default() };
    let (kind, namespace) = (object["kind"].text(), &*review.namespace);
    let mut verdict = Verdict::default();
    let edit = if kind == "Namespace" {
        rules.namespace(&object)
    } else if annotate::KINDS.contains(&kind) && settings.scope.contains(namespace) {
        let path = NAMESPACES.path("", namespace);
        let both = async { tokio::try_join!(async { Ok(api.get(&path).await?) }, services(api, rules, namespace)) };
        let found = timeout(PATIENCE, both).await.map_err(anyhow::Error::from).flatten();
        if let Err(error) = &found {
            tracing::warn!(namespace, %error, "a workload keeps its annotations, since its namespace was not read");
            verdict.warnings.push(format!("auto-annotation was skipped: {error}"));
        }
        let around = found.as_ref().ok().map(|(found, services)| {
            let annotations = found.as_ref().map_or(&Value::Null, |found| &found["metadata"]["annotations"]);
            Around { namespace, annotations, services }
        });
        let old = read(review.old_object);
        around.map_or_else(
            || annotate::unchanged(&object, old.as_ref()),
            |around| rules.workload(kind, &object, old.as_ref(), &around),
        )
    } else {
        return verdict;
    };
    let mut edited = object.clone();
    annotate::apply(&mut edited, &edit);
    verdict.patch = serde_json::to_vec(&json_patch::diff(&object, &edited)).ok().filter(|_| edited != object);
    verdict
}

pub struct Sweep<'a> {
    pub api: &'a Api,
    pub settings: &'a Arc<Settings>,
    pub actor: &'a str,
}

impl Sweep<'_> {
    /// Sweeps every namespace once, and again when a Service in it changes. Never returns while there are rules.
    pub async fn run(&self) {
        let Some(rules) = Rules::of(self.settings) else { return };
        let queue = Arc::new(Queue::default());
        let watched =
            self.settings.scope.watched().map(|names| names.into_iter().map(String::from).collect::<Vec<_>>());
        let first = async {
            while let Err(error) = self.enqueue(watched.as_deref(), &queue).await {
                tracing::warn!(%error, "the namespaces were not listed, so the sweep waits");
                sleep(RETRY).await;
            }
            if rules.reads_services() && rules.may_restart() {
                let watch = Watch {
                    resource: SERVICES,
                    namespaces: watched.clone(),
                    labels: None,
                    metadata_only: false,
                    optional: false,
                };
                watch.fill(&Store::default(), self.api, &Readiness::default(), Selectors(queue.clone())).await;
            }
        };
        let work = async {
            loop {
                let namespace: String = queue.next().await;
                let outcome = self.namespace(rules, &namespace).await;
                match &outcome {
                    Ok(()) => tracing::debug!(namespace, "swept"),
                    Err(error) => {
                        tracing::warn!(namespace, error = format!("{error:#}"), "the sweep failed and will be retried")
                    }
                }
                queue.done(namespace, outcome.is_ok());
            }
        };
        tokio::join!(first, work);
    }

    async fn enqueue(&self, watched: Option<&[String]>, queue: &Queue<String>) -> Result<()> {
        match watched {
            Some(names) => names.iter().for_each(|name| queue.add(name.clone())),
            None => {
                let all = self.api.list(&NAMESPACES.path("", ""), "").await?;
                all.iter().for_each(|each| queue.add(each["metadata"]["name"].text().into()));
            }
        }
        Ok(())
    }

    async fn namespace(&self, rules: Rules<'_>, name: &str) -> Result<()> {
        let Some(namespace) = self.api.get(&NAMESPACES.path("", name)).await? else { return Ok(()) };
        let (edit, earlier) = (rules.namespace(&namespace), &namespace["metadata"]["annotations"]);
        if !edit.is_empty() {
            self.patch("Namespace", NAMESPACES, &namespace, json!({"metadata": {"annotations": edit}})).await?;
        }
        let (annotations, services) = (annotate::edited(earlier, &edit), services(self.api, rules, name).await?);
        let around = Around { namespace: name, annotations: &annotations, services: &services };
        // A policy may give the pods what the namespace no longer does, or the language may be refused anyway.
        let mut outdated = HashSet::new();
        if !edit.is_empty() && rules.may_restart() {
            let rows = Survey::new(self.api, self.settings).rows(Some(name)).await?;
            outdated.extend(rows.into_iter().filter(|row| row.state.needs_restart()).map(|row| row.id));
        }
        // One workload that cannot be written holds back no other.
        let mut outcome = Ok(());
        for kind in annotate::KINDS.into_iter().filter_map(WorkloadKind::called).filter(|_| rules.may_restart()) {
            let mut pages = self.api.pages(kind.resource.path(name, ""), "");
            while let Some(page) = pages.next().await? {
                for workload in page {
                    let workload: Value = serde_json::from_str(workload.get())?;
                    let mut edit = rules.workload(kind.name, &workload, Some(&workload), &around);
                    let own = annotate::template_annotations(&workload);
                    let inherits_change = annotate::asked(own, earlier) != annotate::asked(own, &annotations)
                        && outdated.contains(&Id::of(kind, &workload));
                    if edit.is_empty()
                        && inherits_change
                        && workload["spec"]["paused"] != true
                        && !annotate::is_operand(&workload)
                    {
                        edit.insert(keys::SWEPT_AT.into(), Timestamp::now().to_string().into());
                    }
                    if !edit.is_empty() {
                        let patch = json!({"spec": {"template": {"metadata": {"annotations": edit}}}});
                        outcome = outcome.and(self.patch(kind.name, kind.resource, &workload, patch).await);
                    }
                }
            }
        }
        outcome
    }

    /// A busy workload's status changes its version all the time, so the patch holds while its generation does.
    async fn patch(&self, kind: &str, resource: Resource<'_>, listed: &Value, mut patch: Value) -> Result<()> {
        let path = resource.path_of(listed);
        let Some(before) = self.api.get(&path).await? else { return Ok(()) };
        let version = if kind == "Namespace" { "resourceVersion" } else { "generation" };
        anyhow::ensure!(before["metadata"][version] == listed["metadata"][version], "{path} changed during the sweep");
        patch["metadata"]["resourceVersion"] = before["metadata"]["resourceVersion"].clone();
        let reason = Cause::AutoAnnotation;
        let change = Change { action: Action::Update, kind, path: &path, object: &before, owner: None, reason };
        Journal::new(self.api, self.settings, self.actor).audited_alone(change, self.api.merge(&path, &patch)).await?;
        sleep(PAUSE).await;
        Ok(())
    }
}

/// Keeps each Service's namespace and selector.
#[derive(Clone)]
struct Selectors(Arc<Queue<String>>);

impl Keeper for Selectors {
    type Kept = Arc<(String, String)>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, service: Value) -> Self::Kept {
        Arc::new((service["metadata"]["namespace"].text().into(), service["spec"]["selector"].to_string()))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        if let Some(service) = new.or(old).filter(|_| old != new) {
            self.0.add(service.0.clone());
        }
    }
}
