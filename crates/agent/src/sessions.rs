//! Profiles on request. Each is a subscription to the sampler, with its pods as the kernel's filter.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, MAX_SECONDS};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::metrics::ProfileMetrics;
use crate::pods::Pods;
use crate::profiler::{Options, Sampler, Subscription};

const MAX_SESSIONS: usize = 2;
/// A profile that nobody fetches is dropped this long after its end.
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

/// The sessions that have started and have not been fetched, by ID.
type Open = Arc<Mutex<HashMap<u64, Arc<Subscription>>>>;

/// The handler for the API that [`session`] describes.
pub struct Sessions {
    sampler: Arc<Sampler>,
    pods: Arc<Pods>,
    metrics: Arc<ProfileMetrics>,
    open: Open,
    /// Held while a session starts, so that two requests cannot both take the last place.
    starting: tokio::sync::Mutex<()>,
}

impl Handler for Sessions {
    async fn handle(&self, request: Request) -> Response {
        let answer = match (request.method(), request.uri().path().strip_prefix(session::PATH)) {
            (&Method::POST, Some("")) => self.start(request.body()).await,
            (&Method::POST, Some(id)) => self.finish(id.trim_start_matches('/')).await,
            _ => Ok(text(StatusCode::NOT_FOUND, format_args!("this port takes POST {}", session::PATH))),
        };
        answer.unwrap_or_else(|error| text(StatusCode::INTERNAL_SERVER_ERROR, format_args!("{error:#}")))
    }
}

impl Sessions {
    /// A handler that profiles any of these pods.
    pub fn new(sampler: Arc<Sampler>, pods: Arc<Pods>, metrics: Arc<ProfileMetrics>) -> Self {
        Self { sampler, pods, metrics, open: Open::default(), starting: tokio::sync::Mutex::default() }
    }

    async fn start(&self, body: &[u8]) -> Result<Response> {
        let session::Request { namespace, pods, seconds, frequency } = match serde_json::from_slice(body) {
            Ok(request) => request,
            Err(error) => return Ok(text(StatusCode::BAD_REQUEST, error)),
        };
        if !(1..=MAX_SECONDS).contains(&seconds) || !(1..=HIGHEST_FREQUENCY).contains(&frequency) {
            let message = format!("the limits are {MAX_SECONDS} s and {HIGHEST_FREQUENCY} Hz");
            return Ok(text(StatusCode::BAD_REQUEST, message));
        }
        let mut uids = Vec::new();
        for name in &pods {
            let Some(pod) = self.pods.get(&namespace, name) else {
                let message = format!(
                    "pod {namespace}/{name} is not on this node, or is outside the agent's namespaces and selector"
                );
                return Ok(text(StatusCode::NOT_FOUND, message));
            };
            uids.push(pod.cgroup_uid.clone());
        }

        let _starting = self.starting.lock().await;
        if self.open.lock().len() >= MAX_SESSIONS {
            let message = format!("{MAX_SESSIONS} profiles are being taken on this node; try again later");
            return Ok(text(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let sampler = self.sampler.clone();
        let subscription =
            tokio::task::spawn_blocking(move || sampler.subscribe(&Options::on_request(frequency))).await??;
        subscription.set_pods(&uids)?;
        let id = random_id();
        let unless_fetched = Arc::downgrade(&subscription);
        self.open.lock().insert(id, subscription);
        tokio::spawn(expire(self.open.clone(), id, unless_fetched, Duration::from_secs(seconds)));
        tracing::info!(namespace, pods = pods.join(","), seconds, frequency, "taking a profile on request");
        Ok(text(StatusCode::OK, id))
    }

    async fn finish(&self, id: &str) -> Result<Response> {
        let subscription = id.parse().ok().and_then(|id| self.open.lock().remove(&id));
        let Some(subscription) = subscription else {
            return Ok(text(StatusCode::NOT_FOUND, "there is no such profile; the agent may have restarted"));
        };
        subscription.stop().await?;
        let mut profile = subscription.take().await?;
        self.metrics.count_losses(&profile);
        self.pods.enrich(&mut profile);
        Ok(respond(StatusCode::OK, "application/json", serde_json::to_vec(&profile)?))
    }
}

/// An ID that another client cannot guess. The system seeds each hasher, whereas `fastrand` starts from the clock.
fn random_id() -> u64 {
    RandomState::new().hash_one(0)
}

/// Stops a session's sampling when its time is up, and drops it if it is not fetched after that.
async fn expire(open: Open, id: u64, subscription: Weak<Subscription>, duration: Duration) {
    sleep(duration).await;
    if let Some(subscription) = subscription.upgrade() {
        // Whoever fetches the profile gets the error.
        drop(subscription.stop().await);
    }
    sleep(FETCH_TIMEOUT).await;
    open.lock().remove(&id);
}
