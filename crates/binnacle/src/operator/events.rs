//! Kubernetes Events, written off the admission's path, at a bounded rate and without repeats.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::shutdown::Stopping;
use binnacle_plan::pod::Owner;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tokio::sync::mpsc;

use super::metrics::Metrics;

const QUEUE: usize = 1024;
const PAUSE: Duration = Duration::from_millis(20);
/// The pods of one workload are refused alike; one Event in this time tells of them all.
const REPEAT_AFTER: Duration = Duration::from_secs(600);
const REMEMBERED: usize = 4096;
const LONGEST_MESSAGE: usize = 1024;

#[derive(Hash)]
pub struct Event {
    pub namespace: String,
    pub about: Owner,
    pub reason: &'static str,
    pub message: String,
}

pub struct Events {
    queue: mpsc::Sender<(u64, Event)>,
    shared: Arc<Shared>,
}

struct Shared {
    recent: Mutex<HashMap<u64, Instant>>,
    hasher: RandomState,
    metrics: Arc<Metrics>,
}

impl Shared {
    fn recent(&self) -> std::sync::MutexGuard<'_, HashMap<u64, Instant>> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, result: &'static str) {
        self.metrics.events.get_or_create(&[("result", result)]).inc();
    }
}

impl Events {
    pub fn start(api: Api, metrics: Arc<Metrics>, mut stopping: Stopping) -> Self {
        let (queue, mut queued) = mpsc::channel::<(u64, Event)>(QUEUE);
        let shared = Arc::new(Shared { recent: Mutex::default(), hasher: RandomState::new(), metrics });
        let events = Self { queue, shared: shared.clone() };
        tokio::spawn(async move {
            loop {
                // Biased, so that the queue is emptied before the task stops.
                let (key, event) = tokio::select! {
                    biased;
                    Some(next) = queued.recv() => next,
                    () = stopping.wait() => return,
                };
                match write(&api, "Warning", &event).await {
                    Ok(()) => shared.count("written"),
                    Err(error) => {
                        shared.recent().remove(&key);
                        shared.count("failed");
                        tracing::warn!(%error, "an Event was not written");
                    }
                }
                tokio::time::sleep(PAUSE).await;
            }
        });
        events
    }

    pub fn warn(&self, event: Event) {
        let key = self.shared.hasher.hash_one(&event);
        let mut recent = self.shared.recent();
        if recent.get(&key).is_some_and(|sent| sent.elapsed() < REPEAT_AFTER) {
            return self.shared.count("repeated");
        }
        if recent.len() >= REMEMBERED {
            recent.clear();
        }
        match self.queue.try_send((key, event)) {
            Ok(()) => drop(recent.insert(key, Instant::now())),
            Err(_) => self.shared.count("dropped"),
        }
    }
}

pub async fn write(
    api: &Api,
    level: &str,
    Event { namespace, about, reason, message }: &Event,
) -> Result<(), binnacle_daemon::api::Error> {
    let now = Time(Timestamp::now());
    let mut object = json!(about);
    object["namespace"] = namespace.as_str().into();
    let event = json!({
        "metadata": {"generateName": binnacle_plan::names::dns_label("{}", &[&about.name]) + "-"},
        "involvedObject": object,
        "type": level,
        "reason": reason,
        "message": &message[..message.floor_char_boundary(LONGEST_MESSAGE)],
        "source": {"component": "binnacle"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    api.create(&Resource("v1", "events").path(namespace, ""), &event).await.map(drop)
}
