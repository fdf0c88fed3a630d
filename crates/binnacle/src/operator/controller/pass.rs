//! One pass over one resource: render, apply in order, prune last, and report.

use anyhow::{Result, ensure};
use binnacle_api::audit::{Action, Cause};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::keys::FINALIZER;
use binnacle_daemon::api::{self, MANAGER, Resource};
use binnacle_plan::admission;
use binnacle_plan::collector::upgrade;
use binnacle_plan::reconcile::status::Observed;
use binnacle_plan::render::kinds::{self, CONFIG_MAP, ChildKind, SERVICE_ACCOUNT};
use binnacle_plan::render::{self, Rendered};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Key, Term};
use crate::audit::Change;
use crate::operator::resource_webhooks::excuse_defaulted_requests;

impl Key {
    fn path(&self) -> String {
        Resource(self.kind.api_version(), self.kind.plural()).path(&self.namespace, &self.name)
    }
}

/// The cache was behind. The event that brings it up to date starts another pass.
fn unless_outdated(written: Result<Value, api::Error>) -> Result<Option<Value>> {
    written
        .map(Some)
        .or_else(|error| if error.is_conflict() || error.is_not_found() { Ok(None) } else { Err(error.into()) })
}

impl Term<'_> {
    pub async fn pass(&self, key: &Key) -> Result<()> {
        if !self.settings.scope.contains(&key.namespace) {
            return Ok(());
        }
        let resource = match self.caches.resource(key) {
            Some(resource) if resource["metadata"]["deletionTimestamp"].is_null() => resource,
            cached => return self.clean_up(key, cached.is_some()).await,
        };
        if resource["spec"]["managementState"] == "unmanaged" {
            return Ok(());
        }
        if let Some(upgraded) = upgrade::upgraded(&resource).filter(|_| key.kind == Kind::Collector) {
            let (path, kind) = (key.path(), key.kind.name());
            let change = Change {
                action: Action::Update,
                kind,
                path: &path,
                object: &resource,
                owner: None,
                reason: Cause::Upgraded,
            };
            let query = format!("{path}?fieldManager={MANAGER}");
            unless_outdated(self.journal.audited(change, self.api.replace(&query, &upgraded)).await)?;
            return Ok(());
        }
        let mut errors = Vec::new();
        let mut warnings = Vec::new();
        let mut workload = None;
        match self.desired(key, &resource).await {
            Ok(rendered) => {
                workload = self.converge(key, &resource, &rendered, &mut errors).await;
                warnings.extend(rendered.warnings);
            }
            Err(error) => errors.push(format!("{error:#}")),
        }
        // A resource that was stored before a check existed can have a fault that a new one is refused for.
        let mut findings = admission::validate(key.kind, &resource, Some(&resource), self.settings);
        excuse_defaulted_requests(self.api, &key.namespace, &mut findings).await;
        warnings.extend(findings.errors.iter().chain(&findings.warnings).map(ToString::to_string));
        // Pods from an earlier spec may still be running.
        let running = || {
            kinds::ALL
                .iter()
                .filter(|kind| kind.is_workload())
                .find_map(|kind| self.caches.children_of(key, kind).pop())
        };
        let workload = workload.or_else(|| running().map(|child| child.value()));
        let pods = self.caches.pod_problems(key);
        let observed = Observed {
            kind: key.kind,
            resource: &resource,
            workload: workload.as_ref(),
            pods: &pods,
            errors: &errors,
            warnings: &warnings,
        };
        self.report(key, &resource, observed.status(json!(Time(Timestamp::now())).text())).await?;
        ensure!(errors.is_empty(), errors.join("; "));
        Ok(())
    }

    /// Returns the workload, if it was applied. One object's failure does not hold back those that do not need it.
    async fn converge(
        &self,
        key: &Key,
        resource: &Value,
        rendered: &Rendered,
        errors: &mut Vec<String>,
    ) -> Option<Value> {
        let mut workload = None;
        for (kind, object) in rendered.objects.iter().filter_map(|object| Some((ChildKind::of(object)?, object))) {
            match self.apply(key, kind, object.clone()).await {
                Ok(live) if kind.is_workload() => workload = Some(live),
                Ok(_) => {}
                Err(error) => {
                    let cause = error
                        .downcast_ref::<api::Error>()
                        .map_or_else(|| error.to_string(), |error| error.cause.clone());
                    errors.push(format!("{} {}: {cause}", kind.name, object["metadata"]["name"].text()));
                    // New pods would lack what they need, and a binding is made only to a role that was just written.
                    if kind.is_prerequisite() || kind == kinds::CLUSTER_ROLE {
                        break;
                    }
                }
            }
        }
        if errors.is_empty()
            && let Err(error) = self.prune(key, resource, rendered).await
        {
            errors.push(error.to_string());
        }
        workload
    }

    async fn prune(&self, key: &Key, resource: &Value, rendered: &Rendered) -> Result<()> {
        let spec = &resource["spec"];
        for &kind in kinds::ALL.iter().filter(|kind| !self.discovery.lacks(kind)) {
            let is_wanted = |name: &str| {
                rendered.objects.iter().any(|object| object["kind"] == kind.name && object["metadata"]["name"] == name)
                    || kind == SERVICE_ACCOUNT && spec["serviceAccount"] == name
            };
            let children = self.caches.children_of(key, kind).into_iter().filter(|child| !is_wanted(&child.name));
            let mut unwanted: Vec<Value> = children.map(|child| child.value()).collect();
            unwanted.retain(|object| object["metadata"]["deletionTimestamp"].is_null());
            // Pods of earlier revisions, and a rollback, still mount the earlier configs.
            if kind == CONFIG_MAP && key.kind == Kind::Collector {
                let version = |object: &Value| object["metadata"]["resourceVersion"].text().parse::<u64>().ok();
                unwanted.sort_by_cached_key(|object| {
                    (object["metadata"]["creationTimestamp"].text().to_owned(), version(object))
                });
                let kept = spec["configVersions"].as_u64().and_then(|count| usize::try_from(count).ok()).unwrap_or(3);
                unwanted.truncate(unwanted.len().saturating_sub(kept));
                unwanted.retain(|object| !self.caches.is_mounted(&key.namespace, object["metadata"]["name"].text()));
            }
            for object in &unwanted {
                self.delete(key, kind, object, Cause::NoLongerWanted).await?;
            }
        }
        Ok(())
    }

    async fn report(&self, key: &Key, resource: &Value, status: Value) -> Result<()> {
        if status != resource["status"] {
            let metadata = json!({"name": key.name, "resourceVersion": resource["metadata"]["resourceVersion"]});
            let object = json!({"apiVersion": key.kind.api_version(), "kind": key.kind.name(), "metadata": metadata, "status": status});
            unless_outdated(self.api.replace(&format!("{}/status?fieldManager={MANAGER}", key.path()), &object).await)?;
        }
        Ok(())
    }

    /// Kubernetes collects a deleted resource's namespaced objects. Its cluster-scoped ones are ours to remove.
    async fn clean_up(&self, key: &Key, is_being_deleted: bool) -> Result<()> {
        let cluster_scoped = kinds::ALL.iter().rev().filter(|kind| kind.is_cluster_scoped());
        let children: Vec<_> = cluster_scoped
            .flat_map(|kind| self.caches.children_of(key, kind).into_iter().map(move |child| (kind, child)))
            .collect();
        if children.is_empty() && !is_being_deleted {
            return Ok(());
        }
        let live = self.api.get(&key.path()).await?;
        if live.as_ref().is_some_and(|live| live["metadata"]["deletionTimestamp"].is_null()) {
            return Ok(());
        }
        for (kind, child) in children {
            self.delete(key, kind, &child.value(), Cause::OwnerDeleted).await?;
        }
        if let Some(live) = live.filter(|live| live["metadata"]["finalizers"].texts().any(|each| each == FINALIZER)) {
            if !self.settings.create_rbac {
                let [role, binding] = render::collector_role_names(&key.namespace, &key.name);
                tracing::warn!(role, binding, "roles are not managed, so delete these by hand if they exist");
            }
            let others: Vec<&str> = live["metadata"]["finalizers"].texts().filter(|each| *each != FINALIZER).collect();
            let patch =
                json!({"metadata": {"finalizers": others, "resourceVersion": live["metadata"]["resourceVersion"]}});
            unless_outdated(self.api.merge(&key.path(), &patch).await)?;
        }
        Ok(())
    }
}
