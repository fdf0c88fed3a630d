//! Watches that keep only what their owner picks out of each object.
//!
//! A [`Watch`] says which objects to follow, a [`Keeper`] says what to keep of each, and a [`Store`] holds the result.

mod activity;
mod keeper;
mod raw;
mod run;
mod store;

use std::sync::Arc;

use tokio::sync::Semaphore;

pub use self::activity::changes_except;
pub use self::keeper::Keeper;
pub use self::run::ERRORS;
use self::run::{Run, Selection};
pub use self::store::Store;
use crate::api::{Api, Resource};
use crate::readiness::Readiness;

/// How many namespaces of one kind are listed at a time. It bounds the pages in memory, and the burst at a start.
const CONCURRENT_LISTS: usize = 4;

/// The objects to follow.
#[derive(Clone, Debug)]
pub struct Watch {
    /// Their kind.
    pub resource: Resource<'static>,
    /// The namespaces, each of which gets a watch of its own, or `None` for one watch of the whole cluster.
    pub namespaces: Option<Vec<String>>,
    /// A label selector.
    pub labels: Option<String>,
    /// Whether to ask for only the metadata of each object.
    pub metadata_only: bool,
    /// Whether the kind counts as having no objects while it is not installed. Otherwise that is a failure.
    pub optional: bool,
}

impl Watch {
    /// A watch of whole objects in these namespaces, or in all, of a kind that need not be installed.
    pub fn of(resource: Resource<'static>, namespaces: Option<Vec<&str>>) -> Self {
        let namespaces = namespaces.map(|names| names.into_iter().map(Into::into).collect());
        Self { resource, namespaces, labels: None, metadata_only: false, optional: true }
    }

    /// Keeps a store filled for as long as the future runs. `readiness` is held until the first full list.
    pub fn fill<K: Keeper>(
        self,
        store: &Store<K::Kept>,
        api: &Api,
        readiness: &Readiness,
        keeper: K,
    ) -> impl Future<Output = ()> + use<K> {
        self.fill_where(None, store, api, readiness, keeper)
    }

    /// Fills a store as [`Watch::fill`] does, with a field selector. RBAC's `resourceNames` allow one on
    /// `metadata.name`.
    pub fn fill_where<K: Keeper>(
        self,
        fields: Option<String>,
        store: &Store<K::Kept>,
        api: &Api,
        readiness: &Readiness,
        keeper: K,
    ) -> impl Future<Output = ()> + use<K> {
        let namespaces = match self.namespaces {
            Some(names) => names.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let list_permits = Arc::new(Semaphore::new(CONCURRENT_LISTS));
        let mut runs = Vec::new();
        for namespace in namespaces {
            let selection = Selection {
                resource: self.resource,
                namespace,
                labels: self.labels.clone(),
                fields: fields.clone(),
                metadata_only: self.metadata_only,
            };
            let run = Run {
                client: api.client().clone(),
                selection,
                optional: self.optional,
                store: store.clone(),
                keeper: keeper.clone(),
                list_permits: list_permits.clone(),
                until_listed: Some(readiness.hold(format!("the list of {}", self.resource.plural))),
                while_stale: None,
                resource_version: None,
            };
            runs.push(run.follow());
        }
        async { drop(futures::future::join_all(runs).await) }
    }

    /// Makes a store and fills it as [`Watch::fill`] does, for the life of the process.
    pub fn spawn<K: Keeper>(self, api: &Api, readiness: &Readiness, keeper: K) -> Store<K::Kept> {
        let store = Store::default();
        tokio::spawn(self.fill(&store, api, readiness, keeper));
        store
    }
}

#[cfg(test)]
mod tests;
