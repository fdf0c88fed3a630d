//! The objects that a resource should have now: its rendering, less the corrections and the rights that must wait.

use anyhow::{Result, anyhow};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{MANAGER, Resource};
use binnacle_plan::collector::correction::Deferred;
use binnacle_plan::reconcile::deferral::{self, Deferral, Held, Render};
use binnacle_plan::reconcile::{drift, grant, ownership};
use binnacle_plan::render::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ChildKind, ROUTE};
use binnacle_plan::render::{self, Rendered, Surroundings};
use serde_json::Value;

use super::watches::InNamespace;
use super::{Key, Term};

impl Term<'_> {
    pub async fn desired(&self, key: &Key, resource: &Value) -> Result<Rendered> {
        let surroundings = self.surroundings(key).await?;
        let neighbours = InNamespace(&self.caches, &key.namespace);
        let render = |deferred: Deferred<'_>| {
            render::render_without(deferred, key.kind, resource, &neighbours, self.settings, &surroundings)
        };
        let corrected = render(Deferred::NONE).map_err(|error| anyhow!(error))?;
        let (mut rendered, deferral) = match self.held(&render, &corrected).await? {
            Some(Held { mut rendered, deferral, notices }) => {
                rendered.warnings.extend(notices);
                (rendered, deferral)
            }
            None => (corrected, Deferral::NONE),
        };
        // A collector's own TargetAllocator is rewritten when it is adopted, which must not count as an edit.
        let is_collectors_own =
            ownership::controller(resource).is_some_and(|owner| owner["kind"] == Kind::Collector.name());
        if !is_collectors_own || drift::is_stamped(resource) {
            deferral.record(&mut rendered);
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
        let mut surroundings = self.discovery.now();
        surroundings.is_ambient = self.mesh.contains(&key.namespace);
        if key.kind == Kind::Collector && !self.discovery.lacks(ROUTE) {
            let namespace = self.api.get(&Resource("v1", "namespaces").path("", &key.namespace)).await?;
            surroundings.fs_group = namespace.as_ref().and_then(Surroundings::openshift_group);
        }
        Ok(surroundings)
    }

    /// The rendering that leaves the running pods alone, if corrections wait for them.
    async fn held(&self, render: &Render<'_>, corrected: &Rendered) -> Result<Option<Held>> {
        let Some(workload) = corrected.workload() else { return Ok(None) };
        let Some(kind) = ChildKind::of(workload) else { return Ok(None) };
        // Judging a workload anew takes its managedFields, which the cache lacks.
        let live = match self.cached(kind, workload).filter(|cached| Deferral::recorded(cached).is_some()) {
            Some(cached) => cached,
            None => self.fetch(kind, workload).await?,
        };
        let is_new_to_us = Deferral::recorded(&live).is_none();
        if live.is_null() || is_new_to_us && ownership::obstacle(workload, &live).is_some() {
            return Ok(None);
        }
        let held = deferral::hold(render, corrected, &live, MANAGER).map_err(|error| anyhow!(error))?;
        if is_new_to_us
            && let Some(unchanged) = held.as_ref().and_then(|held| held.rendered.workload())
            && self.would_restart(kind, unchanged, &live).await
        {
            return Ok(None);
        }
        Ok(held)
    }

    /// The live counterpart of the rendered object of a kind, or null.
    async fn live(&self, rendered: &Rendered, kind: &ChildKind) -> Result<Value> {
        let Some(object) = rendered.find(kind) else { return Ok(Value::Null) };
        match self.cached(kind, object) {
            Some(cached) => Ok(cached),
            None => self.fetch(kind, object).await,
        }
    }

    fn cached(&self, kind: &ChildKind, object: &Value) -> Option<Value> {
        self.caches.child(kind, object["metadata"]["namespace"].text(), object["metadata"]["name"].text())
    }

    /// Null if it does not exist.
    async fn fetch(&self, kind: &ChildKind, object: &Value) -> Result<Value> {
        Ok(self.api.get(&Resource(kind.api_version, kind.plural).path_of(object)).await?.unwrap_or_default())
    }
}
