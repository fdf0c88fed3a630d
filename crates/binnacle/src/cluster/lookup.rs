//! Planning against a cluster. The planner runs on what is cached; what it missed is fetched, and it runs again.
//!
//! ```text
//!    +--> pod::plan --Query--> KnownObjects --nothing was missed--> the Plan
//!    |                              |
//!    |                              | an OwnedQuery for each miss
//!    |                              v
//!    |                  Caches, or else the API server
//!    |                              |
//!    |                              | a CachedAnswer, in which a large resource is still text
//!    |                              v
//!    +------BuiltAnswer------ ObjectBuilder
//! ```
//!
//! The planner never waits. In each round, `KnownObjects` answers from the caches and from the earlier rounds.

mod cached_object;
mod caches;
mod inventories;
mod owned_query;
mod summary;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_daemon::heavy;
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Cluster, Kind, Object, Query, Reading};
use binnacle_plan::pod::{self, Owner, Plan, Subject};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use serde_json::value::RawValue;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout_at};

use self::cached_object::{CachedObject, ObjectBuilder};
pub use self::caches::Caches;
use self::owned_query::OwnedQuery;
use super::parents::Parents;

const REQUESTS_AT_ONCE: usize = 32;
const REQUESTS_FOR_ONE_POD: usize = 4;
/// Each round can uncover further queries, such as a collector's ConfigMaps.
const MAX_ROUNDS: usize = 32;
/// The size of the inventories that a survey remembers beside the last one. It is that of about 2,000 workloads.
const MAX_REMEMBERED_INVENTORIES: usize = 4000;
/// How long a pod waits for an owner that is a custom resource, whose conversion webhook may hang.
const OWNER_TIMEOUT: Duration = Duration::from_secs(1);

/// The objects that answer a query, or why they cannot be known.
type BuiltAnswer = Result<Vec<Object>, String>;
/// An answer before its large resources are built.
type CachedAnswer = Result<Vec<CachedObject>, String>;
/// The custom resources above a pod that have been asked for.
type ReadOwners = HashMap<Owner, Result<Reading, String>>;

/// Plans pods with facts from a cluster.
pub struct Lookup {
    api: Api,
    settings: Arc<Settings>,
    /// Only admission has caches.
    caches: Option<Arc<Caches>>,
    builder: Arc<ObjectBuilder>,
    parents: Parents,
    /// Every answer so far, if each query is to be asked only once.
    remembered: Option<Mutex<HashMap<OwnedQuery, Arc<OnceCell<CachedAnswer>>>>>,
    /// The sum of the sizes of the inventories among them.
    remembered_inventories: AtomicUsize,
    request_slots: Semaphore,
    requests_sent: Counter,
}

/// Why there is no plan for a pod.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The pod is malformed.
    #[error(transparent)]
    Unreadable(#[from] pod::UnreadablePod),
    /// The planner has a bug.
    #[error("planning panicked")]
    Panicked,
}

impl Lookup {
    /// A lookup that asks the API server for all that each plan needs.
    fn uncached(api: Api, settings: Arc<Settings>) -> Self {
        Self {
            parents: Parents::new(api.clone()),
            api,
            builder: ObjectBuilder::new(settings.clone()),
            settings,
            caches: None,
            remembered: None,
            remembered_inventories: AtomicUsize::new(0),
            request_slots: Semaphore::new(REQUESTS_AT_ONCE),
            requests_sent: Counter::default(),
        }
    }

    /// A lookup for a survey, which plans many pods against one state of the cluster. It asks each query once.
    pub fn remembering(api: Api, settings: Arc<Settings>) -> Self {
        Self { remembered: Some(Mutex::default()), ..Self::uncached(api, settings) }
    }

    /// The same lookup for a user, which reads no more of a pod's owners than admission can.
    pub fn limited_to_operator(self) -> Self {
        Self { parents: self.parents.limited_to_operator(self.settings.scope.operator_namespace()), ..self }
    }

    /// A lookup for the pod webhook. It asks the API server only what the caches cannot tell, and counts those requests.
    ///
    /// Its plans have no previews.
    pub fn for_admission(api: Api, settings: Arc<Settings>, caches: Caches, requests_sent: Counter) -> Self {
        let parents = Parents::new(api.clone().with_timeout(OWNER_TIMEOUT));
        Self { caches: Some(Arc::new(caches)), parents, requests_sent, ..Self::uncached(api, settings) }
    }

    /// Plans a pod. A fact that is not known within `timeout` fails only the injections that need it.
    pub async fn plan(&self, subject: &Subject<'_>, timeout: Duration) -> Result<Plan, Failure> {
        let deadline = Instant::now() + timeout;
        let mut fetched = BTreeMap::new();
        let mut owners = HashMap::new();
        let mut rounds = 0;
        loop {
            let Round { plan, missed, missed_owner } = self.plan_once(subject, &fetched, &owners)?;
            rounds += 1;
            if (missed.is_empty() && missed_owner.is_none()) || rounds == MAX_ROUNDS {
                return Ok(plan);
            }
            let requests = missed.into_iter().map(|query| async move {
                let answer = timeout_at(deadline, self.answer(&query)).await;
                (query, answer.unwrap_or_else(|_| Err(format!("no answer in {} s", timeout.as_secs()))))
            });
            let answers: Vec<_> = stream::iter(requests).buffer_unordered(REQUESTS_FOR_ONE_POD).collect().await;
            fetched.extend(answers);
            if let Some(owner) = missed_owner {
                let reading = match timeout_at(deadline, self.parents.read(subject.namespace, &owner)).await {
                    Ok(reading) => reading.map_err(|error| error.cause),
                    Err(_) => Err(format!("no answer in {} s", timeout.as_secs())),
                };
                owners.insert(owner, reading);
            }
        }
    }

