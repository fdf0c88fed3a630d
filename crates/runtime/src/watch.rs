//! Watches that keep only what their owner picks out of each object.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::core::{DynamicResourceScope, ObjectMeta};
use kube::runtime::watcher::{self, Event};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::api::{Api, Resource};
use crate::readiness::{Hold, Readiness};

/// Small pages keep the peak of memory low while a large cluster is listed.
const PAGE: u32 = 100;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const SLOWEST_RETRY: Duration = Duration::from_secs(10);

/// Errors of all watches of this process.
pub static ERRORS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Debug)]
pub struct Watch {
    pub resource: Resource<'static>,
    /// `None` for one watch of the whole cluster.
    pub namespaces: Option<Vec<String>>,
    pub labels: Option<String>,
    pub metadata_only: bool,
    /// While the kind is not installed, it counts as having no objects.
    pub optional: bool,
}

type Objects<T> = HashMap<Box<str>, HashMap<Box<str>, T>>;

/// By namespace and name. A cluster-scoped object's namespace is empty.
pub struct Store<T> {
    objects: Arc<RwLock<Objects<T>>>,
    last_failure: Arc<RwLock<Option<Instant>>>,
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), last_failure: self.last_failure.clone() }
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: Arc::default(), last_failure: Arc::default() }
    }
}

