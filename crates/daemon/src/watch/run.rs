//! One watch, of one namespace or of all: list, follow, and start again after a failure.
//!
//! kube's watcher does the same, but does not say when a watch runs again, and only that ends a store's staleness.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ListParams, WatchEvent, WatchParams};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::activity;
use super::keeper::Keeper;
use super::raw::Raw;
use super::store::{NameHash, Objects, Store};
use crate::api::{PAGE_SIZE, Pager, Resource};
use crate::readiness::Hold;

/// How many times the watches of this process have failed.
pub static ERRORS: AtomicU64 = AtomicU64::new(0);

const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const START_TIMEOUT: Duration = Duration::from_secs(15);
const NAMESPACE_LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
/// The server ends each watch after a time in this range, so that thousands do not start again at once.
const WATCH_SECONDS: std::ops::Range<u32> = 230..290;
const MIN_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(MIN_BACKOFF).with_max_delay(MAX_BACKOFF).without_max_times();

/// The objects that one watch asks for.
pub struct Selection {
    pub resource: Resource<'static>,
    /// `None` means the whole cluster.
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub metadata_only: bool,
}

impl Selection {
    fn path(&self) -> String {
        self.resource.path(self.namespace.as_deref().unwrap_or_default(), "")
    }

    fn pager(&self, object_page_size: u32) -> Pager {
        let parameters = ListParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            limit: Some(if self.metadata_only { PAGE_SIZE } else { object_page_size }),
            ..ListParams::default()
        };
        let mut pager = Pager::new(self.path(), parameters);
        pager.metadata_only = self.metadata_only;
        pager
    }

    /// A request for the changes after `resource_version`, which the server ends after so many `seconds`.
    fn watch_request(&self, resource_version: &str, seconds: u32) -> kube::Result<http::Request<Vec<u8>>> {
        let parameters = WatchParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            timeout: Some(seconds),
            ..WatchParams::default()
        };
        let collection = kube::core::Request::new(self.path());
        let request = if self.metadata_only {
            collection.watch_metadata(&parameters, resource_version)
        } else {
            collection.watch(&parameters, resource_version)
        };
        request.map_err(kube::Error::BuildRequest)
    }
}

