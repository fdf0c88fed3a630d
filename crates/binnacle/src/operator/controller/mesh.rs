//! The namespaces in Istio's ambient mesh, whose NetworkPolicies must admit its tunnel.

use std::sync::Arc;

use binnacle_daemon::api::Api;
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use binnacle_plan::render::labels::AMBIENT_SELECTOR;
use serde_json::Value;
use tokio::sync::Notify;

use crate::well_known::NAMESPACES;

/// The names of the namespaces in the mesh. Clones share them.
#[derive(Clone, Default)]
pub struct Mesh {
    namespaces: Store<()>,
    change: Arc<Notify>,
}

impl Mesh {
    /// Follows the namespaces for as long as the future runs.
    pub fn watch(&self, api: &Api, listed: &Readiness) -> impl Future<Output = ()> + use<> {
        let watch = Watch {
            resource: NAMESPACES,
            namespaces: None,
            labels: Some(AMBIENT_SELECTOR.into()),
            metadata_only: true,
            optional: false,
        };
        watch.fill(&self.namespaces, api, listed, self.clone())
    }

    /// Whether a namespace is in the mesh.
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
