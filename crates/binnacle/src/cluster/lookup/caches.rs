//! The operator's caches. An object that one lacks may be just new, and one whose watch is failing is not believed.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_api::Scope;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Kind, Object, Query};
use parking_lot::Mutex;
use serde_json::Value;

use super::cached_object::CachedObject;
use super::inventories::Inventories;
use super::summary::Summary;
use crate::well_known::fact_resource;

const MAX_CONFIG_MAP_KEYS_BYTES: usize = 4 << 20;
/// Roughly what the cache spends on a ConfigMap beside its keys.
const CONFIG_MAP_OVERHEAD_BYTES: usize = 512;

/// The objects that admission reads, kept up to date by watches.
pub struct Caches {
    /// One for each kind but ConfigMaps, holds, nodes and inventories.
    stores: HashMap<Kind, Store<CachedObject>>,
    holds: Summary,
    /// Only pods that may get the preload library ask for nodes.
    nodes: Option<Summary>,
    /// Nothing asks for them unless the inventory runs.
    inventories: Option<Inventories>,
    /// Only metadata is watched. A ConfigMap's keys are fetched when a pod needs them, and hold for this version.
    config_map_versions: Store<Arc<str>>,
    config_map_keys: Mutex<ConfigMapKeys>,
}

/// The ConfigMaps whose keys have been fetched.
#[derive(Default)]
struct ConfigMapKeys {
    by_version: HashMap<ConfigMapVersion, Object>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct ConfigMapVersion {
    namespace: String,
    name: String,
    version: Arc<str>,
}

impl Caches {
    /// Starts the watches, which hold `readiness` until they have listed their objects.
    ///
    /// `optional_collectors` lets the operator become ready without that CRD.
    pub fn start(api: &Api, settings: &Arc<Settings>, optional_collectors: bool, readiness: &Readiness) -> Self {
        let _starting = readiness.hold("the start of the watches");
        let watch = |kind| watch_of(kind, &settings.scope, optional_collectors);
        let mut stores = HashMap::new();
        for kind in Kind::ALL.into_iter().filter(|kind| needs_store(*kind, settings)) {
            let settings = settings.clone();
            let trim = move |json: Value| CachedObject::for_admission(kind, &json, &settings);
            stores.insert(kind, spawn(kind, watch(kind), api, readiness, trim));
        }
        let config_map_versions = spawn(Kind::ConfigMap, watch(Kind::ConfigMap), api, readiness, |json| version(&json));
        let holds = Summary::start(api, Kind::Hold, settings, readiness);
        let has_preload_image = !settings.preload_image.is_empty();
        let nodes = has_preload_image.then(|| Summary::start(api, Kind::Node, settings, readiness));
        let inventories = settings.inventory.then(|| Inventories::start(watch(Kind::Inventory), api));
        Self { stores, holds, nodes, inventories, config_map_versions, config_map_keys: Mutex::default() }
    }

    /// The objects that answer a query. `None` if only the API server can tell.
    pub(super) fn answer(&self, query: Query<'_>) -> Option<Vec<CachedObject>> {
        match query.kind() {
            Kind::Hold => return self.holds.objects(),
            Kind::Node => return self.nodes.as_ref()?.objects(),
            Kind::Inventory => {
                let inventory = self.inventories.as_ref()?.of(query.namespace())?;
                return Some(vec![CachedObject::Built(Object::Inventory(inventory))]);
            }
            kind if self.is_stale(kind) => return None,
            _ => {}
        }
        match query {
            Query::Get(Kind::ConfigMap, namespace, name) => {
                self.config_map_versions.get(namespace, name)?;
                Some(vec![CachedObject::Built(Object::Present)])
            }
            Query::Get(kind, namespace, name) => Some(vec![self.stores.get(&kind)?.get(namespace, name)?]),
            Query::Keys(namespace, name) => {
                let version = self.config_map_versions.get(namespace, name)?;
                let current = ConfigMapVersion { namespace: namespace.into(), name: name.into(), version };
                let object = self.config_map_keys.lock().by_version.get(&current)?.clone();
                Some(vec![CachedObject::Built(object)])
            }
            Query::List(kind, namespace) => {
                let found = self.stores.get(&kind)?.list(namespace);
                // A resource that a pod asks for may have been made in the same instant as the pod.
                let is_conclusive = is_rule(kind) || found.iter().any(CachedObject::is_usable);
                is_conclusive.then_some(found)
            }
        }
    }

