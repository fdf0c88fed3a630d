//! The leader's caches: the resources, the objects that they own, and their pods.
//!
//! Objects are kept as JSON text, which takes a tenth of the memory of a parsed tree.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::heavy;
use binnacle_daemon::queue::Queue;
use binnacle_daemon::watch::Store;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::reconcile::ownership;
use binnacle_plan::reconcile::pod_problem::PodProblem;
use binnacle_plan::render::Neighbours;
use binnacle_plan::render::kinds::{self, ChildKind};
use binnacle_plan::render::labels::{self, OWNER_ANNOTATION, instance_label};
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};

use super::key::Key;

/// The kinds of resource that are reconciled.
pub const KINDS: [Kind; 3] = [Kind::Collector, Kind::Allocator, Kind::Bridge];

/// A cached collector, allocator or bridge.
pub struct CachedResource {
    /// Which one it is.
    pub key: Key,
    /// The allocator that a collector names in its label.
    pub allocator: Option<String>,
    json: Box<str>,
}

impl CachedResource {
    /// Keeps a resource from a watch, whose lists leave out `apiVersion` and `kind`.
    pub fn new(kind: Kind, mut object: Value) -> Self {
        object["apiVersion"] = kind.api_version().into();
        object["kind"] = kind.name().into();
        let resource = ResourceView(&object);
        Self {
            key: Key::new(kind, resource.namespace(), resource.name()),
            allocator: resource.attached_allocator().map(Into::into),
            json: object.to_string().into(),
        }
    }
}

/// A cached object that has the label of a rendered one.
pub struct CachedChild {
    /// Its name.
    pub name: String,
    /// The resource that it belongs to, if it says so.
    pub owner: Option<Key>,
    /// Its instance label. On a cluster-scoped object from the OpenTelemetry Operator, nothing else shows its owner.
    instance: String,
    json: Box<str>,
}

impl CachedChild {
    /// Keeps an object from a watch.
    pub fn new(object: &Value) -> Self {
        let metadata = &object["metadata"];
        Self {
            name: metadata["name"].text().into(),
            owner: owner_of(object),
            instance: metadata["labels"][labels::INSTANCE].text().into(),
            json: object.to_string().into(),
        }
    }

    /// The whole object.
    pub fn value(&self) -> Value {
        parse(&self.json)
    }
}

fn owner_of(object: &Value) -> Option<Key> {
    let metadata = &object["metadata"];
    let Some(namespace) = metadata["namespace"].as_str() else {
        let (namespace, name) = metadata["annotations"][OWNER_ANNOTATION].text().split_once('/')?;
        return Some(Key::new(Kind::Collector, namespace, name));
    };
    let owner = ownership::controller(object)?;
    if !owner["apiVersion"].text().starts_with("opentelemetry.io/") {
        return None;
    }
    Some(Key::new(Kind::named(owner["kind"].text())?, namespace, owner["name"].text()))
}

/// What is kept of a pod of a collector, allocator or bridge.
#[derive(PartialEq)]
pub struct CachedPod {
    /// Its namespace.
    pub namespace: String,
    /// Its instance label, which names its resource.
    pub instance: String,
    /// Its component label, which names that resource's kind.
    pub component: String,
    problem: Option<PodProblem>,
    /// The ConfigMap of its first volume, once it has a node. A collector has its config there.
    config_map: Option<String>,
}

