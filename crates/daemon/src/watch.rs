//! Watches that keep only what their owner picks out of each object.

mod raw;
mod run;

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, PoisonError, RwLock};

use serde_json::Value;
use tokio::sync::Semaphore;

use self::run::Run;
use crate::api::{Api, Resource};
use crate::readiness::Readiness;

/// How many namespaces of one kind are listed at a time. It bounds the pages in memory, and the burst at a start.
const LISTS_AT_ONCE: usize = 4;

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
    /// Held by each watch that may have missed changes.
    up_to_date: Readiness,
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), up_to_date: self.up_to_date.clone() }
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: Arc::default(), up_to_date: Readiness::default() }
    }
}

impl<T: Clone> Store<T> {
    fn read<R>(&self, read: impl FnOnce(&Objects<T>) -> R) -> R {
        read(&self.objects.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn write<R>(&self, write: impl FnOnce(&mut Objects<T>) -> R) -> R {
        write(&mut self.objects.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether changes may have been missed. That holds from the moment a watch fails until it runs again.
    pub fn is_stale(&self) -> bool {
        !self.up_to_date.is_ready()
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
        let lists = Arc::new(Semaphore::new(LISTS_AT_ONCE));
        let runs = namespaces.into_iter().map(|namespace| {
            let run = Run {
                client: api.client().clone(),
                resource: self.resource,
                namespace,
                labels: self.labels.clone(),
                fields: fields.clone(),
                optional: self.optional,
                store: store.clone(),
                keeper: keeper.clone(),
                lists: lists.clone(),
                unlisted: Some(readiness.hold(format!("the list of {}", self.resource.1))),
                stale: None,
                version: None,
            };
            let metadata_only = self.metadata_only;
            async move { if metadata_only { run.follow::<true>().await } else { run.follow::<false>().await } }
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
