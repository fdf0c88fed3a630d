//! The operator's caches. An object that one lacks may be just new, and one whose watch is failing is not believed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Kind, Object, Query};
use serde_json::Value;

use super::bulky::Kept;

const CONFIG_MAP_KEYS_BYTES: usize = 4 << 20;

pub struct Caches {
    stores: HashMap<Kind, Store<Kept>>,
    /// Only metadata is watched. A ConfigMap's keys are fetched when a pod needs them, and hold for this version.
    config_map_versions: Store<Arc<str>>,
    config_map_keys: Mutex<Keys>,
}

#[derive(Default)]
struct Keys {
    by_version: HashMap<(String, String, Arc<str>), Object>,
    bytes: usize,
}

fn version(object: &Value) -> Arc<str> {
    object["metadata"]["resourceVersion"].text().into()
}

/// These are listed for every pod, and most often there are none.
fn is_rule(kind: Kind) -> bool {
    matches!(kind, Kind::LimitRange | Kind::Quota | Kind::Policy)
}

/// These are many, and only ever asked for by name. Until they are listed, the API server answers.
fn is_numerous(kind: Kind) -> bool {
    matches!(kind, Kind::ReplicaSet | Kind::Job | Kind::Claim | Kind::ConfigMap)
}

/// A numerous kind is listed last, so that it does not slow the lists that readiness waits for.
fn spawn<K: Keeper>(kind: Kind, watch: Watch, api: &Api, readiness: &Readiness, keeper: K) -> Store<K::Kept> {
    if !is_numerous(kind) {
        return watch.spawn(api, readiness, keeper);
    }
    let (store, readiness) = (Store::default(), readiness.clone());
    let fill = watch.fill(&store, api, &Readiness::default(), keeper);
    tokio::spawn(async move {
        readiness.ready().await;
        fill.await;
    });
    store
}

impl Caches {
    /// `optional_collectors` lets the operator become ready without that CRD.
    pub fn start(api: &Api, settings: &Arc<Settings>, optional_collectors: bool, readiness: &Readiness) -> Self {
        let scope = &settings.scope;
        let watch = |kind: Kind| {
            let custom = matches!(kind, Kind::Instrumentation | Kind::Collector);
            let namespaces = if custom { scope.referable() } else { scope.watched() };
            let mut watch = Watch {
                resource: super::resource(kind),
                namespaces: namespaces.map(|names| names.into_iter().map(Into::into).collect()),
                labels: None,
                metadata_only: !custom && !is_rule(kind),
                optional: kind == Kind::Policy || kind == Kind::Collector && optional_collectors,
            };
            watch.namespaces.take_if(|_| kind == Kind::Policy);
            if kind == Kind::Namespace {
                watch.labels = watch
                    .namespaces
                    .take()
                    .map(|names| format!("kubernetes.io/metadata.name in ({})", names.join(",")));
            }
            watch
        };
        let unused = |kind: &Kind| {
            *kind == Kind::ConfigMap || *kind == Kind::Instrumentation && settings.inline_instrumentation.is_some()
        };
        let _starting = readiness.hold("the start of the watches");
        let stores = Kind::ALL.into_iter().filter(|kind| !unused(kind)).map(|kind| {
            let settings = settings.clone();
            (kind, spawn(kind, watch(kind), api, readiness, move |json| Kept::new(kind, &json, &settings)))
        });
        Self {
            stores: stores.collect(),
            config_map_versions: spawn(Kind::ConfigMap, watch(Kind::ConfigMap), api, readiness, |json| version(&json)),
            config_map_keys: Mutex::default(),
        }
    }

    /// `None` if only the API server can tell.
    pub(super) fn answer(&self, query: Query<'_>) -> Option<Vec<Kept>> {
        let (kind, ..) = query.parts();
        if self.stores.get(&kind).map_or(self.config_map_versions.is_stale(), Store::is_stale) {
            return None;
        }
        let one = match query {
            Query::Get(Kind::ConfigMap, namespace, name) => {
                self.config_map_versions.get(namespace, name).map(|_| Kept::Built(Object::Present))
            }
            Query::Get(kind, namespace, name) => self.stores.get(&kind)?.get(namespace, name),
            Query::Keys(namespace, name) => {
                let key = (namespace.into(), name.into(), self.config_map_versions.get(namespace, name)?);
                self.config_map_keys
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .by_version
                    .get(&key)
                    .cloned()
                    .map(Kept::Built)
            }
            Query::List(kind, namespace) => {
                let found = self.stores.get(&kind)?.list(namespace);
                return (is_rule(kind) || found.iter().any(Kept::is_usable)).then_some(found);
            }
        };
        one.map(|object| vec![object])
    }

    pub(super) fn remember(&self, json: &Value, kept: &Kept) {
        let Kept::Built(object @ Object::ConfigMap(config_map)) = kept else { return };
        let mut keys = self.config_map_keys.lock().unwrap_or_else(PoisonError::into_inner);
        // Starting afresh also drops outdated versions, and costs one request for each ConfigMap still in use.
        if keys.bytes > CONFIG_MAP_KEYS_BYTES {
            *keys = Keys::default();
        }
        keys.bytes += config_map.bytes() + 512;
        let metadata = &json["metadata"];
        keys.by_version.insert(
            (metadata["namespace"].text().into(), metadata["name"].text().into(), version(json)),
            object.clone(),
        );
    }
}
