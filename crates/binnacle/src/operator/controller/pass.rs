//! One pass over one resource: render, apply in order, prune last, and report.

use anyhow::{Result, ensure};
use binnacle_api::audit::{Action, Cause};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, MANAGER};
use binnacle_plan::admission;
use binnacle_plan::collector::upgrade;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::reconcile::ownership;
use binnacle_plan::reconcile::status::Observed;
use binnacle_plan::render::Rendered;
use binnacle_plan::render::kinds::{CLUSTER_ROLE, ChildKind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::key::Key;
use super::term::{Term, ignore_outdated};
use crate::audit::Change;
use crate::cluster::limit_ranges::excuse_defaulted_requests;

/// What came of applying a resource's objects.
#[derive(Default)]
struct ApplyResult {
    /// The workload as it now is, if it was applied.
    workload: Option<Value>,
    errors: Vec<String>,
    warnings: Vec<String>,
}

impl Term<'_> {
    /// Brings a resource's objects and status up to date. An error means that the pass must be retried.
    pub async fn pass(&self, key: &Key) -> Result<()> {
        if !self.settings.scope.contains(&key.namespace) {
            return Ok(());
        }
        let resource = match self.caches.resource(key) {
            Some(resource) if !ownership::is_being_deleted(&resource) => resource,
            cached => return self.clean_up(key, cached.is_some()).await,
        };
        if ResourceView(&resource).is_unmanaged() {
            return Ok(());
        }
        if key.kind == Kind::Collector
            && let Some(upgraded) = upgrade::upgraded(&resource)
        {
            // The write starts another pass, which renders the new spec.
            return self.store_upgrade(key, &resource, &upgraded).await;
        }

        let mut outcome = self.converge(key, &resource).await;
        outcome.warnings.extend(self.validation_warnings(key, &resource).await);
        // Pods from an earlier spec may still be running.
        let workload = outcome.workload.or_else(|| self.caches.workload_of(key));
        let pods = self.caches.pod_problems(key);
        let observed = Observed {
            kind: key.kind,
            resource: &resource,
            workload: workload.as_ref(),
            pods: &pods,
            errors: &outcome.errors,
            warnings: &outcome.warnings,
        };
        let now = json!(Time(Timestamp::now()));
        self.store_status(key, &resource, observed.status(now.text())).await?;
        ensure!(outcome.errors.is_empty(), outcome.errors.join("; "));
        Ok(())
    }

    /// Applies the desired objects, and prunes the others if that succeeded.
    async fn converge(&self, key: &Key, resource: &Value) -> ApplyResult {
        let rendered = match self.desired(key, resource).await {
            Ok(rendered) => rendered,
            Err(error) => return ApplyResult { errors: vec![format!("{error:#}")], ..ApplyResult::default() },
        };
        let mut outcome = self.apply_all(key, &rendered).await;
        if outcome.errors.is_empty() {
            let pruned = self.prune(key, ResourceView(resource), &rendered).await;
            outcome.errors.extend(pruned.err().map(|error| error.to_string()));
        }
        ApplyResult { warnings: rendered.warnings, ..outcome }
    }

    /// Applies the objects in order. One object's failure does not hold back those that do not need it.
    async fn apply_all(&self, key: &Key, rendered: &Rendered) -> ApplyResult {
        let mut outcome = ApplyResult::default();
        for object in &rendered.objects {
            let Some(kind) = ChildKind::of(object) else { continue };
            match self.apply(key, kind, object.clone()).await {
                Ok(live) if kind.is_workload() => outcome.workload = Some(live),
                Ok(_) => {}
                Err(error) => {
                    let cause = match error.downcast_ref::<api::Error>() {
                        Some(request) => request.cause.clone(),
                        None => error.to_string(),
                    };
                    outcome.errors.push(format!("{} {}: {cause}", kind.name, object["metadata"]["name"].text()));
                    // New pods would lack what they need, and a binding is made only to a role that was just written.
                    if kind.is_prerequisite() || kind == CLUSTER_ROLE {
                        break;
                    }
                }
            }
        }
        outcome
    }

    /// What admission would say of a resource. One that was stored before a check existed can fail that check.
    async fn validation_warnings(&self, key: &Key, resource: &Value) -> Vec<String> {
        let mut findings = admission::validate(key.kind, resource, Some(resource), self.settings);
        drop(excuse_defaulted_requests(self.api, &key.namespace, &mut findings).await);
        findings.errors.iter().chain(&findings.warnings).map(ToString::to_string).collect()
    }

    async fn store_upgrade(&self, key: &Key, resource: &Value, upgraded: &Value) -> Result<()> {
        let path = key.path();
        let change = Change {
            action: Action::Update,
            kind: key.kind.name(),
            path: &path,
            object: resource,
            owner: None,
            reason: Cause::Upgraded,
        };
        let api = self.api.as_manager(MANAGER);
        ignore_outdated(self.journal.audited(change, api.replace(&path, upgraded)).await)
    }

    async fn store_status(&self, key: &Key, resource: &Value, status: Value) -> Result<()> {
        if status == resource["status"] {
            return Ok(());
        }
        let object = json!({
            "apiVersion": key.kind.api_version(),
            "kind": key.kind.name(),
            "metadata": {"name": key.name, "resourceVersion": resource["metadata"]["resourceVersion"]},
            "status": status,
        });
        ignore_outdated(self.api.as_manager(MANAGER).replace(&format!("{}/status", key.path()), &object).await)
    }
}
