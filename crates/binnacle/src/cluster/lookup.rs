//! Planning against a cluster. The planner runs on what is cached; what it missed is fetched, and it runs again.

mod bulky;
mod caches;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::heavy;
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Cluster, Kind, Object, Query};
use binnacle_plan::pod::{self, Plan, Subject};
use futures::StreamExt;
use prometheus_client::metrics::counter::Counter;
use serde_json::value::RawValue;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout_at};

use self::bulky::{Builder, Kept};
pub use self::caches::Caches;

const REQUESTS_AT_ONCE: usize = 32;
const REQUESTS_FOR_ONE_POD: usize = 4;
/// Each round can uncover further questions, such as a collector's ConfigMaps.
const MOST_ROUNDS: usize = 32;

type Answer = Result<Vec<Object>, String>;
/// An answer before its large resources are built.
type Found = Result<Vec<Kept>, String>;
/// The kind, the namespace, and the name unless it is a list.
type Question = (Kind, String, Option<String>);

pub struct Lookup {
    api: Api,
    settings: Arc<Settings>,
    caches: Option<Arc<Caches>>,
    builder: Arc<Builder>,
    /// For a survey, which plans many pods against one state of the cluster.
    answers: Option<Mutex<HashMap<Question, Arc<OnceCell<Found>>>>>,
    requests: Semaphore,
    /// How many requests the caches did not spare.
    sent: Counter,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Unreadable(#[from] pod::UnreadablePod),
    #[error("planning panicked")]
    Panicked,
}

pub fn resource(kind: Kind) -> Resource<'static> {
    let (api_version, _, plural) = kind.names();
    Resource(api_version, plural)
}

impl Lookup {
    pub fn new(api: Api, settings: Arc<Settings>, caches: Option<Caches>, sent: Counter) -> Self {
        let (caches, builder) = (caches.map(Arc::new), Builder::new(settings.clone()));
        Self { api, settings, caches, builder, answers: None, requests: Semaphore::new(REQUESTS_AT_ONCE), sent }
    }

    /// One that asks each question once.
    pub fn remembering(api: Api, settings: Arc<Settings>) -> Self {
        Self { answers: Some(Mutex::default()), ..Self::new(api, settings, None, Counter::default()) }
    }

    fn remembered(&self, question: &Question) -> Option<Arc<OnceCell<Found>>> {
        let mut answers = self.answers.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        Some(answers.entry(question.clone()).or_default().clone())
    }

    /// What is not known within `patience` fails only the injections that need it.
    pub async fn plan(&self, subject: &Subject<'_>, patience: Duration) -> Result<Plan, Failure> {
        let deadline = Instant::now() + patience;
        let mut fetched = BTreeMap::new();
        let mut round = 0;
        loop {
            let (plan, missed) = self.plan_once(subject, &fetched)?;
            round += 1;
            if missed.is_empty() || round == MOST_ROUNDS {
                return Ok(plan);
            }
            let answers = missed.into_iter().map(|question| async move {
                let answer = timeout_at(deadline, self.answer(&question)).await;
                (question, answer.unwrap_or_else(|_| Err(format!("no answer in {} s", patience.as_secs()))))
            });
            fetched.extend(
                futures::stream::iter(answers).buffer_unordered(REQUESTS_FOR_ONE_POD).collect::<Vec<_>>().await,
            );
        }
    }

    fn plan_once(
        &self,
        subject: &Subject<'_>,
        fetched: &BTreeMap<Question, Answer>,
    ) -> Result<(Plan, BTreeSet<Question>), Failure> {
        let view = View { lookup: self, fetched, missed: RefCell::default() };
        let plan = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pod::plan(subject, &self.settings, &view)));
        Ok((plan.map_err(|_| Failure::Panicked)??, view.missed.into_inner()))
    }

    async fn answer(&self, question: &Question) -> Answer {
        let once = self.remembered(question).unwrap_or_default();
        let found = once.get_or_init(|| self.fetch(question)).await.clone()?;
        Ok(self.builder.clone().build(found).await)
    }

    async fn fetch(&self, (kind, namespace, name): &Question) -> Found {
        let _turn = self.requests.acquire().await.map_err(|error| error.to_string())?;
        // When many pods start at once, the first to get its turn fills the cache for the others.
        let query = Query::of(*kind, namespace, name.as_deref());
        if let Some(found) = self.caches.as_ref().and_then(|caches| caches.answer(query)) {
            return Ok(found);
        }
        self.sent.inc();
        let path = resource(*kind).path(namespace, name.as_deref().unwrap_or_default());
        let found = match name {
            Some(_) => self.api.get_text(&path).await.map(Vec::from_iter),
            None => self.api.list_text(&path).await,
        };
        let mut kept = Vec::new();
        for text in found.map_err(|error| error.cause)? {
            kept.push(self.keep(*kind, text).await.map_err(|error| error.to_string())?);
        }
        Ok(kept)
    }

    /// Parses an object that was fetched, and trims it.
    async fn keep(&self, kind: Kind, text: Box<RawValue>) -> serde_json::Result<Kept> {
        let (settings, caches, size) = (self.settings.clone(), self.caches.clone(), text.get().len());
        let trim = move || {
            let json = serde_json::from_str(text.get())?;
            let kept = Kept::new(kind, &json, &settings);
            if let Some(caches) = caches {
                caches.remember(&json, &kept);
            }
            Ok(kept)
        };
        heavy::run_if_large(size, trim).await
    }
}

struct View<'a> {
    lookup: &'a Lookup,
    fetched: &'a BTreeMap<Question, Answer>,
    missed: RefCell<BTreeSet<Question>>,
}

impl Cluster for View<'_> {
    fn ask(&self, query: Query<'_>) -> Answer {
        let Lookup { caches, builder, .. } = self.lookup;
        if let Some(objects) = caches.as_ref().and_then(|caches| builder.ready(&caches.answer(query)?)) {
            return Ok(objects);
        }
        let (kind, namespace, name) = query.parts();
        let question = (kind, namespace.to_owned(), name.map(Into::into));
        if let Some(answer) = self.fetched.get(&question) {
            return answer.clone();
        }
        if let Some(once) = self.lookup.remembered(&question)
            && let Some(found) = once.get()
            && let Some(objects) = builder.ready(found.as_ref()?)
        {
            return Ok(objects);
        }
        self.missed.borrow_mut().insert(question);
        Err("too many objects to look up".into())
    }
}