    fn plan_once(
        &self,
        subject: &Subject<'_>,
        fetched: &BTreeMap<OwnedQuery, BuiltAnswer>,
        owners: &ReadOwners,
    ) -> Result<Round, Failure> {
        let known = KnownObjects {
            lookup: self,
            fetched,
            owners,
            missed: RefCell::default(),
            missed_owner: RefCell::default(),
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| pod::plan(subject, &self.settings, &known)));
        let plan = outcome.map_err(|_| Failure::Panicked)??;
        Ok(Round { plan, missed: known.missed.into_inner(), missed_owner: known.missed_owner.into_inner() })
    }

    /// The place of a query's answer, if answers are remembered.
    fn remembered(&self, query: &OwnedQuery) -> Option<Arc<OnceCell<CachedAnswer>>> {
        let mut answers = self.remembered.as_ref()?.lock();
        Some(answers.entry(query.clone()).or_default().clone())
    }

    fn cached(&self, query: Query<'_>) -> Option<Vec<CachedObject>> {
        self.caches.as_ref()?.answer(query)
    }

    async fn answer(&self, query: &OwnedQuery) -> BuiltAnswer {
        let once = self.remembered(query).unwrap_or_default();
        let found = once.get_or_init(|| self.fetch(query)).await.clone()?;
        Ok(self.builder.clone().build(found).await)
    }

    async fn fetch(&self, query: &OwnedQuery) -> CachedAnswer {
        let _slot = self.request_slots.acquire().await.map_err(|error| error.to_string())?;
        // When many pods start at once, the first to get a slot fills the cache for the others.
        if let Some(found) = self.cached(query.borrowed()) {
            return Ok(found);
        }
        self.requests_sent.inc();
        if query.kind.is_summarized() {
            return summary::fetch(&self.api, query.kind, &self.settings).await.map_err(|error| error.cause);
        }
        if query.kind == Kind::Inventory {
            let inventory =
                inventories::fetch(&self.api, query.borrowed().namespace()).await.map_err(|error| error.cause)?;
            self.make_room_for_inventory(query, inventory.size());
            return Ok(vec![CachedObject::Built(Object::Inventory(inventory.into()))]);
        }
        let path = query.path();
        let texts = if query.is_list() {
            self.api.list_text(&path).await
        } else {
            self.api.get_text(&path).await.map(Vec::from_iter)
        };
        let mut found = Vec::new();
        for text in texts.map_err(|error| error.cause)? {
            found.push(self.keep(query.kind, text).await.map_err(|error| error.to_string())?);
        }
        Ok(found)
    }

    /// Forgets the other namespaces' inventories if they are many. A survey goes through the namespaces in order.
    fn make_room_for_inventory(&self, query: &OwnedQuery, size: usize) {
        let Some(answers) = &self.remembered else { return };
        if self.remembered_inventories.fetch_add(size, Ordering::Relaxed) > MAX_REMEMBERED_INVENTORIES {
            answers.lock().retain(|each, _| each.kind != Kind::Inventory || each == query);
            self.remembered_inventories.store(size, Ordering::Relaxed);
        }
    }

    /// Parses an object that was fetched, and trims it.
    async fn keep(&self, kind: Kind, text: Box<RawValue>) -> serde_json::Result<CachedObject> {
        let settings = self.settings.clone();
        let caches = self.caches.clone();
        let bytes = text.get().len();
        let trim = move || {
            let json = serde_json::from_str(text.get())?;
            let Some(caches) = caches else { return Ok(CachedObject::new(kind, &json, &settings)) };
            let kept = CachedObject::for_admission(kind, &json, &settings);
            caches.remember(&json, &kept);
            Ok(kept)
        };
        heavy::run_if_large(bytes, trim).await
    }
}

/// The result of one run of the planner.
struct Round {
    plan: Plan,
    /// The queries that had no answer yet. The plan is final if there are none.
    missed: BTreeSet<OwnedQuery>,
    /// The first custom resource above the pod that had not been read yet. Only it can tell the next.
    missed_owner: Option<Owner>,
}

/// The cluster as one run of the planner sees it. It never waits, and records what it could not answer.
struct KnownObjects<'a> {
    lookup: &'a Lookup,
    fetched: &'a BTreeMap<OwnedQuery, BuiltAnswer>,
    owners: &'a ReadOwners,
    missed: RefCell<BTreeSet<OwnedQuery>>,
    missed_owner: RefCell<Option<Owner>>,
}

impl Cluster for KnownObjects<'_> {
    fn ask(&self, query: Query<'_>) -> BuiltAnswer {
        let builder = &self.lookup.builder;
        if let Some(found) = self.lookup.cached(query)
            && let Some(objects) = builder.ready(&found)
        {
            return Ok(objects);
        }
        let query = OwnedQuery::of(query);
        if let Some(answer) = self.fetched.get(&query) {
            return answer.clone();
        }
        if let Some(once) = self.lookup.remembered(&query)
            && let Some(found) = once.get()
            && let Some(objects) = builder.ready(found.as_ref()?)
        {
            return Ok(objects);
        }
        self.missed.borrow_mut().insert(query);
        // A user sees this only if the rounds run out.
        Err("too many objects to look up".into())
    }

    fn read_owner(&self, namespace: &str, owner: &Owner) -> Result<Reading, String> {
        let known = self.owners.get(owner).cloned().or_else(|| self.lookup.parents.known(namespace, owner).map(Ok));
        known.unwrap_or_else(|| {
            self.missed_owner.borrow_mut().get_or_insert_with(|| owner.clone());
            Err("too many objects to look up".into())
        })
    }
}