impl<T: Clone> Store<T> {
    fn read<R>(&self, read: impl FnOnce(&Objects<T>) -> R) -> R {
        read(&self.objects.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn write<R>(&self, write: impl FnOnce(&mut Objects<T>) -> R) -> R {
        write(&mut self.objects.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether a watch is failing, so that changes may have been missed. One that works again says nothing, but one
    /// that does not fails anew within this time.
    pub fn is_stale(&self) -> bool {
        self.last_failure
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some_and(|at| at.elapsed() < SLOWEST_RETRY * 2)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<T> {
        self.read(|objects| objects.get(namespace)?.get(name).cloned())
    }

    pub fn list(&self, namespace: &str) -> Vec<T> {
        self.read(|objects| objects.get(namespace).into_iter().flat_map(HashMap::values).cloned().collect())
    }

    pub fn all(&self) -> Vec<T> {
        self.read(|objects| objects.values().flat_map(HashMap::values).cloned().collect())
    }

    fn set(&self, namespace: &str, name: &str, value: Option<T>) -> Option<T> {
        self.write(|objects| match value {
            Some(value) => objects.entry(namespace.into()).or_default().insert(name.into(), value),
            None => {
                let in_namespace = objects.get_mut(namespace)?;
                let old = in_namespace.remove(name);
                if in_namespace.is_empty() {
                    objects.remove(namespace);
                }
                old
            }
        })
    }
}

/// What a watch does with its objects.
pub trait Keeper: Clone + Send + 'static {
    type Kept: Clone + Send + Sync + 'static;

    const WANTS_CHANGES: bool = false;

    /// Picks what to keep of an object. Its `managedFields` are not there.
    fn trim(&self, object: Value) -> Self::Kept;

    /// Runs after the store has changed.
    fn changed(&self, _old: Option<&Self::Kept>, _new: Option<&Self::Kept>) {}
}

impl<T: Clone + Send + Sync + 'static, F: Fn(Value) -> T + Clone + Send + 'static> Keeper for F {
    type Kept = T;

    fn trim(&self, object: Value) -> T {
        self(object)
    }
}

impl Watch {
    /// Keeps a store filled for as long as the future runs. The process is not ready before the first full list.
    pub fn fill<K: Keeper>(
        self,
        store: &Store<K::Kept>,
        api: &Api,
        readiness: &Readiness,
        keeper: K,
    ) -> impl Future<Output = ()> + use<K> {
        self.fill_where(None, store, api, readiness, keeper)
    }

    /// As [`Watch::fill`], with a field selector. RBAC's `resourceNames` allow one on `metadata.name`.
    pub fn fill_where<K: Keeper>(
        self,
        fields: Option<String>,
        store: &Store<K::Kept>,
        api: &Api,
        readiness: &Readiness,
        keeper: K,
    ) -> impl Future<Output = ()> + use<K> {
        let namespaces = self.namespaces.clone().map_or(vec![None], |names| names.into_iter().map(Some).collect());
        let runs = namespaces.into_iter().map(|namespace| {
            let hold = Some(readiness.hold(format!("the list of {}", self.resource.1)));
            let (store, keeper, fields) = (store.clone(), keeper.clone(), fields.clone());
            let run = Run { watch: self.clone(), namespace, fields, store, keeper, hold };
            let client = api.client().clone();
            async move {
                if run.watch.metadata_only {
                    run.follow::<true>(client).await
                } else {
                    run.follow::<false>(client).await
                }
            }
        });
        let runs = futures::future::join_all(runs.collect::<Vec<_>>());
        async { drop(runs.await) }
    }

    /// As [`Watch::fill`], for the life of the process.
    pub fn spawn<K: Keeper>(self, api: &Api, readiness: &Readiness, keeper: K) -> Store<K::Kept> {
        let store = Store::default();
        tokio::spawn(self.fill(&store, api, readiness, keeper));
        store
    }
}

/// One watch: of one namespace, or of all.
struct Run<K: Keeper> {
    watch: Watch,
    namespace: Option<String>,
    fields: Option<String>,
    store: Store<K::Kept>,
    keeper: K,
    hold: Option<Hold>,
}

impl<K: Keeper> Run<K> {
    async fn follow<const METADATA: bool>(mut self, client: kube::Client) {
        let resource = self.watch.resource;
        let api: kube::Api<Raw<METADATA>> = match &self.namespace {
            Some(namespace) => kube::Api::namespaced_with(client.clone(), namespace, &resource),
            None => kube::Api::all_with(client.clone(), &resource),
        };
        let (label_selector, field_selector) = (self.watch.labels.clone(), self.fields.clone());
        let config = watcher::Config { label_selector, field_selector, ..watcher::Config::default() };
        let mut events = watcher::watcher(api, config.page_size(PAGE)).boxed();
        let mut listed = Objects::new();
        let mut retry = FIRST_RETRY;
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(raw)) => {
                    let (namespace, name) = raw.key();
                    listed.entry(namespace.into()).or_default().insert(name.into(), self.keeper.trim(raw.json()));
                }
                Ok(Event::InitDone) => {
                    self.replace(std::mem::take(&mut listed));
                    retry = FIRST_RETRY;
                }
                Ok(Event::Apply(raw)) => {
                    let (namespace, name) = raw.key();
                    let new = self.keeper.trim(raw.json());
                    let old = self.store.set(&namespace, &name, Some(new.clone()));
                    self.keeper.changed(old.as_ref(), Some(&new));
                    retry = FIRST_RETRY;
                }
                Ok(Event::Delete(raw)) => {
                    let (namespace, name) = raw.key();
                    self.keeper.changed(self.store.set(&namespace, &name, None).as_ref(), None);
                }
                Err(error) => {
                    if has_lost_its_namespace(&client, self.namespace.as_deref(), &error).await {
                        if self.hold.is_some() {
                            tracing::warn!(
                                resource = resource.1,
                                namespace = self.namespace,
                                "a watched namespace does not exist"
                            );
                        }
                        self.replace(Objects::new());
                    } else {
                        self.report(&error);
                    }
                    tokio::time::sleep(retry).await;
                    retry = (retry * 2).min(SLOWEST_RETRY);
                }
            }
        }
    }

    fn report(&mut self, error: &watcher::Error) {
        let (resource, namespace) = (self.watch.resource.1, self.namespace.as_deref());
        match error {
            watcher::Error::InitialListFailed(kube::Error::Api(status))
                if status.code == 404 && self.watch.optional =>
            {
                self.replace(Objects::new());
            }
            watcher::Error::WatchError(status) if status.code == 410 => tracing::debug!(resource, "a watch expired"),
            _ => {
                *self.store.last_failure.write().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
                ERRORS.fetch_add(1, Ordering::Relaxed);
                tracing::warn!(resource, namespace, %error, "a watch failed and will be retried");
            }
        }
    }

    /// A new list replaces only what this watch covers.
    fn replace(&mut self, listed: Objects<K::Kept>) {
        let new: Vec<_> = listed.values().flat_map(HashMap::values).filter(|_| K::WANTS_CHANGES).cloned().collect();
        let old = self.store.write(|objects| {
            let old = match &self.namespace {
                Some(namespace) => objects.remove_entry(namespace.as_str()).into_iter().collect(),
                None => std::mem::take(objects),
            };
            objects.extend(listed);
            old
        });
        old.values().flat_map(HashMap::values).for_each(|old| self.keeper.changed(Some(old), None));
        new.iter().for_each(|new| self.keeper.changed(None, Some(new)));
        self.hold = None;
    }
}

/// A deleted namespace takes its Roles along. That must not keep the process from serving the others.
async fn has_lost_its_namespace(client: &kube::Client, namespace: Option<&str>, error: &watcher::Error) -> bool {
    use watcher::Error::{InitialListFailed, WatchStartFailed};
    let is_forbidden = matches!(error, InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status)) if status.code == 403);
    let Some(name) = namespace.filter(|_| is_forbidden) else { return false };
    let namespaces = kube::Api::<k8s_openapi::api::core::v1::Namespace>::all(client.clone());
    matches!(tokio::time::timeout(SLOWEST_RETRY, namespaces.get_metadata_opt(name)).await, Ok(Ok(None)))
}

