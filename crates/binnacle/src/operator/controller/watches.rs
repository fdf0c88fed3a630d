//! Fills the leader's caches, and queues the resources that each change concerns.
//!
//! Of kinds other than our own, only the objects with our label are watched.

use std::sync::Arc;

use binnacle_api::crds::Kind;
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Watch};
use binnacle_plan::Settings;
use binnacle_plan::render::kinds::{self, MANAGED};
use binnacle_plan::render::labels::{PART_OF, instance_label};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde_json::Value;

use super::caches::{CachedChild, CachedPod, CachedResource, Caches, KINDS};
use super::discovery::Discovery;
use crate::well_known::{PODS, child_resource, custom_resource};

/// Whether the caches have had their first lists.
#[derive(Default)]
pub struct Listed {
    /// The caches of our own resources.
    pub resources: Readiness,
    /// The caches of their objects and pods.
    pub children: Readiness,
}

/// Keeps the caches filled for as long as the future runs.
pub fn fill(
    caches: &Arc<Caches>,
    api: &Api,
    settings: &Settings,
    discovery: &Discovery,
    listed: &Listed,
) -> impl Future<Output = ()> + use<> {
    let watch_in_scope = |resource, labels| Watch { labels, ..Watch::of(resource, settings.scope.watched()) };
    let mut runs: Vec<BoxFuture<'static, ()>> = Vec::new();
    for kind in KINDS {
        let watch = watch_in_scope(custom_resource(kind), None);
        let keeper = ResourceKeeper { caches: caches.clone(), kind };
        runs.push(watch.fill(&caches.resources[&kind], api, &listed.resources, keeper).boxed());
    }
    for &kind in kinds::ALL.iter().filter(|kind| settings.create_rbac || !kind.is_cluster_scoped()) {
        let mut watch = watch_in_scope(child_resource(kind), Some(MANAGED.into()));
        if kind.is_cluster_scoped() {
            watch.namespaces = None;
        }
        // The workers do not wait for a kind that is not installed, or whose API does not answer.
        let readiness = if discovery.serves(kind) { &listed.children } else { &Readiness::default() };
        let run = watch.fill(&caches.children[kind.name], api, readiness, ChildKeeper { caches: caches.clone() });
        let discovery = discovery.clone();
        let run_once_installed = async move {
            discovery.installed(kind).await;
            run.await;
        };
        runs.push(run_once_installed.boxed());
    }
    let pods = watch_in_scope(PODS, Some(format!("{MANAGED},{PART_OF}=opentelemetry")));
    runs.push(pods.fill(&caches.pods, api, &listed.children, PodKeeper { caches: caches.clone() }).boxed());
    join_all(runs).map(drop)
}

/// A change to a resource concerns that resource, and the allocators or collectors that are attached to it.
#[derive(Clone)]
struct ResourceKeeper {
    caches: Arc<Caches>,
    kind: Kind,
}

impl ResourceKeeper {
    fn enqueue_with_attached(&self, resource: &CachedResource) {
        let CachedResource { key, allocator, .. } = resource;
        let caches = &self.caches;
        caches.queue.add(key.clone());
        match self.kind {
            Kind::Collector => {
                // A collector's own allocator has the collector's name.
                for name in allocator.iter().chain([&key.name]) {
                    if let Some(allocator) = caches.resources[&Kind::Allocator].get(&key.namespace, name) {
                        caches.queue.add(allocator.key.clone());
                    }
                }
            }
            Kind::Allocator => {
                for collector in caches.collectors_for(&key.namespace, &key.name) {
                    caches.queue.add(collector.key.clone());
                }
            }
            Kind::Bridge | Kind::Instrumentation => {}
        }
    }
}

impl Keeper for ResourceKeeper {
    type Kept = Arc<CachedResource>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Self::Kept {
        Arc::new(CachedResource::new(self.kind, object))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        for resource in old.into_iter().chain(new) {
            self.enqueue_with_attached(resource);
        }
    }
}

/// A change to an object concerns its owner, and its former owner.
#[derive(Clone)]
struct ChildKeeper {
    caches: Arc<Caches>,
}

impl Keeper for ChildKeeper {
    type Kept = Arc<CachedChild>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Self::Kept {
        Arc::new(CachedChild::new(&object))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        for owner in old.into_iter().chain(new).filter_map(|child| child.owner.clone()) {
            self.caches.queue.add(owner);
        }
    }
}

/// A change to what is kept of a pod concerns the resource that its labels name.
#[derive(Clone)]
struct PodKeeper {
    caches: Arc<Caches>,
}

impl Keeper for PodKeeper {
    type Kept = Arc<CachedPod>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, pod: Value) -> Self::Kept {
        Arc::new(CachedPod::new(&pod))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        if old == new {
            return;
        }
        let Some(pod) = new.or(old) else { return };
        let Some(kind) = KINDS.into_iter().find(|kind| kind.component() == pod.component) else { return };
        // The label may be a shortened name, so the resource cannot be looked up by it.
        for resource in self.caches.resources[&kind].list(&pod.namespace) {
            if instance_label(&pod.namespace, &resource.key.name) == pod.instance {
                self.caches.queue.add(resource.key.clone());
            }
        }
    }
}
