//! The namespaces in Istio's ambient mesh, whose NetworkPolicies must admit its tunnel.

use std::sync::Arc;

use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::render::AMBIENT;
use serde_json::Value;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Mesh {
    namespaces: Store<()>,
    change: Arc<Notify>,
}

impl Mesh {
    /// Follows the namespaces for as long as the future runs.
    pub fn watch(&self, api: &Api, listed: &Readiness) -> impl Future<Output = ()> + use<> {
        let (resource, labels) = (Resource("v1", "namespaces"), Some(AMBIENT.join("=")));
        let watch = Watch { resource, namespaces: None, labels, metadata_only: true, optional: false };
        watch.fill(&self.namespaces, api, listed, self.clone())
    }

    pub fn contains(&self, namespace: &str) -> bool {
        self.namespaces.get("", namespace).is_some()
    }

    /// Returns when a namespace has joined or left.
    pub async fn next_change(&self) {
        self.change.notified().await;
    }
}

impl Keeper for Mesh {
    type Kept = ();
    const WANTS_CHANGES: bool = true;

    fn trim(&self, _: Value) {}

    fn changed(&self, old: Option<&()>, new: Option<&()>) {
        if old != new {
            self.change.notify_one();
        }
    }
}
