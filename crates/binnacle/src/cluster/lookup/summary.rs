//! Holds and nodes. Every pod lists them and there may be thousands, so a list is kept as a summary of a few objects.
//!
//! Whoever may not read one of these kinds has none of it, and so does a cluster without the holds' CRD.

use std::sync::Arc;
use std::time::Duration;

use binnacle_api::keys::{NODE_ARCHITECTURE, NODE_OS};
use binnacle_daemon::api::{self, Api, Pages};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Kind, Object};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::sleep;

use super::cached_object::CachedObject;
use crate::well_known::fact_resource;

/// The time between two tries while the operator lacks the right to list a kind.
const RETRY_WITHOUT_RIGHT: Duration = Duration::from_secs(10);
/// The time between two tries while the API server does not say whether it has that right.
const RETRY_WITHOUT_ANSWER: Duration = Duration::from_secs(1);

/// The summary of one kind, kept up to date by a watch.
pub struct Summary {
    store: Store<Object>,
    keeper: SummaryKeeper,
}

/// Trims each object, and forgets the summary when any changes.
#[derive(Clone)]
struct SummaryKeeper {
    kind: Kind,
    settings: Arc<Settings>,
    /// `None` from a change until a pod needs it again.
    summary: Arc<Mutex<Option<Vec<CachedObject>>>>,
}

impl Keeper for SummaryKeeper {
    type Kept = Object;

    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Object {
        Object::new(self.kind, &object, &self.settings)
    }

    fn changed(&self, _old: Option<&Object>, _new: Option<&Object>) {
        *self.summary.lock() = None;
    }
}

impl Summary {
    /// Starts the watch. It holds `readiness` until the objects are listed, or the right to do so is denied.
    pub fn start(api: &Api, kind: Kind, settings: &Arc<Settings>, readiness: &Readiness) -> Self {
        let keeper = SummaryKeeper { kind, settings: settings.clone(), summary: Arc::default() };
        let summary = Self { store: Store::default(), keeper: keeper.clone() };
        let watch = Watch {
            resource: fact_resource(kind),
            namespaces: None,
            labels: label_selector(kind, settings),
            metadata_only: kind == Kind::Node,
            optional: true,
        };
        let listed = Readiness::default();
        let fill = watch.fill(&summary.store, api, &listed, keeper);
        let mut unready = Some(readiness.hold(format!("the list of {}", kind.plural())));
        let (api, settings) = (api.clone(), settings.clone());
        tokio::spawn(async move {
            // A watch that is forbidden would fail for ever, and send every pod to the API server.
            while !may_list(&api, kind, &settings).await {
                if unready.take().is_some() {
                    tracing::warn!(resource = kind.plural(), "the right to list them is missing, so none are seen");
                }
                sleep(RETRY_WITHOUT_RIGHT).await;
            }
            let become_ready = async move {
                listed.ready().await;
                drop(unready);
            };
            tokio::join!(fill, become_ready);
        });
        summary
    }

    /// The objects that stand for the list. `None` if the watch may have missed changes.
    pub fn objects(&self) -> Option<Vec<CachedObject>> {
        if self.store.is_stale() {
            return None;
        }
        Some(self.keeper.summary.lock().get_or_insert_with(|| summarize(&self.store.all())).clone())
    }
}

/// Lists a kind from the API server, and gives the objects that stand for the list.
pub async fn fetch(api: &Api, kind: Kind, settings: &Settings) -> Result<Vec<CachedObject>, api::Error> {
    let mut pages = pages(api, kind, settings);
    let mut objects = Vec::new();
    loop {
        let page = match pages.next().await {
            Ok(Some(page)) => page,
            Ok(None) => return Ok(summarize(&objects)),
            Err(error) if error.is_not_found() || is_forbidden(&error) => return Ok(Vec::new()),
            Err(error) => return Err(error),
        };
        let parsed = page.iter().filter_map(|text| serde_json::from_str(text.get()).ok());
        objects.extend(parsed.map(|json| Object::new(kind, &json, settings)));
    }
}

fn summarize(objects: &[Object]) -> Vec<CachedObject> {
    Object::summarize(objects).into_iter().map(CachedObject::Built).collect()
}

/// Whether a kind may be listed. It asks until the API server says so.
async fn may_list(api: &Api, kind: Kind, settings: &Settings) -> bool {
    loop {
        match pages(api, kind, settings).next().await {
            Err(error) if is_forbidden(&error) => return false,
            Err(error) if !error.is_not_found() => sleep(RETRY_WITHOUT_ANSWER).await,
            _ => return true,
        }
    }
}

fn is_forbidden(error: &api::Error) -> bool {
    error.code == Some(403)
}

fn pages<'a>(api: &'a Api, kind: Kind, settings: &Settings) -> Pages<'a> {
    let pages = api.pages(fact_resource(kind).path("", ""), "");
    match label_selector(kind, settings) {
        Some(labels) => pages.labelled(&labels),
        None => pages,
    }
}

/// For nodes, selects only those on which the preload image cannot run. Most clusters have none.
fn label_selector(kind: Kind, settings: &Settings) -> Option<String> {
    let ours = settings.preload_architectures.join(",");
    (kind == Kind::Node).then(|| format!("{NODE_OS}!=windows,{NODE_ARCHITECTURE},{NODE_ARCHITECTURE} notin ({ours})"))
}