/// The state of one watch.
pub struct Run<K: Keeper> {
    pub client: kube::Client,
    pub selection: Selection,
    /// Whether a kind that is not installed counts as having no objects.
    pub optional: bool,
    pub store: Store<K::Kept>,
    pub keeper: K,
    /// Shared with the other namespaces' watches of this kind.
    pub list_permits: Arc<Semaphore>,
    /// Keeps the process unready until the first full list.
    pub until_listed: Option<Hold>,
    /// Marks the store as stale while changes may be missed.
    pub while_stale: Option<Hold>,
    /// The version to go on from. Without one, a list comes first.
    pub resource_version: Option<String>,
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
    /// Keeps the store up to date. It never returns.
    pub async fn follow(mut self) {
        let mut delays = BACKOFF.build();
        loop {
            let began = Instant::now();
            let outcome = match self.resource_version.clone() {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            let Err(failure) = outcome else {
                delays = BACKOFF.build();
                continue;
            };
            self.handle_failure(&failure).await;
            // An attempt that lasted this long had recovered from the failure before it.
            if began.elapsed() > MAX_BACKOFF {
                delays = BACKOFF.build();
            }
            sleep(delays.next().unwrap_or(MAX_BACKOFF)).await;
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let _permit = self.list_permits.clone().acquire_owned().await;
        let mut pager = self.selection.pager(K::PAGE_SIZE);
        let mut listed = Objects::new();
        while let Some(page) = timeout(PAGE_TIMEOUT, pager.next::<Raw>(&self.client)).await?? {
            for object in page {
                let kept = object.json.trim(self.keeper.clone()).await;
                listed.entry(object.namespace.into()).or_default().insert(NameHash::of(&object.name), kept);
            }
        }
        self.replace(listed);
        self.resource_version = Some(pager.into_resource_version());
        Ok(())
    }

    /// Applies changes until the server ends the watch.
    async fn watch(&mut self, resource_version: &str) -> Result<(), Failure> {
        let seconds = fastrand::u32(WATCH_SECONDS);
        let request = self.selection.watch_request(resource_version, seconds)?;
        let mut events = pin!(timeout(START_TIMEOUT, self.client.request_events::<Raw>(request)).await??);
        self.while_stale = None;
        let began = Instant::now();
        // Over HTTP/1.1 there are no pings, so a silent connection is known only by outlasting its watch.
        let deadline = began + Duration::from_secs(seconds.into()) + START_TIMEOUT;
        while let Some(event) = timeout_at(deadline, events.next()).await? {
            let event = event?;
            let is_change = !matches!(event, WatchEvent::Bookmark(_));
            self.apply(event).await?;
            if is_change {
                activity::count(self.selection.resource.plural);
            }
        }
        // A server that ends every watch at once must not be asked without pause.
        sleep_until(began + MIN_BACKOFF).await;
        Ok(())
    }

    async fn apply(&mut self, event: WatchEvent<Raw>) -> Result<(), Failure> {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                self.resource_version = object.resource_version;
                let new = object.json.trim(self.keeper.clone()).await;
                let old = self.store.insert(&object.namespace, &object.name, new.clone());
                self.keeper.changed(old.as_ref(), Some(&new));
            }
            WatchEvent::Deleted(object) => {
                self.resource_version = object.resource_version;
                let old = self.store.remove(&object.namespace, &object.name);
                self.keeper.changed(old.as_ref(), None);
            }
            WatchEvent::Bookmark(bookmark) => self.resource_version = Some(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => {
                self.resource_version = None;
                return Err(kube::Error::Api(status).into());
            }
        }
        Ok(())
    }

    /// Decides what a failure means for the store: that there are no objects, or that it is stale.
    async fn handle_failure(&mut self, failure: &Failure) {
        let resource = self.selection.resource.plural;
        let namespace = self.selection.namespace.clone();
        match failure.code() {
            Some(404) if self.optional => return self.clear(),
            // A deleted namespace takes its Roles along. That must not keep the process from serving the others.
            Some(403) if is_missing_namespace(self.client.clone(), namespace.as_deref()).await => {
                if self.until_listed.is_some() {
                    tracing::warn!(resource, namespace, "a watched namespace does not exist");
                }
                return self.clear();
            }
            Some(410) => {
                self.resource_version = None;
                tracing::debug!(resource, "a watch expired");
            }
            _ => {
                ERRORS.fetch_add(1, Ordering::Relaxed);
                tracing::warn!(resource, namespace, error = %failure, "a watch failed and will be retried");
            }
        }
        self.while_stale = Some(self.store.mark_stale(resource));
        activity::count(resource);
    }

    /// Records that there are no objects, and lists again at the next attempt.
    fn clear(&mut self) {
        self.replace(Objects::new());
        self.resource_version = None;
        self.while_stale = None;
    }

    /// Puts a new list in place of what this watch covers, and tells the keeper.
    fn replace(&mut self, listed: Objects<K::Kept>) {
        let added: Vec<K::Kept> =
            if K::WANTS_CHANGES { listed.values().flat_map(HashMap::values).cloned().collect() } else { Vec::new() };
        let has_objects = !listed.is_empty();
        let removed = self.store.replace(self.selection.namespace.as_deref(), listed);
        // A kind that is not installed is listed again and again, and stays empty.
        if has_objects || !removed.is_empty() {
            activity::count(self.selection.resource.plural);
        }
        for old in removed.values().flat_map(HashMap::values) {
            self.keeper.changed(Some(old), None);
        }
        for new in &added {
            self.keeper.changed(None, Some(new));
        }
        self.until_listed = None;
    }
}

/// Whether the API server confirms that the namespace does not exist.
async fn is_missing_namespace(client: kube::Client, namespace: Option<&str>) -> bool {
    let Some(name) = namespace else { return false };
    let namespaces = kube::Api::<Namespace>::all(client);
    matches!(timeout(NAMESPACE_LOOKUP_TIMEOUT, namespaces.get_metadata_opt(name)).await, Ok(Ok(None)))
}
