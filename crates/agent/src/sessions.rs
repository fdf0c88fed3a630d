//! Profiles on request. Each is a subscription to the sampler, with its pods as the kernel's filter.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use binnacle_api::audience::Audience;
use binnacle_daemon::server::{Response, respond, text};
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, MAX_SECONDS};
use http::StatusCode;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::pods::{Pods, cgroup_uids};
use crate::profiler::{Options, ProfileMetrics, Sampler, Subscription};

const MAX_SESSIONS: usize = 2;
/// A profile that nobody fetches is dropped this long after its end.
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

/// The sessions that have started and have not been fetched, by ID.
type Open = Arc<Mutex<HashMap<u64, Session>>>;

struct Session {
    /// That of its pods.
    namespace: String,
    subscription: Arc<Subscription>,
}

/// The handler for the API that [`session`] describes.
pub struct Sessions {
    sampler: Arc<Sampler>,
    pods: Arc<Pods>,
    may_sample_all: bool,
    metrics: Arc<ProfileMetrics>,
    open: Open,
    /// Held while a session starts, so that two requests cannot both take the last place.
    starting: tokio::sync::Mutex<()>,
}

impl Sessions {
    /// A handler that profiles any of these pods, and with `may_sample_all` the node's other processes too.
    pub fn new(sampler: Arc<Sampler>, pods: Arc<Pods>, may_sample_all: bool, metrics: Arc<ProfileMetrics>) -> Self {
        Self { sampler, pods, may_sample_all, metrics, open: Open::default(), starting: tokio::sync::Mutex::default() }
    }

    /// Starts the session that a request's body asks for, and answers with its ID.
    pub async fn start(&self, audience: Audience<'_>, body: &[u8]) -> Result<Response> {
        let session::Request { namespace, pods, seconds, frequency, event } = match serde_json::from_slice(body) {
            Ok(request) => request,
            Err(error) => return Ok(text(StatusCode::BAD_REQUEST, error)),
        };
        let only_namespace = Some(namespace.as_str()).filter(|name| !name.is_empty());
        if !audience.sees(only_namespace) {
            return Ok(text(StatusCode::FORBIDDEN, "you may profile only the pods of your own namespace"));
        }
        if !(1..=MAX_SECONDS).contains(&seconds) || !(1..=HIGHEST_FREQUENCY).contains(&frequency) {
            let message = format!("the limits are {MAX_SECONDS} s and {HIGHEST_FREQUENCY} Hz");
            return Ok(text(StatusCode::BAD_REQUEST, message));
        }
        let mut wanted = if pods.is_empty() { self.pods.list(only_namespace) } else { Vec::new() };
        wanted.retain(|pod| pod.is_seen_by(audience));
        for name in &pods {
            let Some(pod) = self.pods.get(&namespace, name) else {
                let message = format!(
                    "pod {namespace}/{name} is not on this node, or is outside the agent's namespaces and selector"
                );
                return Ok(text(StatusCode::NOT_FOUND, message));
            };
            if !pod.is_seen_by(audience) {
                return Ok(text(
                    StatusCode::FORBIDDEN,
                    "a static pod takes the right to list the pods of all namespaces",
                ));
            }
            wanted.push(pod);
        }

        let _starting = self.starting.lock().await;
        if self.open.lock().len() >= MAX_SESSIONS {
            let message = format!("{MAX_SESSIONS} profiles are being taken on this node; try again later");
            return Ok(text(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let mut options = Options::on_request(frequency, event);
        options.filter.by_pod = only_namespace.is_some() || !pods.is_empty() || !self.may_sample_all;
        let (sampler, is_by_pod) = (self.sampler.clone(), options.filter.by_pod);
        let subscription = tokio::task::spawn_blocking(move || sampler.subscribe(&options)).await??;
        if is_by_pod {
            subscription.set_pods(&cgroup_uids(&wanted))?;
        }
        let id = random_id();
        let unless_fetched = Arc::downgrade(&subscription);
        self.open.lock().insert(id, Session { namespace: namespace.clone(), subscription });
        tokio::spawn(expire(self.open.clone(), id, unless_fetched, Duration::from_secs(seconds)));
        tracing::info!(namespace, pods = pods.join(","), seconds, frequency, "taking a profile on request");
        Ok(text(StatusCode::OK, id))
    }

    /// Ends a session, and answers with its profile.
    pub async fn finish(&self, audience: Audience<'_>, id: &str) -> Result<Response> {
        let is_wanted =
            |each: &u64, session: &mut Session| id.parse() == Ok(*each) && audience.sees(Some(&session.namespace));
        let session = self.open.lock().extract_if(is_wanted).next();
        let Some((_, Session { subscription, .. })) = session else {
            return Ok(text(StatusCode::NOT_FOUND, "there is no such profile; the agent may have restarted"));
        };
        subscription.stop().await?;
        let mut profile = subscription.take().await?;
        self.metrics.count_losses(&profile);
        self.pods.enrich(&mut profile);
        Ok(respond(
            StatusCode::OK,
            "application/gzip",
            tokio::task::spawn_blocking(move || session::encode(&profile)).await??,
        ))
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
