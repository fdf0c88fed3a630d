//! The leader's caches, and which resource each change in them concerns. Of other kinds, only our objects are watched.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::heavy;
use binnacle_daemon::queue::Queue;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::reconcile::ownership::{self, COMPONENT_LABEL, INSTANCE_LABEL};
use binnacle_plan::reconcile::status::Problem;
use binnacle_plan::render::kinds::{self, ChildKind, MANAGED};
use binnacle_plan::render::{ALLOCATOR_LABEL, Neighbours, OWNER_ANNOTATION, instance_label};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};

use super::Key;
use super::discovery::Discovery;

const KINDS: [Kind; 3] = [Kind::Collector, Kind::Allocator, Kind::Bridge];

pub struct Caches {
    pub queue: Queue<Key>,
    resources: HashMap<Kind, Store<Arc<Text>>>,
    children: HashMap<&'static str, Store<Arc<Child>>>,
    pods: Store<Arc<Pod>>,
    large_pass: Mutex<()>,
}

/// An object as JSON text, which takes a tenth of the memory of its tree.
pub struct Text {
    key: Key,
    /// A collector's attached allocator.
    allocator: Option<String>,
    json: Box<str>,
}

pub struct Child {
    pub name: String,
    pub owner: Option<Key>,
    /// For a cluster-scoped object from the OpenTelemetry Operator, the only sign of its owner.
    instance: String,
    json: Box<str>,
}

#[derive(PartialEq)]
struct Pod {
    namespace: String,
    instance: String,
    component: String,
    problem: Option<Problem>,
    /// The ConfigMap of its first volume, once it has a node. A collector has its config there.
    config: Option<String>,
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

impl Child {
    pub fn value(&self) -> Value {
        parse(&self.json)
    }
}

impl Caches {
    pub fn new(queue: Queue<Key>) -> Self {
        let resources = KINDS.into_iter().map(|kind| (kind, Store::default())).collect();
        let children = kinds::ALL.iter().map(|kind| (kind.name, Store::default())).collect();
        Self { queue, resources, children, pods: Store::default(), large_pass: Mutex::default() }
    }

    /// Keeps the caches filled for as long as the future runs.
    pub fn watch(
        self: &Arc<Self>,
        api: &Api,
        settings: &Settings,
        discovery: &Discovery,
        resources_listed: &Readiness,
        children_listed: &Readiness,
    ) -> impl Future<Output = ()> + use<> {
        let namespaces: Option<Vec<String>> =
            settings.scope.watched().map(|names| names.into_iter().map(Into::into).collect());
        let watch = |resource, labels: Option<String>| Watch {
            resource,
            namespaces: namespaces.clone(),
            labels,
            metadata_only: false,
            optional: true,
        };
        let mut runs: Vec<BoxFuture<'static, ()>> = Vec::new();
        for kind in KINDS {
            let watch = watch(Resource(kind.api_version(), kind.plural()), None);
            runs.push(watch.fill(&self.resources[&kind], api, resources_listed, Resources(self.clone(), kind)).boxed());
        }
        for &kind in kinds::ALL.iter().filter(|kind| settings.create_rbac || !kind.is_cluster_scoped()) {
            let mut watch = watch(Resource(kind.api_version, kind.plural), Some(MANAGED.into()));
            watch.namespaces.take_if(|_| kind.is_cluster_scoped());
            let listed = if discovery.serves(kind) { children_listed } else { &Readiness::default() };
            let (discovery, run) =
                (discovery.clone(), watch.fill(&self.children[kind.name], api, listed, Children(self.clone())));
            runs.push(async move { discovery.installed(kind).then(|()| run).await }.boxed());
        }
        let pods = watch(Resource("v1", "pods"), Some(format!("{MANAGED},app.kubernetes.io/part-of=opentelemetry")));
        runs.push(pods.fill(&self.pods, api, children_listed, Pods(self.clone())).boxed());
        join_all(runs).map(drop)
    }

    pub fn enqueue_all(&self) {
        self.resources.values().flat_map(Store::all).for_each(|resource| self.queue.add(resource.key.clone()));
    }

    /// Waits until a pass over a resource may begin. A pass holds its resource parsed, so large ones go one at a time.
    pub async fn turn(&self, key: &Key) -> Option<MutexGuard<'_, ()>> {
        let size = self.resources.get(&key.kind)?.get(&key.namespace, &key.name)?.json.len();
        if size > heavy::LARGE_BYTES { Some(self.large_pass.lock().await) } else { None }
    }

    pub fn resource(&self, key: &Key) -> Option<Value> {
        self.resources.get(&key.kind)?.get(&key.namespace, &key.name).map(|resource| parse(&resource.json))
    }

    pub fn child(&self, kind: &ChildKind, namespace: &str, name: &str) -> Option<Value> {
        self.children[kind.name].get(namespace, name).map(|child| child.value())
    }

    pub fn children_of(&self, key: &Key, kind: &ChildKind) -> Vec<Arc<Child>> {
        let mut children = self.children[kind.name].list(if kind.is_cluster_scoped() { "" } else { &key.namespace });
        let by_label = kind.is_cluster_scoped() && key.kind == Kind::Collector;
        children.retain(|child| match &child.owner {
            Some(owner) => owner == key,
            None => by_label && child.instance == instance_label(&key.namespace, &key.name),
        });
        children
    }

