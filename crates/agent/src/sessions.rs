//! Profiles on request. Each has a profiler of its own, with its pods as the kernel's filter.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use binnacle_profile::session::{self, HIGHEST_FREQUENCY, LONGEST_SECONDS};
use binnacle_profiler::lock;
use http::{Method, StatusCode};
use tokio::time::sleep;

use crate::metrics::ProfileMetrics;
use crate::pods::Pods;
use crate::profiler::{Budget, Filter, Options, Profiler};

const AT_ONCE: usize = 2;
/// A profile that nobody fetches is dropped this long after its end.
const KEPT: Duration = Duration::from_secs(60);

type Running = Arc<Mutex<HashMap<u64, Arc<Profiler>>>>;

pub struct Sessions {
    pods: Arc<Pods>,
    metrics: Arc<ProfileMetrics>,
    running: Running,
    /// Held while a program is loaded.
    starting: tokio::sync::Mutex<()>,
}

impl Handler for Sessions {
    async fn handle(&self, request: Request) -> Response {
        let answer = match request.uri().path().strip_prefix(session::PATH).filter(|_| request.method() == Method::POST)
        {
            Some("") => self.start(request.body()).await,
            Some(id) => self.finish(id.trim_start_matches('/')).await,
            None => Ok(text(StatusCode::NOT_FOUND, format_args!("this port takes POST {}", session::PATH))),
        };
        answer.unwrap_or_else(|error| text(StatusCode::INTERNAL_SERVER_ERROR, format_args!("{error:#}")))
    }
}

impl Sessions {
    pub fn new(pods: Arc<Pods>, metrics: Arc<ProfileMetrics>) -> Self {
        Self { pods, metrics, running: Running::default(), starting: Default::default() }
    }

    async fn start(&self, body: &[u8]) -> Result<Response> {
        let session::Request { namespace, pods, seconds, frequency } = match serde_json::from_slice(body) {
            Ok(request) => request,
            Err(error) => return Ok(text(StatusCode::BAD_REQUEST, error)),
        };
        if !(1..=LONGEST_SECONDS).contains(&seconds) || !(1..=HIGHEST_FREQUENCY).contains(&frequency) {
            return Ok(text(
                StatusCode::BAD_REQUEST,
                format_args!("the limits are {LONGEST_SECONDS} s and {HIGHEST_FREQUENCY} Hz"),
            ));
        }
        let mut uids = Vec::new();
        for name in &pods {
            let Some(pod) = self.pods.get(&namespace, name) else {
                return Ok(text(
                    StatusCode::NOT_FOUND,
                    format_args!(
                        "pod {namespace}/{name} is not on this node, or is outside the agent's namespaces and selector"
                    ),
                ));
            };
            uids.push(pod.cgroup_uid.clone());
        }
        let _turn = self.starting.lock().await;
        if lock(&self.running).len() >= AT_ONCE {
            return Ok(text(
                StatusCode::TOO_MANY_REQUESTS,
                format_args!("{AT_ONCE} profiles are being taken on this node; try again later"),
            ));
        }
        let filter = Filter { by_pod: true, ..Filter::default() };
        let options = Options { frequency, filter, budget: Budget::ON_REQUEST, keeps_times: false };
        let profiler = Arc::new(tokio::task::spawn_blocking(move || Profiler::start(&options)).await??);
        profiler.set_pods(&uids)?;
        let id = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        let (running, weak) = (self.running.clone(), Arc::downgrade(&profiler));
        lock(&running).insert(id, profiler);
        tokio::spawn(async move {
            sleep(Duration::from_secs(seconds)).await;
            if let Some(profiler) = weak.upgrade() {
                // Whoever fetches it gets the error.
                drop(profiler.stop().await);
            }
            sleep(KEPT).await;
            lock(&running).remove(&id);
        });
        tracing::info!(namespace, pods = pods.join(","), seconds, frequency, "taking a profile on request");
        Ok(text(StatusCode::OK, id))
    }

    async fn finish(&self, id: &str) -> Result<Response> {
        let Some(profiler) = id.parse().ok().and_then(|id| lock(&self.running).remove(&id)) else {
            return Ok(text(StatusCode::NOT_FOUND, "there is no such profile; the agent may have restarted"));
        };
        profiler.stop().await?;
        let mut profile = profiler.take().await?;
        self.metrics.count_losses(&profile);
        self.pods.enrich(&mut profile);
        Ok(respond(StatusCode::OK, "application/json", serde_json::to_vec(&profile)?))
    }
}
