//! Sends profiles over OTLP, through a bounded queue, with the retries that the specification asks for.

mod encode;
mod settings;
mod tls_files;
mod transport;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_profile::{Attributes, Profile, key};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

pub use self::settings::Settings;
use self::transport::{Outcome, Transport};
use crate::metrics::ProfileMetrics;

const QUEUE_BYTES: usize = 8 << 20;
const QUEUE_LENGTH: usize = 64;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);
/// From when it was queued.
const GIVE_UP_AFTER: Duration = Duration::from_secs(300);
const FLUSH: Duration = Duration::from_secs(5);

struct Batch {
    body: Bytes,
    samples: u64,
    deadline: Instant,
    _room: OwnedSemaphorePermit,
}

pub struct Exporter {
    /// Without credentials, for the log.
    pub endpoint: String,
    transport: Arc<Transport>,
    resource: Attributes,
    queue: mpsc::Sender<Batch>,
    room: Arc<Semaphore>,
    waiting_samples: Arc<AtomicU64>,
    metrics: Arc<ProfileMetrics>,
    sender: JoinHandle<()>,
}

impl Exporter {
    pub fn start(settings: Settings, metrics: &Arc<ProfileMetrics>) -> Result<Self> {
        let endpoint = format!(
            "{}:{}",
            settings.url.host().unwrap_or_default(),
            settings.url.port_u16().map_or("default".into(), |port| port.to_string())
        );
        let mut resource = settings.resource.clone();
        if !resource.contains_key(key::HOST_ID) {
            resource.insert(key::HOST_ID.into(), binnacle_profiler::host::id().context("finding a value for host.id")?);
        }
        let (transport, waiting_samples) = (Arc::new(Transport::new(settings)?), Arc::new(AtomicU64::new(0)));
        let (queue, mut queued) = mpsc::channel::<Batch>(QUEUE_LENGTH);
        let shared = (transport.clone(), metrics.clone(), waiting_samples.clone());
        let sender = tokio::spawn(async move {
            while let Some(batch) = queued.recv().await {
                deliver(&shared.0, &batch, &shared.1).await;
                shared.2.fetch_sub(batch.samples, Ordering::Relaxed);
            }
        });
        let room = Arc::new(Semaphore::new(QUEUE_BYTES));
        Ok(Self { endpoint, transport, resource, queue, room, waiting_samples, metrics: metrics.clone(), sender })
    }

    /// Never waits. An empty profile is not sent.
    pub fn send(&self, profile: &Profile) {
        for (request, samples) in encode::requests(profile, &self.resource) {
            let queue = || {
                let body = self.transport.frame(&request).ok()?;
                let _room = self.room.clone().try_acquire_many_owned(body.len().try_into().ok()?).ok()?;
                self.queue.try_send(Batch { body, samples, deadline: Instant::now() + GIVE_UP_AFTER, _room }).ok()
            };
            match queue() {
                Some(()) => drop(self.waiting_samples.fetch_add(samples, Ordering::Relaxed)),
                None => self.metrics.lose("export_queue_full", samples, "the endpoint is slow or down"),
            }
        }
    }

    pub async fn flush(self) {
        drop(self.queue);
        if timeout(FLUSH, self.sender).await.is_err() {
            self.metrics.lose(
                "shutdown",
                self.waiting_samples.load(Ordering::Relaxed),
                "the endpoint did not take them in time",
            );
        }
    }
}

/// Between half of the time and all of it, so that the nodes do not all come back at once.
fn jittered(time: Duration) -> Duration {
    time / 2 + time / 2 * (std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % 1000) as u32 / 1000
}

async fn deliver(transport: &Transport, batch: &Batch, metrics: &ProfileMetrics) {
    let mut backoff = FIRST_RETRY;
    loop {
        let (cause, asked) = match transport.post(batch.body.clone()).await {
            // The answer does not say which profiles, so all of the batch counts.
            Outcome::Taken { rejected_profiles: 1.., message } => {
                return metrics.lose("export_partial", batch.samples, &message);
            }
            Outcome::Taken { message, .. } => {
                if !message.is_empty() {
                    tracing::warn!(cause = message, "the endpoint took a batch with a warning");
                }
                metrics.exported.inc_by(batch.samples);
                return;
            }
            Outcome::Refused(cause) => return metrics.lose("export_refused", batch.samples, &cause),
            Outcome::Retry(cause, asked) => (cause, asked),
        };
        let wait = asked.unwrap_or_default().max(jittered(backoff));
        if wait > batch.deadline.saturating_duration_since(Instant::now()) {
            return metrics.lose("export_failed", batch.samples, &cause);
        }
        tracing::warn!(cause, retry_in_seconds = wait.as_secs_f32(), "a profile was not delivered");
        sleep(wait).await;
        backoff = (backoff * 2).min(SLOWEST_RETRY);
    }
}
