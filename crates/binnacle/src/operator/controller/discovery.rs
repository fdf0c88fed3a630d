//! What the cluster has that rendering depends on: optional APIs, and the API server's port.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Resource};
use binnacle_plan::render::Surroundings;
use binnacle_plan::render::kinds::{self, ChildKind};
use futures::future::join_all;
use tokio::sync::watch;
use tokio::time::sleep;

/// Routes are not a CRD, so there is nothing to watch.
const EVERY: Duration = Duration::from_secs(10);
const GROUP_TIMEOUT: Duration = Duration::from_secs(5);
const API_SERVER: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";

#[derive(Clone)]
pub struct Discovery(watch::Sender<Found>);

#[derive(Clone, Default, PartialEq)]
struct Found {
    surroundings: Surroundings,
    /// The optional kinds whose API gave no answer. Each counts as it did before, and at first as installed, so that
    /// nothing is rendered differently or pruned because of an outage.
    unanswered: BTreeSet<&'static str>,
}

impl Discovery {
    /// Rendering without this would prune what it took for uninstalled, so it is retried until it works.
    pub async fn first(api: &Api) -> Self {
        loop {
            match look(api, &Found::default()).await {
                Ok(found) => return Self(watch::Sender::new(found)),
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
            sleep(EVERY / 5).await;
        }
    }

    pub fn now(&self) -> Surroundings {
        self.0.borrow().surroundings.clone()
    }

    /// Keeps looking, and returns when something has changed.
    pub async fn next_change(&self, api: &Api) {
        loop {
            sleep(EVERY).await;
            let earlier = self.0.borrow().clone();
            match look(api, &earlier).await {
                Ok(found) if found == earlier => {}
                Ok(found) => {
                    tracing::info!(
                        missing = Vec::from_iter(found.surroundings.missing.iter().copied()).join(", "),
                        "the cluster's APIs have changed"
                    );
                    return drop(self.0.send_replace(found));
                }
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
        }
    }

    pub fn lacks(&self, kind: &ChildKind) -> bool {
        self.0.borrow().surroundings.missing.contains(kind.name)
    }

    /// Whether the kind is installed and its API answers.
    pub fn serves(&self, kind: &ChildKind) -> bool {
        !self.lacks(kind) && !self.0.borrow().unanswered.contains(kind.name)
    }

    pub async fn installed(&self, kind: &ChildKind) {
        // The sender is ours, so the channel cannot close.
        drop(self.0.subscribe().wait_for(|found| !found.surroundings.missing.contains(kind.name)).await);
    }
}

async fn look(api: &Api, earlier: &Found) -> Result<Found, api::Error> {
    let optional = || kinds::ALL.iter().filter(|kind| kind.is_optional());
    let impatient = &api.clone().with_timeout(GROUP_TIMEOUT);
    let groups: BTreeSet<&'static str> = optional().map(|kind| kind.api_version).collect();
    let mut requests = Vec::new();
    for group in groups {
        requests.push(async move { (group, impatient.get(&Resource(group, "").group_path()).await) });
    }
    let served: HashMap<_, _> = join_all(requests).await.into_iter().collect();
    let (mut missing, mut unanswered) = (BTreeSet::new(), BTreeSet::new());
    for kind in optional() {
        let is_missing = match &served[kind.api_version] {
            Ok(list) => !list.iter().flat_map(|list| list["resources"].items()).any(|each| each["name"] == kind.plural),
            // An aggregated API is a server of its own. However it fails, that must not hold up the other kinds.
            Err(error) => {
                if !earlier.unanswered.contains(kind.name) {
                    tracing::warn!(kind = kind.name, %error, "an API does not answer, so only its objects wait");
                }
                unanswered.insert(kind.name);
                earlier.surroundings.missing.contains(kind.name)
            }
        };
        missing.extend(is_missing.then_some(kind.name));
    }
    // If it is the API server itself that fails, it does so here too.
    let endpoints = match api.get(API_SERVER).await {
        Err(error) if error.code == Some(403) => None,
        other => other?,
    };
    let port = endpoints
        .and_then(|slice| slice["ports"].items().iter().find(|port| port["name"] == "https")?["port"].as_i64());
    let api_server_port = port.or(earlier.surroundings.api_server_port);
    Ok(Found { surroundings: Surroundings { missing, api_server_port, ..Surroundings::default() }, unanswered })
}
