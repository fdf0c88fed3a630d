//! Warning Events, written off the admission's path, at a bounded rate and without repeats.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_daemon::api::Api;
use binnacle_daemon::shutdown::Stopping;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::metrics::Metrics;
use crate::cluster::events::{Event, Severity};

const MAX_QUEUED: usize = 1024;
/// The pause after each write, which bounds their rate.
const PAUSE: Duration = Duration::from_millis(20);
/// The pods of one workload are refused alike; one Event in this time tells of them all.
const REPEAT_AFTER: Duration = Duration::from_secs(600);
const MAX_REMEMBERED: usize = 4096;

/// A bounded queue of Events, which a task writes to the cluster.
pub struct EventQueue {
    sender: mpsc::Sender<Queued>,
    hasher: RandomState,
    shared: Arc<Shared>,
}

struct Queued {
    hash: u64,
    event: Event,
}

/// What the queue and its task share.
struct Shared {
    /// When each recent Event was queued, by its hash.
    recent: Mutex<HashMap<u64, Instant>>,
    metrics: Arc<Metrics>,
}

/// What became of an Event.
enum Delivery {
    Written,
    Failed,
    /// The same Event was queued a short while ago.
    Repeated,
    /// The queue was full.
    Dropped,
}

impl EventQueue {
    /// Starts the task, which empties the queue before it stops.
    pub fn start(api: Api, metrics: Arc<Metrics>, stopping: Stopping) -> Self {
        let (sender, receiver) = mpsc::channel(MAX_QUEUED);
        let shared = Arc::new(Shared { recent: Mutex::default(), metrics });
        tokio::spawn(write_queued(api, receiver, shared.clone(), stopping));
        Self { sender, hasher: RandomState::new(), shared }
    }

    /// Queues a warning, unless it is a repeat or the queue is full. It never waits.
    pub fn warn(&self, event: Event) {
        let hash = self.hasher.hash_one(&event);
        let mut recent = self.shared.recent.lock();
        if recent.get(&hash).is_some_and(|queued| queued.elapsed() < REPEAT_AFTER) {
            self.shared.count(Delivery::Repeated);
            return;
        }
        if recent.len() >= MAX_REMEMBERED {
            recent.clear();
        }
        match self.sender.try_send(Queued { hash, event }) {
            Ok(()) => {
                recent.insert(hash, Instant::now());
            }
            Err(_) => self.shared.count(Delivery::Dropped),
        }
    }
}

impl Shared {
    fn count(&self, delivery: Delivery) {
        let result = match delivery {
            Delivery::Written => "written",
            Delivery::Failed => "failed",
            Delivery::Repeated => "repeated",
            Delivery::Dropped => "dropped",
        };
        self.metrics.events.get_or_create(&[("result", result)]).inc();
    }
}

async fn write_queued(api: Api, mut receiver: mpsc::Receiver<Queued>, shared: Arc<Shared>, mut stopping: Stopping) {
    loop {
        // The choice is biased, so that the queue is emptied before the task stops.
        let Queued { hash, event } = tokio::select! {
            biased;
            Some(next) = receiver.recv() => next,
            () = stopping.wait() => return,
        };
        match event.write(&api, Severity::Warning).await {
            Ok(()) => shared.count(Delivery::Written),
            Err(error) => {
                // The next pod that is refused alike tries again.
                shared.recent.lock().remove(&hash);
                shared.count(Delivery::Failed);
                tracing::warn!(%error, "an Event was not written");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_skipped_and_an_event_that_was_dropped_may_come_again() {
        let (sender, mut receiver) = mpsc::channel(1);
        let shared = Arc::new(Shared { recent: Mutex::default(), metrics: Arc::new(Metrics::new()) });
        let queue = EventQueue { sender, hasher: RandomState::new(), shared };
        let warn = |message: &str| {
            queue.warn(Event {
                namespace: "a".into(),
                about: Default::default(),
                reason: "R",
                message: message.into(),
            });
        };
        let count = |result| queue.shared.metrics.events.get_or_create(&[("result", result)]).get();

        warn("first");
        warn("second");
        assert_eq!(receiver.try_recv().unwrap().event.message, "first");
        warn("first");
        warn("second");
        assert_eq!(receiver.try_recv().unwrap().event.message, "second");
        assert_eq!((count("repeated"), count("dropped")), (1, 1));
    }
}
