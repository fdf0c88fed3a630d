//! The queue of requests that wait for the endpoint, and the count of the samples that did and did not arrive.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use binnacle_profile::{Attributes, Profile, key};
use bytes::Bytes;
use http::Uri;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::outcome::{Failure, Outcome};
use super::settings::Settings;
use super::transport::Transport;
use super::{encode, retry};
use crate::profiler::ProfileMetrics;

const MAX_QUEUED_BYTES: usize = 8 << 20;
const MAX_QUEUED_BATCHES: usize = 64;
/// For how long a batch is retried, counted from when it was queued.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(300);
/// For how long a shutdown waits for the queue to empty.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// Sends profiles to an OTLP endpoint in the background.
pub struct Exporter {
    /// The endpoint's host and port. It has no credentials, so it may be logged.
    pub endpoint: String,
    /// The attributes that every process on this node has.
    resource: Attributes,
    queue: mpsc::Sender<Batch>,
    /// One permit for each byte that the queue can still take.
    free_bytes: Arc<Semaphore>,
    shared: Arc<Shared>,
    delivery: JoinHandle<()>,
}

/// What both the exporter and its delivery task use.
struct Shared {
    transport: Transport,
    metrics: Arc<ProfileMetrics>,
    /// The samples that are queued or being sent.
    pending_samples: AtomicU64,
}

/// One request in the queue.
struct Batch {
    /// The body as it is sent. Every attempt shares this one copy.
    body: Bytes,
    samples: u64,
    deadline: Instant,
    /// Gives the body's bytes back to the queue when the batch is dropped.
    _reserved_bytes: OwnedSemaphorePermit,
}

impl Exporter {
    /// Starts the delivery task on the current runtime. No connection is made until there is a profile to send.
    pub fn start(settings: Settings, metrics: &Arc<ProfileMetrics>) -> Result<Self> {
        let endpoint = host_and_port(&settings.url);
        let mut resource = settings.resource.clone();
        if !resource.contains_key(key::HOST_ID) {
            let host_id = binnacle_linux::host::id().context("finding a value for host.id")?;
            resource.insert(key::HOST_ID.into(), host_id);
        }
        let shared = Arc::new(Shared {
            transport: Transport::new(settings)?,
            metrics: metrics.clone(),
            pending_samples: AtomicU64::new(0),
        });
        let (queue, batches) = mpsc::channel(MAX_QUEUED_BATCHES);
        let delivery = tokio::spawn(deliver(batches, shared.clone()));
        let free_bytes = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
        Ok(Self { endpoint, resource, queue, free_bytes, shared, delivery })
    }

    /// Queues a profile without waiting. What does not fit is counted as lost, and an empty profile is not sent.
    pub fn send(&self, profile: &Profile) {
        encode::for_each_request(profile, &self.resource, |request| {
            let samples = request.samples;
            if self.enqueue(request).is_ok() {
                self.shared.pending_samples.fetch_add(samples, Ordering::Relaxed);
            } else {
                self.shared.metrics.lose("export_queue_full", samples, "the endpoint is slow or down");
            }
        });
    }

    fn enqueue(&self, request: encode::Request) -> Result<()> {
        let body = self.shared.transport.encode_body(request.message)?;
        let reserved_bytes = self.free_bytes.clone().try_acquire_many_owned(body.len().try_into()?)?;
        let deadline = Instant::now() + DELIVERY_TIMEOUT;
        self.queue.try_send(Batch { body, samples: request.samples, deadline, _reserved_bytes: reserved_bytes })?;
        Ok(())
    }

    /// Closes the queue and waits a few seconds for it to empty. What is left then is counted as lost.
    pub async fn flush(self) {
        drop(self.queue);
        let flushed = timeout(FLUSH_TIMEOUT, self.delivery).await;
        if flushed.is_err() {
            let samples = self.shared.pending_samples.load(Ordering::Relaxed);
            self.shared.metrics.lose("shutdown", samples, "the endpoint did not take them in time");
        }
    }
}

fn host_and_port(url: &Uri) -> String {
    let host = url.host().unwrap_or_default();
    match url.port_u16() {
        Some(port) => format!("{host}:{port}"),
        None => format!("{host}:default"),
    }
}

/// Sends the batches one at a time, until the queue is closed and empty.
async fn deliver(mut batches: mpsc::Receiver<Batch>, shared: Arc<Shared>) {
    while let Some(batch) = batches.recv().await {
        let outcome = retry::until(batch.deadline, || shared.transport.post(batch.body.clone())).await;
        count_samples(&shared.metrics, batch.samples, outcome);
        shared.pending_samples.fetch_sub(batch.samples, Ordering::Relaxed);
    }
}

/// Counts a batch's samples as exported or lost, by the outcome of its last attempt.
fn count_samples(metrics: &ProfileMetrics, samples: u64, outcome: Outcome) {
    match outcome {
        // The response does not say which profiles were rejected, so the whole batch counts as lost.
        Ok(accepted) if accepted.rejected_profiles > 0 => metrics.lose("export_partial", samples, &accepted.message),
        Ok(accepted) => {
            if !accepted.message.is_empty() {
                tracing::warn!(cause = accepted.message, "the endpoint took a batch with a warning");
            }
            metrics.exported.inc_by(samples);
        }
        Err(Failure::Permanent { cause }) => metrics.lose("export_refused", samples, &cause),
        Err(Failure::Retryable { cause, .. }) => metrics.lose("export_failed", samples, &cause),
    }
}
