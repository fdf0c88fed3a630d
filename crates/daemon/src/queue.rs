//! A work queue in which a key waits once, is worked on by one worker at a time, and backs off when that fails.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// How long a changed key waits, so that a burst of changes takes one pass.
const DEBOUNCE: Duration = Duration::from_millis(25);
const MIN_BACKOFF: Duration = Duration::from_millis(250);
/// A pass that fails may cause changes of its own, so changes shorten its back-off but do not end it.
const BACKOFF_AFTER_CHANGE: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(120);

/// The keys that need a pass by a worker. It holds at most one entry for each key.
pub struct Queue<K> {
    state: Mutex<State<K>>,
    changed: Notify,
}

struct State<K> {
    entries: HashMap<K, Entry>,
    /// The entries that are due at some time and are not being worked on.
    waiting: BTreeSet<(Instant, K)>,
}

#[derive(Default)]
struct Entry {
    /// When the next pass may start, if one is needed.
    due: Option<Instant>,
    /// Whether a worker holds the key.
    busy: bool,
    /// How many passes in a row have failed.
    failures: u32,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        Self { state: Mutex::new(State { entries: HashMap::new(), waiting: BTreeSet::new() }), changed: Notify::new() }
    }
}

impl<K: Clone + Ord + Hash> State<K> {
    /// Makes a key due at the given time, unless it is due sooner already.
    fn schedule(&mut self, key: K, at: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        let mut due = at;
        if let Some(earlier) = entry.due {
            self.waiting.remove(&(earlier, key.clone()));
            due = earlier.min(at);
        }
        entry.due = Some(due);
        if !entry.busy {
            self.waiting.insert((due, key));
        }
    }

    /// When the first waiting key is due.
    fn first_due(&self) -> Option<Instant> {
        self.waiting.first().map(|(due, _)| *due)
    }

    /// Hands the first waiting key to a worker, if it is due.
    fn take_due(&mut self, now: Instant) -> Option<K> {
        if self.first_due()? > now {
            return None;
        }
        let (_, key) = self.waiting.pop_first()?;
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.due = None;
            entry.busy = true;
        }
        Some(key)
    }
}

impl<K: Clone + Ord + Hash> Queue<K> {
    /// Asks for a pass over a key, because something about it has changed.
    pub fn add(&self, key: K) {
        let mut state = self.state.lock();
        let is_failing = state.entries.get(&key).is_some_and(|entry| entry.failures > 0);
        let delay = if is_failing { BACKOFF_AFTER_CHANGE } else { DEBOUNCE };
        state.schedule(key, Instant::now() + delay);
        drop(state);
        self.changed.notify_waiters();
    }

    /// Waits for a key that is due. The caller must pass it to [`Queue::done`].
    pub async fn next(&self) -> K {
        loop {
            let changed = self.changed.notified();
            let wake_at = {
                let mut state = self.state.lock();
                let now = Instant::now();
                if let Some(key) = state.take_due(now) {
                    return key;
                }
                state.first_due().unwrap_or(now + MAX_BACKOFF)
            };
            tokio::select! {
                () = changed => {}
                () = sleep_until(wake_at) => {}
            }
        }
    }

    /// Ends a worker's pass over a key, and schedules the next one if it failed or the key has changed.
    pub fn done(&self, key: K, succeeded: bool) {
        let mut state = self.state.lock();
        let Some(entry) = state.entries.remove(&key) else { return };
        let now = Instant::now();
        let backoff = (MIN_BACKOFF * 2u32.pow(entry.failures.min(16))).min(MAX_BACKOFF);
        // `entry.due` is set if the key changed while the worker held it.
        let at = match (succeeded, entry.due) {
            (true, None) => return,
            (true, Some(due)) => due,
            (false, None) => now + backoff,
            (false, Some(_)) => now + backoff.min(BACKOFF_AFTER_CHANGE),
        };
        let failures = if succeeded { 0 } else { entry.failures.saturating_add(1) };
        state.entries.insert(key.clone(), Entry { failures, ..Entry::default() });
        state.schedule(key, at);
        self.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_waits_once_is_not_shared_and_backs_off() {
        let queue = Queue::default();
        let is_idle = async || tokio::time::timeout(Duration::from_secs(600), queue.next()).await.is_err();
        [1, 1, 2].into_iter().for_each(|key| queue.add(key));
        assert_eq!((queue.next().await, queue.next().await), (1, 2));
        queue.add(1);
        queue.done(2, true);
        assert!(is_idle().await);
        queue.done(1, true);
        assert_eq!(queue.next().await, 1);
        let mut waits = Vec::new();
        for _ in 0..11 {
            let failed = Instant::now();
            queue.done(1, false);
            queue.next().await;
            waits.push(failed.elapsed().as_secs());
        }
        assert_eq!(waits, [0, 0, 1, 2, 4, 8, 16, 32, 64, 120, 120]);
        queue.done(1, true);
        assert!(is_idle().await && queue.state.lock().entries.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_during_or_after_a_failing_pass_cuts_the_backoff_short() {
        let queue = Queue::default();
        queue.add(1);
        for _ in 0..12 {
            queue.done(queue.next().await, false);
        }
        for changes_during_the_pass in [true, false] {
            let key = queue.next().await;
            let failed = Instant::now();
            if changes_during_the_pass {
                queue.add(key);
                queue.done(key, false);
            } else {
                queue.done(key, false);
                queue.add(key);
            }
            queue.next().await;
            assert_eq!(failed.elapsed(), BACKOFF_AFTER_CHANGE);
            queue.done(key, false);
        }
    }
}
