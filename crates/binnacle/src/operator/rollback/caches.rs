//! What rollback watches: the health of pods, the holds, and what the Instrumentations and collectors give.

use std::sync::Arc;

use binnacle_daemon::api::{self, Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::health::{Phase, PodHealth, Source};
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::rollback::{Hold, Offer};
use binnacle_plan::{Pool, Settings};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use serde_json::Value;

use crate::cluster::holds::HOLDS;
use crate::well_known::{PODS, fact_resource};

/// The most pods that are remembered after their deletion.
const MAX_DEPARTED: usize = 256;

/// The caches of one term as leader.
pub struct Caches {
    pods: Cache<Option<Arc<PodHealth>>>,
    pod_keeper: PodKeeper,
    holds: Cache<Option<Arc<Hold>>>,
    instrumentations: Cache<Arc<[Offer]>>,
    collectors: Cache<Arc<[Offer]>>,
    config_file: Arc<[Offer]>,
}

impl Caches {
    /// Empty caches.
    pub fn new(settings: &Settings) -> Self {
        Self {
            pods: Cache::new(),
            pod_keeper: PodKeeper::default(),
            holds: Cache::new(),
            instrumentations: Cache::new(),
            collectors: Cache::new(),
            config_file: Offer::of_config_file(settings).into(),
        }
    }

    /// Keeps them filled for as long as the future runs. With rollback off, only the holds are watched, for the metrics.
    pub fn fill(&self, api: &Api, settings: &Arc<Settings>) -> impl Future<Output = ()> + use<> {
        let scope = &settings.scope;
        let offers = |cache: &Cache<_>, kind| {
            let settings = settings.clone();
            let keeper = move |json: Value| Arc::<[Offer]>::from(Offer::of(kind, &json, &settings));
            cache.fill(api, fact_resource(kind), scope.referable(), keeper)
        };
        let mut watches = vec![self.holds.fill(api, HOLDS, None, |json: Value| Hold::read(&json).map(Arc::new))];
        if settings.rollback {
            watches.push(self.pods.fill(api, PODS, scope.watched(), self.pod_keeper.clone()));
            watches.push(offers(&self.collectors, Kind::Collector));
            if settings.inline_instrumentation.is_none() {
                watches.push(offers(&self.instrumentations, Kind::Instrumentation));
            }
        }
        join_all(watches).map(drop)
    }

    /// The holds, or `None` while changes may be missed.
    pub fn holds(&self) -> Option<Vec<Arc<Hold>>> {
        self.holds.is_current().then(|| self.holds.store.all().into_iter().flatten().collect())
    }

    /// What each resource gives, or `None` while changes may be missed.
    pub fn offers(&self) -> Option<Vec<Arc<[Offer]>>> {
        let caches = [&self.instrumentations, &self.collectors];
        let all = caches.iter().flat_map(|cache| cache.store.all()).chain([self.config_file.clone()]);
        caches.iter().all(|cache| cache.is_current()).then(|| all.collect())
    }

    /// Whether the pods have been listed, and no change is missed.
    pub fn knows_pods(&self) -> bool {
        self.pods.is_current()
    }

    /// Whether the first list of pods is under way, and has not failed.
    pub fn is_listing_pods(&self) -> bool {
        !self.pods.listed.is_ready() && !self.pods.store.is_stale()
    }

    /// How many pods are watched, whether or not they are worth keeping.
    pub fn pod_count(&self) -> usize {
        self.pods.store.count()
    }

    /// The pods that are worth keeping, with those that failed and were deleted since the last call.
    pub fn take_pods(&self) -> Vec<Arc<PodHealth>> {
        let mut pods = Vec::from_iter(self.pods.store.all().into_iter().flatten());
        pods.append(&mut self.pod_keeper.0.lock().departed);
        pods
    }
}

/// A store, and whether its watch has listed the objects.
struct Cache<T> {
    store: Store<T>,
    listed: Readiness,
}

impl<T: Clone + Send + Sync + 'static> Cache<T> {
    fn new() -> Self {
        Self { store: Store::default(), listed: Readiness::default() }
    }

    fn fill(
        &self,
        api: &Api,
        resource: Resource<'static>,
        namespaces: Option<Vec<&str>>,
        keeper: impl Keeper<Kept = T>,
    ) -> BoxFuture<'static, ()> {
        Watch::of(resource, namespaces).fill(&self.store, api, &self.listed, keeper).boxed()
    }

    fn is_current(&self) -> bool {
        self.listed.is_ready() && !self.store.is_stale()
    }
}

/// Keeps the health of a pod that rollback has a use for, and nothing of any other.
#[derive(Clone, Default)]
struct PodKeeper(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    sources: Pool<Source>,
    /// A StatefulSet or DaemonSet deletes an evicted pod at once, which may be between two decisions.
    departed: Vec<Arc<PodHealth>>,
}

impl PodKeeper {
    fn keep(&self, mut pod: PodHealth) -> Option<Arc<PodHealth>> {
        if !pod.is_worth_keeping() {
            return None;
        }
        pod.share(&mut self.0.lock().sources);
        Some(pod.into())
    }
}

impl Keeper for PodKeeper {
    type Kept = Option<Arc<PodHealth>>;

    const PAGE_SIZE: u32 = api::PAGE_SIZE;

    fn trim(&self, pod: Value) -> Self::Kept {
        self.keep(PodHealth::of(&pod))
    }

    fn trim_text(&self, pod: &str) -> Option<Self::Kept> {
        Some(self.keep(PodHealth::read(pod)))
    }

    fn changed(&self, old: Option<&Self::Kept>, new: Option<&Self::Kept>) {
        let (Some(Some(pod)), None) = (old, new) else { return };
        let departed = &mut self.0.lock().departed;
        if pod.phase() == Phase::Failed && departed.len() < MAX_DEPARTED {
            departed.push(pod.clone());
        }
    }
}