    pub fn pod_problems(&self, key: &Key) -> Vec<Problem> {
        let instance = instance_label(&key.namespace, &key.name);
        let pods = self.pods.list(&key.namespace).into_iter();
        pods.filter(|pod| pod.instance == instance && pod.component == key.kind.component())
            .filter_map(|pod| pod.problem.clone())
            .collect()
    }

    pub fn is_mounted(&self, namespace: &str, config_map: &str) -> bool {
        self.pods.list(namespace).iter().any(|pod| pod.config.as_deref() == Some(config_map))
    }

    fn collectors_for(&self, namespace: &str, allocator: &str) -> impl Iterator<Item = Arc<Text>> {
        let collectors = self.resources[&Kind::Collector].list(namespace).into_iter();
        collectors.filter(move |collector| collector.allocator.as_deref() == Some(allocator))
    }
}

/// The caches, and one namespace of them.
pub struct InNamespace<'a>(pub &'a Caches, pub &'a str);

impl Neighbours for InNamespace<'_> {
    fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        self.0.resource(&Key { kind, namespace: self.1.into(), name: name.into() })
    }

    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value> {
        self.0.collectors_for(self.1, allocator).map(|collector| parse(&collector.json)).collect()
    }
}

#[derive(Clone)]
struct Resources(Arc<Caches>, Kind);

impl Keeper for Resources {
    type Kept = Arc<Text>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, mut object: Value) -> Arc<Text> {
        (object["apiVersion"], object["kind"]) = (self.1.api_version().into(), self.1.name().into());
        let metadata = &object["metadata"];
        Arc::new(Text {
            key: Key {
                kind: self.1,
                namespace: metadata["namespace"].text().into(),
                name: metadata["name"].text().into(),
            },
            allocator: metadata["labels"][ALLOCATOR_LABEL].as_str().map(Into::into),
            json: object.to_string().into(),
        })
    }

    fn changed(&self, old: Option<&Arc<Text>>, new: Option<&Arc<Text>>) {
        let Self(caches, kind) = self;
        for Text { key, allocator, .. } in old.into_iter().chain(new).map(Arc::as_ref) {
            caches.queue.add(key.clone());
            match kind {
                Kind::Collector => {
                    let allocators = allocator.iter().chain([&key.name]);
                    let existing =
                        allocators.filter_map(|name| caches.resources[&Kind::Allocator].get(&key.namespace, name));
                    existing.for_each(|allocator| caches.queue.add(allocator.key.clone()));
                }
                Kind::Allocator => {
                    caches.collectors_for(&key.namespace, &key.name).for_each(|each| caches.queue.add(each.key.clone()))
                }
                _ => {}
            }
        }
    }
}

#[derive(Clone)]
struct Children(Arc<Caches>);

impl Keeper for Children {
    type Kept = Arc<Child>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Arc<Child> {
        let metadata = &object["metadata"];
        let key = |kind, namespace: &str, name: &str| Key { kind, namespace: namespace.into(), name: name.into() };
        let owner = match metadata["namespace"].as_str() {
            Some(namespace) => ownership::controller(&object)
                .filter(|owner| owner["apiVersion"].text().starts_with("opentelemetry.io/"))
                .and_then(|owner| Some(key(Kind::named(owner["kind"].text())?, namespace, owner["name"].text()))),
            None => metadata["annotations"][OWNER_ANNOTATION]
                .text()
                .split_once('/')
                .map(|(namespace, name)| key(Kind::Collector, namespace, name)),
        };
        let (name, instance) = (metadata["name"].text().into(), metadata["labels"][INSTANCE_LABEL].text().into());
        Arc::new(Child { name, owner, instance, json: object.to_string().into() })
    }

    fn changed(&self, old: Option<&Arc<Child>>, new: Option<&Arc<Child>>) {
        old.into_iter().chain(new).filter_map(|child| child.owner.clone()).for_each(|owner| self.0.queue.add(owner));
    }
}

#[derive(Clone)]
struct Pods(Arc<Caches>);

impl Keeper for Pods {
    type Kept = Arc<Pod>;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, pod: Value) -> Arc<Pod> {
        let label = |key: &str| pod["metadata"]["labels"][key].text().into();
        let namespace = pod["metadata"]["namespace"].text().into();
        Arc::new(Pod {
            namespace,
            instance: label(INSTANCE_LABEL),
            component: label(COMPONENT_LABEL),
            problem: Problem::of_pod(&pod),
            config: pod["spec"]["volumes"][0]["configMap"]["name"]
                .as_str()
                .filter(|_| pod["spec"]["nodeName"].is_string())
                .map(Into::into),
        })
    }

    fn changed(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        let Some(pod) = new.or(old).filter(|_| old != new) else { return };
        let of_its_kind = self.0.resources.iter().filter(|(kind, _)| kind.component() == pod.component);
        let resources = of_its_kind.flat_map(|(_, store)| store.list(&pod.namespace));
        for resource in resources.filter(|resource| instance_label(&pod.namespace, &resource.key.name) == pod.instance)
        {
            self.0.queue.add(resource.key.clone());
        }
    }
}
