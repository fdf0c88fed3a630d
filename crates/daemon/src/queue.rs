//! A work queue in which a key waits once, is worked on by one worker at a time, and backs off when that fails.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// Gathers a burst of changes into one pass.
const SETTLE: Duration = Duration::from_millis(25);
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// A pass that fails may cause changes of its own, so changes shorten its back-off but do not end it.
const AFTER_FAILURE: Duration = Duration::from_secs(2);
const SLOWEST_RETRY: Duration = Duration::from_secs(120);

/// It holds at most one entry for each key.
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
    due: Option<Instant>,
    busy: bool,
    failures: u32,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        Self { state: Mutex::new(State { entries: HashMap::new(), waiting: BTreeSet::new() }), changed: Notify::new() }
    }
}

impl<K: Clone + Ord + Hash> State<K> {
    fn schedule(&mut self, key: K, at: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        let earlier = entry.due;
        if let Some(due) = earlier {
            self.waiting.remove(&(due, key.clone()));
        }
        let due = *entry.due.insert(earlier.map_or(at, |earlier| earlier.min(at)));
        if !entry.busy {
            self.waiting.insert((due, key));
        }
    }
}

impl<K: Clone + Ord + Hash> Queue<K> {
    fn state(&self) -> MutexGuard<'_, State<K>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, key: K) {
        let mut state = self.state();
        let is_failing = state.entries.get(&key).is_some_and(|entry| entry.failures > 0);
        state.schedule(key, Instant::now() + if is_failing { AFTER_FAILURE } else { SETTLE });
        drop(state);
        self.changed.notify_waiters();
    }

    /// Waits for a key that is due. The caller must pass it to [`Queue::done`].
    pub async fn next(&self) -> K {
        loop {
            let changed = self.changed.notified();
            let wake = {
                let mut state = self.state();
                match state.waiting.first().cloned() {
                    Some((due, key)) if due <= Instant::now() => {
                        state.waiting.pop_first();
                        state.entries.entry(key.clone()).and_modify(|entry| (entry.due, entry.busy) = (None, true));
                        return key;
                    }
                    first => first.map_or(Instant::now() + SLOWEST_RETRY, |(due, _)| due),
                }
            };
            tokio::select! {
                () = changed => {}
                () = sleep_until(wake) => {}
            }
        }
    }

    /// Ends a worker's pass over a key, and schedules the next one if it failed or the key has changed.
    pub fn done(&self, key: K, succeeded: bool) {
        let mut state = self.state();
        let Some(entry) = state.entries.remove(&key) else { return };
        let now = Instant::now();
        let backoff = (FIRST_RETRY * 2u32.pow(entry.failures.min(16))).min(SLOWEST_RETRY);
        // `entry.due` is set if the key changed while the worker held it.
        let at = match (succeeded, entry.due) {
            (true, None) => return,
            (true, Some(due)) => due,
            (false, None) => now + backoff,
            (false, Some(_)) => now + backoff.min(AFTER_FAILURE),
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
        assert!(is_idle().await && queue.state().entries.is_empty());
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
            assert_eq!(failed.elapsed(), AFTER_FAILURE);
            queue.done(key, false);
        }
    }
}
