//! What the cluster has that rendering depends on: optional APIs, and the API server's port.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use binnacle_plan::json::Lenient;
use binnacle_plan::render::Surroundings;
use binnacle_plan::render::kinds::{self, ChildKind};
use binnacle_runtime::api::{self, Api, Resource};
use tokio::sync::watch;
use tokio::time::sleep;

/// Routes are not a CRD, so there is nothing to watch.
const EVERY: Duration = Duration::from_secs(10);
const API_SERVER: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";

#[derive(Clone)]
pub struct Discovery(watch::Sender<Surroundings>);

impl Discovery {
    /// Rendering without this would prune what it took for uninstalled, so it is retried until it works.
    pub async fn first(api: &Api) -> Self {
        loop {
            match look(api, &Surroundings::default()).await {
                Ok(found) => return Self(watch::Sender::new(found)),
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
            sleep(EVERY / 5).await;
        }
    }

    pub fn now(&self) -> Surroundings {
        self.0.borrow().clone()
    }

    /// Keeps looking, and returns when something has changed.
    pub async fn next_change(&self, api: &Api) {
        loop {
            sleep(EVERY).await;
            match look(api, &self.now()).await {
                Ok(found) if found == self.now() => {}
                Ok(found) => {
                    tracing::info!(
                        missing = Vec::from_iter(found.missing.iter().copied()).join(", "),
                        "the cluster's APIs have changed"
                    );
                    return drop(self.0.send_replace(found));
                }
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
        }
    }

    pub fn lacks(&self, kind: &ChildKind) -> bool {
        self.0.borrow().missing.contains(kind.name)
    }

    pub async fn installed(&self, kind: &ChildKind) {
        // The sender is ours, so the channel cannot close.
        drop(self.0.subscribe().wait_for(|found| !found.missing.contains(kind.name)).await);
    }
}

async fn look(api: &Api, earlier: &Surroundings) -> Result<Surroundings, api::Error> {
    let mut served = HashMap::new();
    let mut missing = BTreeSet::new();
    for kind in kinds::ALL.iter().filter(|kind| kind.is_optional()) {
        if !served.contains_key(kind.api_version) {
            served.insert(kind.api_version, api.get(&Resource(kind.api_version, "").group_path()).await);
        }
        let is_missing = match &served[kind.api_version] {
            Ok(list) => !list.iter().flat_map(|list| list["resources"].items()).any(|each| each["name"] == kind.plural),
            // One aggregated API that is down must not hide the others.
            Err(error) if error.code == Some(503) => earlier.missing.contains(kind.name),
            Err(error) => return Err(error.clone()),
        };
        missing.extend(is_missing.then_some(kind.name));
    }
    let endpoints = match api.get(API_SERVER).await {
        Err(error) if error.code == Some(403) => None,
        other => other?,
    };
    let port = endpoints
        .and_then(|slice| slice["ports"].items().iter().find(|port| port["name"] == "https")?["port"].as_i64());
    Ok(Surroundings { missing, api_server_port: port.or(earlier.api_server_port), ..Surroundings::default() })
}