impl CachedPod {
    /// Keeps what is needed of a pod from a watch.
    pub fn new(pod: &Value) -> Self {
        let label = |key: &str| pod["metadata"]["labels"][key].text().into();
        let is_scheduled = pod["spec"]["nodeName"].is_string();
        let config_map = if is_scheduled { pod["spec"]["volumes"][0]["configMap"]["name"].as_str() } else { None };
        Self {
            namespace: pod["metadata"]["namespace"].text().into(),
            instance: label(labels::INSTANCE),
            component: label(labels::COMPONENT),
            problem: PodProblem::of(pod),
            config_map: config_map.map(Into::into),
        }
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

/// The caches of one term as leader, and the queue that their changes feed.
pub struct Caches {
    /// The resources that need a pass.
    pub queue: Queue<Key>,
    /// A store for each of [`KINDS`].
    pub resources: HashMap<Kind, Store<Arc<CachedResource>>>,
    /// A store for each of [`kinds::ALL`], by its name.
    pub children: HashMap<&'static str, Store<Arc<CachedChild>>>,
    /// The pods of every resource.
    pub pods: Store<Arc<CachedPod>>,
    large_pass: Mutex<()>,
}

impl Caches {
    /// Empty caches.
    pub fn new() -> Self {
        Self {
            queue: Queue::default(),
            resources: KINDS.into_iter().map(|kind| (kind, Store::default())).collect(),
            children: kinds::ALL.iter().map(|kind| (kind.name, Store::default())).collect(),
            pods: Store::default(),
            large_pass: Mutex::default(),
        }
    }

    /// Asks for a pass over every resource.
    pub fn enqueue_all(&self) {
        for resource in self.resources.values().flat_map(Store::all) {
            self.queue.add(resource.key.clone());
        }
    }

    /// Waits until a pass over a resource may begin. A pass holds its resource parsed, so large ones go one at a time.
    pub async fn lock_if_large(&self, key: &Key) -> Option<MutexGuard<'_, ()>> {
        let size = self.resources.get(&key.kind)?.get(&key.namespace, &key.name)?.json.len();
        if size > heavy::LARGE_BYTES { Some(self.large_pass.lock().await) } else { None }
    }

    /// The resource of this key.
    pub fn resource(&self, key: &Key) -> Option<Value> {
        self.resources.get(&key.kind)?.get(&key.namespace, &key.name).map(|resource| parse(&resource.json))
    }

    /// The cached object that has the namespace and name of a rendered one.
    pub fn counterpart(&self, kind: &ChildKind, rendered: &Value) -> Option<Value> {
        let metadata = &rendered["metadata"];
        let child = self.children[kind.name].get(metadata["namespace"].text(), metadata["name"].text())?;
        Some(child.value())
    }

    /// A resource's objects of one kind.
    pub fn children_of(&self, key: &Key, kind: &ChildKind) -> Vec<Arc<CachedChild>> {
        let mut children = self.children[kind.name].list(if kind.is_cluster_scoped() { "" } else { &key.namespace });
        let may_go_by_label = kind.is_cluster_scoped() && key.kind == Kind::Collector;
        children.retain(|child| match &child.owner {
            Some(owner) => owner == key,
            None => may_go_by_label && child.instance == instance_label(&key.namespace, &key.name),
        });
        children
    }

    /// A workload that a resource owns, if there is any.
    pub fn workload_of(&self, key: &Key) -> Option<Value> {
        let mut workload_kinds = kinds::ALL.iter().filter(|kind| kind.is_workload());
        workload_kinds.find_map(|kind| self.children_of(key, kind).pop()).map(|child| child.value())
    }

    /// The problems of a resource's pods that are not ready.
    pub fn pod_problems(&self, key: &Key) -> Vec<PodProblem> {
        let instance = instance_label(&key.namespace, &key.name);
        let pods = self.pods.list(&key.namespace).into_iter();
        pods.filter(|pod| pod.instance == instance && pod.component == key.kind.component())
            .filter_map(|pod| pod.problem.clone())
            .collect()
    }

    /// Whether a pod that has a node has this ConfigMap as its config.
    pub fn is_mounted(&self, namespace: &str, config_map: &str) -> bool {
        self.pods.list(namespace).iter().any(|pod| pod.config_map.as_deref() == Some(config_map))
    }

    /// The collectors whose label names an allocator.
    pub fn collectors_for(&self, namespace: &str, allocator: &str) -> impl Iterator<Item = Arc<CachedResource>> {
        let collectors = self.resources[&Kind::Collector].list(namespace).into_iter();
        collectors.filter(move |collector| collector.allocator.as_deref() == Some(allocator))
    }
}

/// The cached resources of one namespace.
pub struct InNamespace<'a> {
    /// The caches.
    pub caches: &'a Caches,
    /// The namespace.
    pub namespace: &'a str,
}

impl Neighbours for InNamespace<'_> {
    fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        self.caches.resource(&Key::new(kind, self.namespace, name))
    }

    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value> {
        self.caches.collectors_for(self.namespace, allocator).map(|collector| parse(&collector.json)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_owner_is_our_controller_reference_or_else_the_annotation() {
        let owned = |api_version: &str, controller: bool| {
            let owner =
                json!({"apiVersion": api_version, "kind": "OpAMPBridge", "name": "b", "controller": controller});
            json!({"namespace": "a", "ownerReferences": [owner]})
        };
        for (metadata, expected) in [
            (owned("opentelemetry.io/v1alpha1", true), Some(Key::new(Kind::Bridge, "a", "b"))),
            (owned("opentelemetry.io/v1alpha1", false), None),
            (owned("example.com/v1", true), None),
            (json!({"annotations": {OWNER_ANNOTATION: "a/b"}}), Some(Key::new(Kind::Collector, "a", "b"))),
            (json!({"namespace": "a", "annotations": {OWNER_ANNOTATION: "a/b"}}), None),
        ] {
            assert_eq!(owner_of(&json!({"metadata": metadata})), expected, "{metadata}");
        }
    }
}
