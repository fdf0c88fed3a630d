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

/// How often to look. Routes are not a CRD, so there is nothing to watch.
const POLL_INTERVAL: Duration = Duration::from_secs(10);
const FIRST_LOOK_RETRY: Duration = Duration::from_secs(2);
const GROUP_TIMEOUT: Duration = Duration::from_secs(5);
const API_SERVER_ENDPOINTS: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";

/// The latest findings about the cluster. Clones share them.
#[derive(Clone)]
pub struct Discovery {
    found: watch::Sender<Discovered>,
}

#[derive(Clone, Default, PartialEq)]
struct Discovered {
    surroundings: Surroundings,
    /// The optional kinds whose API gave no answer. Each counts as it did before, and at first as installed, so that
    /// nothing is rendered differently or pruned because of an outage.
    unanswered: BTreeSet<&'static str>,
}

impl Discovery {
    /// Looks until it succeeds. Rendering without these findings would prune what it took for uninstalled.
    pub async fn first(api: &Api) -> Self {
        loop {
            match look(api, &Discovered::default()).await {
                Ok(found) => return Self { found: watch::Sender::new(found) },
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
            sleep(FIRST_LOOK_RETRY).await;
        }
    }

    /// The findings as rendering takes them. What depends on the namespace is not filled in.
    pub fn surroundings(&self) -> Surroundings {
        self.found.borrow().surroundings.clone()
    }

    /// Keeps looking, and returns when something has changed.
    pub async fn next_change(&self, api: &Api) {
        loop {
            sleep(POLL_INTERVAL).await;
            let earlier = self.found.borrow().clone();
            match look(api, &earlier).await {
                Ok(found) if found == earlier => {}
                Ok(found) => {
                    tracing::info!(
                        missing = Vec::from_iter(found.surroundings.missing.iter().copied()).join(", "),
                        "the cluster's APIs have changed"
                    );
                    self.found.send_replace(found);
                    return;
                }
                Err(error) => tracing::warn!(%error, "the cluster's APIs could not be listed"),
            }
        }
    }

    /// Whether an optional kind is not installed.
    pub fn lacks(&self, kind: &ChildKind) -> bool {
        self.found.borrow().surroundings.missing.contains(kind.name)
    }

    /// Whether the kind is installed and its API answers.
    pub fn serves(&self, kind: &ChildKind) -> bool {
        !self.lacks(kind) && !self.found.borrow().unanswered.contains(kind.name)
    }

    /// Returns once the kind is installed.
    pub async fn installed(&self, kind: &ChildKind) {
        // The sender is ours, so the channel cannot close.
        drop(self.found.subscribe().wait_for(|found| !found.surroundings.missing.contains(kind.name)).await);
    }
}

async fn look(api: &Api, earlier: &Discovered) -> Result<Discovered, api::Error> {
    let optional_kinds = || kinds::ALL.iter().filter(|kind| kind.is_optional());
    let group_api = &api.clone().with_timeout(GROUP_TIMEOUT);
    let groups: BTreeSet<&'static str> = optional_kinds().map(|kind| kind.api_version).collect();
    let mut requests = Vec::new();
    for group in groups {
        requests.push(async move { (group, group_api.get(&Resource::new(group, "").group_path()).await) });
    }
    let answers: HashMap<_, _> = join_all(requests).await.into_iter().collect();

    let mut found = Discovered::default();
    for kind in optional_kinds() {
        let is_missing = match &answers[kind.api_version] {
            Ok(Some(group)) => !group["resources"].items().iter().any(|each| each["name"] == kind.plural),
            Ok(None) => true,
            // An aggregated API is a server of its own. However it fails, that must not hold up the other kinds.
            Err(error) => {
                if !earlier.unanswered.contains(kind.name) {
                    tracing::warn!(kind = kind.name, %error, "an API does not answer, so only its objects wait");
                }
                found.unanswered.insert(kind.name);
                earlier.surroundings.missing.contains(kind.name)
            }
        };
        if is_missing {
            found.surroundings.missing.insert(kind.name);
        }
    }
    // If it is the API server itself that fails, it does so here too.
    found.surroundings.api_server_port = api_server_port(api).await?.or(earlier.surroundings.api_server_port);
    Ok(found)
}

/// The port on which the API server listens behind its Service, if the operator may read that.
async fn api_server_port(api: &Api) -> Result<Option<i64>, api::Error> {
    let endpoints = match api.get(API_SERVER_ENDPOINTS).await {
        Ok(endpoints) => endpoints.unwrap_or_default(),
        Err(error) if error.code == Some(403) => return Ok(None),
        Err(error) => return Err(error),
    };
    let https = endpoints["ports"].items().iter().find(|port| port["name"] == "https");
    Ok(https.and_then(|port| port["port"].as_i64()))
}
