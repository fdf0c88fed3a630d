//! Removes the objects that a resource no longer needs, and what a deleted resource leaves behind.

use anyhow::Result;
use binnacle_api::audit::Cause;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::keys::FINALIZER;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::reconcile::{ownership, prune};
use binnacle_plan::render::kinds::{self, CONFIG_MAP};
use binnacle_plan::render::{Rendered, RoleNames};
use serde_json::{Value, json};

use super::key::Key;
use super::term::{Term, ignore_outdated};

impl Term<'_> {
    /// Deletes a resource's objects that are not among the rendered ones.
    pub async fn prune(&self, key: &Key, resource: ResourceView<'_>, rendered: &Rendered) -> Result<()> {
        for &kind in kinds::ALL.iter().filter(|kind| !self.discovery.lacks(kind)) {
            let mut children = self.caches.children_of(key, kind);
            children.retain(|child| !prune::is_wanted(resource, rendered, kind, &child.name));
            let mut unwanted: Vec<Value> = children.into_iter().map(|child| child.value()).collect();
            unwanted.retain(|object| !ownership::is_being_deleted(object));
            if kind == CONFIG_MAP && key.kind == Kind::Collector {
                unwanted = prune::expired_configs(resource, unwanted);
                // Pods of earlier revisions still mount theirs.
                unwanted.retain(|object| !self.caches.is_mounted(&key.namespace, object["metadata"]["name"].text()));
            }
            for object in &unwanted {
                self.delete(key, kind, object, Cause::NoLongerWanted).await?;
            }
        }
        Ok(())
    }

    /// Deletes the cluster-scoped objects of a deleted resource. Kubernetes collects its namespaced ones.
    ///
    /// `awaits_finalizers` says that the cache still has the resource.
    pub async fn clean_up(&self, key: &Key, awaits_finalizers: bool) -> Result<()> {
        let mut children = Vec::new();
        // In reverse order, a binding goes before its role.
        for &kind in kinds::ALL.iter().rev().filter(|kind| kind.is_cluster_scoped()) {
            children.extend(self.caches.children_of(key, kind).into_iter().map(|child| (kind, child)));
        }
        if children.is_empty() && !awaits_finalizers {
            return Ok(());
        }
        let live = self.api.get(&key.path()).await?;
        let is_cache_behind = live.as_ref().is_some_and(|live| !ownership::is_being_deleted(live));
        if is_cache_behind {
            return Ok(());
        }
        for (kind, child) in children {
            self.delete(key, kind, &child.value(), Cause::OwnerDeleted).await?;
        }
        match live {
            Some(live) => self.remove_finalizer(key, &live).await,
            None => Ok(()),
        }
    }

    /// Removes the finalizer that the OpenTelemetry Operator put on a collector, if it has that.
    async fn remove_finalizer(&self, key: &Key, live: &Value) -> Result<()> {
        let metadata = &live["metadata"];
        if !metadata["finalizers"].texts().any(|each| each == FINALIZER) {
            return Ok(());
        }
        if !self.settings.create_rbac {
            let RoleNames { role, binding } = RoleNames::of(&key.namespace, &key.name);
            tracing::warn!(role, binding, "roles are not managed, so delete these by hand if they exist");
        }
        let others: Vec<&str> = metadata["finalizers"].texts().filter(|each| *each != FINALIZER).collect();
        let patch = json!({"metadata": {"finalizers": others, "resourceVersion": metadata["resourceVersion"]}});
        ignore_outdated(self.api.merge(&key.path(), &patch).await)
    }
}