/// Any object. Reading one cannot fail for its content, so a malformed object never stops the watch of the others.
/// It stays text until its turn, since a page of trees would take ten times the memory.
#[derive(Clone, Debug)]
struct Raw<const METADATA: bool> {
    meta: ObjectMeta,
    text: Box<RawValue>,
}

type Fields<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

/// The fields of the metadata, and the others.
fn split(object: &RawValue) -> [Fields<'_>; 2] {
    let mut fields: Fields<'_> = serde_json::from_str(object.get()).unwrap_or_default();
    [fields.remove("metadata").and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default(), fields]
}

impl<const METADATA: bool> Raw<METADATA> {
    fn key(&self) -> (String, String) {
        (self.meta.namespace.clone().unwrap_or_default(), self.meta.name.clone().unwrap_or_default())
    }

    fn json(&self) -> Value {
        let parse = |raw: &RawValue| {
            serde_json::from_str(raw.get()).unwrap_or_else(|error| json!(format!("unreadable: {error}")))
        };
        let parse_all = |fields: Fields<'_>| fields.into_iter().map(|(key, raw)| (key, parse(raw))).collect::<Value>();
        let [mut metadata, others] = split(&self.text);
        metadata.remove("managedFields");
        let mut json = parse_all(others);
        json["metadata"] = parse_all(metadata);
        json
    }
}

impl<'de, const METADATA: bool> Deserialize<'de> for Raw<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let [metadata, _] = split(&text);
        let [name, namespace, resource_version] =
            ["name", "namespace", "resourceVersion"].map(|key| serde_json::from_str(metadata.get(key)?.get()).ok());
        Ok(Self { meta: ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }, text })
    }
}

impl<const METADATA: bool> kube::Resource for Raw<METADATA> {
    type DynamicType = Resource<'static>;
    type Scope = DynamicResourceScope;

    fn kind<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.1.into()
    }

    fn group<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.0.split_once('/').map_or("", |(group, _)| group).into()
    }

    fn version<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.0.split_once('/').map_or(resource.0, |(_, version)| version).into()
    }

    fn plural<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.1.into()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