    fn is_stale(&self, kind: Kind) -> bool {
        match self.stores.get(&kind) {
            Some(store) => store.is_stale(),
            None => self.config_map_versions.is_stale(),
        }
    }

    /// Keeps the keys of an object that was fetched, if it is a ConfigMap.
    pub(super) fn remember(&self, json: &Value, kept: &CachedObject) {
        let CachedObject::Built(object @ Object::ConfigMap(config_map)) = kept else { return };
        let metadata = &json["metadata"];
        let fetched = ConfigMapVersion {
            namespace: metadata["namespace"].text().into(),
            name: metadata["name"].text().into(),
            version: version(json),
        };
        let mut keys = self.config_map_keys.lock();
        // Starting afresh also drops outdated versions, and costs one request for each ConfigMap still in use.
        if keys.bytes > MAX_CONFIG_MAP_KEYS_BYTES {
            *keys = ConfigMapKeys::default();
        }
        keys.bytes += config_map.bytes() + CONFIG_MAP_OVERHEAD_BYTES;
        keys.by_version.insert(fetched, object.clone());
    }
}

fn version(object: &Value) -> Arc<str> {
    object["metadata"]["resourceVersion"].text().into()
}

fn needs_store(kind: Kind, settings: &Settings) -> bool {
    match kind {
        Kind::ConfigMap | Kind::Hold | Kind::Node | Kind::Inventory => false,
        Kind::Instrumentation => settings.inline_instrumentation.is_none(),
        _ => true,
    }
}

/// Whether a kind holds rules for pods. Those are listed for every pod, and most often there are none.
fn is_rule(kind: Kind) -> bool {
    matches!(kind, Kind::LimitRange | Kind::Quota | Kind::Policy)
}

/// Whether a kind has many objects, which are only asked for by name. Until they are listed, the API server answers.
fn is_numerous(kind: Kind) -> bool {
    kind.is_owner() || matches!(kind, Kind::Claim | Kind::ConfigMap)
}

/// The watch of those objects of a kind that pods in the scope may depend on.
fn watch_of(kind: Kind, scope: &Scope, optional_collectors: bool) -> Watch {
    let is_referable = matches!(kind, Kind::Instrumentation | Kind::Collector);
    let namespaces = match kind {
        Kind::Namespace | Kind::Policy => None,
        _ if is_referable => scope.referable(),
        _ => scope.watched(),
    };
    let labels = match (kind, scope.watched()) {
        (Kind::Namespace, Some(names)) => Some(format!("kubernetes.io/metadata.name in ({})", names.join(","))),
        _ => None,
    };
    Watch {
        labels,
        metadata_only: !is_referable && !is_rule(kind) && kind != Kind::Inventory,
        optional: matches!(kind, Kind::Policy | Kind::Inventory) || (kind == Kind::Collector && optional_collectors),
        ..Watch::of(fact_resource(kind), namespaces)
    }
}

/// Starts a watch. A numerous kind is listed last, so that it does not slow the lists that readiness waits for.
fn spawn<K: Keeper>(kind: Kind, watch: Watch, api: &Api, readiness: &Readiness, keeper: K) -> Store<K::Kept> {
    if !is_numerous(kind) {
        return watch.spawn(api, readiness, keeper);
    }
    let store = Store::default();
    let fill = watch.fill(&store, api, &Readiness::default(), keeper);
    let readiness = readiness.clone();
    tokio::spawn(async move {
        readiness.ready().await;
        fill.await;
    });
    store
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watches_keep_to_the_scope_and_read_whole_objects_only_where_needed() {
        let scope = Scope::new("a,b", "system").unwrap();
        for (kind, namespaces, labels, metadata_only, optional) in [
            (Kind::Namespace, None, Some("kubernetes.io/metadata.name in (a,b)"), true, false),
            (Kind::Policy, None, None, false, true),
            (Kind::Instrumentation, Some("a,b,system"), None, false, false),
            (Kind::Collector, Some("a,b,system"), None, false, true),
            (Kind::Quota, Some("a,b"), None, false, false),
            (Kind::Inventory, Some("a,b"), None, false, true),
            (Kind::ConfigMap, Some("a,b"), None, true, false),
        ] {
            let watch = watch_of(kind, &scope, true);
            assert_eq!(watch.namespaces.map(|names| names.join(",")).as_deref(), namespaces, "{kind:?}");
            assert_eq!(watch.labels.as_deref(), labels, "{kind:?}");
            assert_eq!((watch.metadata_only, watch.optional), (metadata_only, optional), "{kind:?}");
        }
        assert!(!watch_of(Kind::Collector, &scope, false).optional);
    }
}
