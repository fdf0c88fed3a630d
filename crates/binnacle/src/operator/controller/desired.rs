//! The objects that a resource should have now: its rendering, less the corrections and the rights that must wait.

use anyhow::{Error, Result};
use binnacle_api::crds::Kind;
use binnacle_daemon::api::MANAGER;
use binnacle_plan::collector::correction::CorrectionSet;
use binnacle_plan::reconcile::deferral::{self, DeferralRecord, DeferredRendering, Render};
use binnacle_plan::reconcile::{drift, grant, ownership};
use binnacle_plan::render::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ChildKind, ROUTE};
use binnacle_plan::render::{self, Rendered, Surroundings};
use serde_json::Value;

use super::caches::InNamespace;
use super::key::Key;
use super::term::Term;
use crate::well_known::{NAMESPACES, child_resource};

impl Term<'_> {
    /// The objects to apply for a resource, with warnings of what it does not get yet.
    pub async fn desired(&self, key: &Key, resource: &Value) -> Result<Rendered> {
        let surroundings = self.surroundings(key).await?;
        let neighbours = InNamespace { caches: &self.caches, namespace: &key.namespace };
        let render = |corrections: CorrectionSet<'_>| {
            render::render_with(corrections, key.kind, resource, &neighbours, self.settings, &surroundings)
        };
        let corrected = render(CorrectionSet::FULL).map_err(Error::msg)?;
        let (mut rendered, record) = match self.deferred(&render, &corrected).await? {
            Some(DeferredRendering { mut rendered, record, notices }) => {
                rendered.warnings.extend(notices);
                (rendered, record)
            }
            None => (corrected, DeferralRecord::EMPTY),
        };
        // A collector's own TargetAllocator is rewritten when it is adopted, which must not count as an edit.
        let is_collectors_own =
            ownership::controller(resource).is_some_and(|owner| owner["kind"] == Kind::Collector.name());
        if !is_collectors_own || drift::is_stamped(resource) {
            record.write(&mut rendered);
        }
        if key.kind == Kind::Collector && !grant::is_checked(resource, self.settings) {
            let role = self.live(&rendered, CLUSTER_ROLE).await?;
            let binding = self.live(&rendered, CLUSTER_ROLE_BINDING).await?;
            let notice = grant::withhold(&mut rendered, &role, &binding);
            rendered.warnings.extend(notice);
        }
        Ok(rendered)
    }

    async fn surroundings(&self, key: &Key) -> Result<Surroundings> {
        let mut surroundings = self.discovery.surroundings();
        surroundings.is_ambient = self.mesh.contains(&key.namespace);
        let is_openshift = !self.discovery.lacks(ROUTE);
        if key.kind == Kind::Collector && is_openshift {
            let namespace = self.api.get(&NAMESPACES.path("", &key.namespace)).await?;
            surroundings.fs_group = namespace.as_ref().and_then(Surroundings::openshift_group);
        }
        Ok(surroundings)
    }

    /// The rendering that leaves the running pods alone, if corrections wait for them.
    async fn deferred(&self, render: &Render<'_>, corrected: &Rendered) -> Result<Option<DeferredRendering>> {
        let Some(workload) = corrected.workload() else { return Ok(None) };
        let Some(kind) = ChildKind::of(workload) else { return Ok(None) };
        // Judging a workload anew takes its managedFields, which the cache lacks.
        let live = match self.caches.counterpart(kind, workload) {
            Some(cached) if DeferralRecord::read(&cached).is_some() => cached,
            _ => self.fetch(kind, workload).await?,
        };
        let is_new_to_us = DeferralRecord::read(&live).is_none();
        if live.is_null() || (is_new_to_us && ownership::obstacle(workload, &live).is_some()) {
            return Ok(None);
        }
        let Some(deferred) = deferral::defer(render, corrected, &live, MANAGER).map_err(Error::msg)? else {
            return Ok(None);
        };
        // Pods that restart anyway may as well get every correction.
        let restarts_anyway = match deferred.rendered.workload() {
            Some(uncorrected) if is_new_to_us => self.would_restart(kind, uncorrected, &live).await,
            _ => false,
        };
        Ok(if restarts_anyway { None } else { Some(deferred) })
    }

    /// The live counterpart of the rendered object of a kind, or null.
    async fn live(&self, rendered: &Rendered, kind: &ChildKind) -> Result<Value> {
        let Some(object) = rendered.find(kind) else { return Ok(Value::Null) };
        match self.caches.counterpart(kind, object) {
            Some(cached) => Ok(cached),
            None => self.fetch(kind, object).await,
        }
    }

    /// The live counterpart of a rendered object from the API server, or null.
    async fn fetch(&self, kind: &ChildKind, object: &Value) -> Result<Value> {
        Ok(self.api.get(&child_resource(kind).path_of(object)).await?.unwrap_or_default())
    }
}
