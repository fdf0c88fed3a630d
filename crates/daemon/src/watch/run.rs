//! One watch, of one namespace or of all: list, follow, and start again after a failure.
//!
//! kube's watcher does the same, but does not say when a watch runs again, and only that ends a store's staleness.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ListParams, WatchEvent, WatchParams};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::raw::Raw;
use super::{ERRORS, Keeper, Objects, Store};
use crate::api::Resource;
use crate::readiness::Hold;

/// A page is in memory several times over while it is read, and a whole object may have 1.5 MiB.
const METADATA_PAGE: u32 = 100;
const OBJECT_PAGE: u32 = 16;
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const START_TIMEOUT: Duration = Duration::from_secs(15);
/// The server ends each watch after a time in this range, so that thousands do not start again at once.
const WATCH_SECONDS: std::ops::Range<u32> = 230..290;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const SLOWEST_RETRY: Duration = Duration::from_secs(10);

pub struct Run<K: Keeper> {
    pub client: kube::Client,
    pub resource: Resource<'static>,
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub optional: bool,
    pub store: Store<K::Kept>,
    pub keeper: K,
    /// Shared with the other namespaces' watches of this kind.
    pub lists: Arc<Semaphore>,
    /// Held until the first full list.
    pub unlisted: Option<Hold>,
    /// Held while changes may be missed.
    pub stale: Option<Hold>,
    /// The resource version to go on from. Without one, a list comes first.
    pub version: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Request(#[from] kube::Error),
    #[error("no answer in time")]
    Timeout(#[from] tokio::time::error::Elapsed),
}

impl Failure {
    fn code(&self) -> Option<u16> {
        if let Self::Request(kube::Error::Api(status)) = self { Some(status.code) } else { None }
    }
}

impl<K: Keeper> Run<K> {
    pub async fn follow<const METADATA: bool>(mut self) {
        let api: kube::Api<Raw<METADATA>> = match &self.namespace {
            Some(namespace) => kube::Api::namespaced_with(self.client.clone(), namespace, &self.resource),
            None => kube::Api::all_with(self.client.clone(), &self.resource),
        };
        let mut retry = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let outcome = match self.version.clone() {
                None => self.list(&api).await,
                Some(version) => self.watch(&api, &version).await,
            };
            let Err(failure) = outcome else {
                retry = FIRST_RETRY;
                continue;
            };
            self.note(&failure).await;
            // An attempt that lasted was no retry of the failure before it.
            if began.elapsed() > SLOWEST_RETRY {
                retry = FIRST_RETRY;
            }
            sleep(retry).await;
            retry = (retry * 2).min(SLOWEST_RETRY);
        }
    }

    async fn list<const METADATA: bool>(&mut self, api: &kube::Api<Raw<METADATA>>) -> Result<(), Failure> {
        let _turn = self.lists.clone().acquire_owned().await;
        let mut parameters = ListParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            limit: Some(if METADATA { METADATA_PAGE } else { OBJECT_PAGE }),
            ..ListParams::default()
        };
        let mut listed = Objects::new();
        loop {
            let page = timeout(PAGE_TIMEOUT, api.list(&parameters)).await??;
            for raw in page.items {
                let (namespace, name) = raw.key();
                let kept = raw.trimmed(self.keeper.clone()).await;
                listed.entry(namespace.into()).or_default().insert(name.into(), kept);
            }
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                self.replace(listed);
                self.version = Some(page.metadata.resource_version.unwrap_or_default());
                return Ok(());
            }
        }
    }

    /// Returns when the server ends the watch.
    async fn watch<const METADATA: bool>(
        &mut self,
        api: &kube::Api<Raw<METADATA>>,
        version: &str,
    ) -> Result<(), Failure> {
        let seconds = WATCH_SECONDS.start + RandomState::new().hash_one(()) as u32 % WATCH_SECONDS.len() as u32;
        let parameters = WatchParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            timeout: Some(seconds),
            ..WatchParams::default()
        };
        let mut events = pin!(timeout(START_TIMEOUT, api.watch(&parameters, version)).await??);
        self.stale = None;
        let began = Instant::now();
        // Over HTTP/1.1 there are no pings, so a silent connection is known only by outlasting its watch.
        let deadline = began + Duration::from_secs(seconds.into()) + START_TIMEOUT;
        while let Some(event) = timeout_at(deadline, events.try_next()).await?? {
            self.apply(event).await?;
        }
        // A server that ends every watch at once must not be asked without pause.
        sleep_until(began + FIRST_RETRY).await;
        Ok(())
    }

    async fn apply<const METADATA: bool>(&mut self, event: WatchEvent<Raw<METADATA>>) -> Result<(), Failure> {
        let (raw, exists) = match event {
            WatchEvent::Added(raw) | WatchEvent::Modified(raw) => (raw, true),
            WatchEvent::Deleted(raw) => (raw, false),
            WatchEvent::Bookmark(bookmark) => {
                self.version = Some(bookmark.metadata.resource_version);
                return Ok(());
            }
            WatchEvent::Error(status) => {
                self.version = None;
                return Err(kube::Error::Api(status).into());
            }
        };
        let (namespace, name) = raw.key();
        self.version = kube::ResourceExt::resource_version(&raw);
        let new = if exists { Some(raw.trimmed(self.keeper.clone()).await) } else { None };
        let old = self.store.set(&namespace, &name, new.clone());
        self.keeper.changed(old.as_ref(), new.as_ref());
        Ok(())
    }

    /// Decides what a failure means for the store.
    async fn note(&mut self, failure: &Failure) {
        let (resource, namespace) = (self.resource.1, self.namespace.clone());
        match failure.code() {
            Some(404) if self.optional => return self.take_as_empty(),
            Some(403) if has_lost_its_namespace(self.client.clone(), namespace.as_deref()).await => {
                if self.unlisted.is_some() {
                    tracing::warn!(resource, namespace, "a watched namespace does not exist");
                }
                return self.take_as_empty();
            }
            Some(410) => {
                self.version = None;
                tracing::debug!(resource, "a watch expired");
            }
            _ => {
                ERRORS.fetch_add(1, Ordering::Relaxed);
                tracing::warn!(resource, namespace, error = %failure, "a watch failed and will be retried");
            }
        }
        self.stale = Some(self.store.up_to_date.hold(resource));
    }

    fn take_as_empty(&mut self) {
        self.replace(Objects::new());
        self.version = None;
        self.stale = None;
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
        self.unlisted = None;
    }
}

/// A deleted namespace takes its Roles along. That must not keep the process from serving the others.
async fn has_lost_its_namespace(client: kube::Client, namespace: Option<&str>) -> bool {
    let Some(name) = namespace else { return false };
    matches!(timeout(SLOWEST_RETRY, kube::Api::<Namespace>::all(client).get_metadata_opt(name)).await, Ok(Ok(None)))
}
