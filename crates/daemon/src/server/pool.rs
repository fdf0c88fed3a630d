//! A bounded resource. When it runs out, the holders that have waited longest for their clients are evicted.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// A fixed number of connections or bytes, from which each holder takes a [`Share`].
pub struct Pool {
    state: Mutex<State>,
}

struct State {
    free: usize,
    next_ticket: u64,
    /// The shares that hold something while they wait for their client, by ticket, so the oldest is first.
    waiting: BTreeMap<u64, Waiting>,
}

struct Waiting {
    held: usize,
    evicted: Arc<Notify>,
}

/// What one holder has of a pool. It is given back when this is dropped, or when the holder is evicted.
pub struct Share {
    pool: Arc<Pool>,
    evicted: Arc<Notify>,
    held: usize,
    /// Its place in the order of eviction, while it waits for its client.
    ticket: Option<u64>,
}

/// There is no room, and nobody slower to take it from.
#[derive(Debug)]
pub struct Exhausted;

impl State {
    /// The room counts as free at once, since its holder ends as soon as it is told.
    fn evict_slowest(&mut self) -> bool {
        let Some((_, slowest)) = self.waiting.pop_first() else { return false };
        self.free += slowest.held;
        slowest.evicted.notify_one();
        true
    }
}

impl Pool {
    /// Makes a pool of `size` units, all free.
    pub fn new(size: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { free: size, next_ticket: 0, waiting: BTreeMap::new() }) })
    }

    /// Opens an empty share, whose holder must end when `evicted` is notified.
    pub fn share(self: &Arc<Self>, evicted: &Arc<Notify>) -> Share {
        Share { pool: self.clone(), evicted: evicted.clone(), held: 0, ticket: None }
    }

    /// Evicts the holder that has waited longest. Returns false if none is waiting for its client.
    pub fn evict_slowest(&self) -> bool {
        self.state.lock().evict_slowest()
    }
}

impl Share {
    /// Takes more, from slower holders if need be. It fails if this one is the slowest itself, or has been evicted.
    pub fn grow(&mut self, amount: usize) -> Result<(), Exhausted> {
        let mut state = self.pool.state.lock();
        while state.free < amount && !self.is_evicted(&state) {
            let made_room = state.evict_slowest();
            if !made_room {
                return Err(Exhausted);
            }
        }
        if self.is_evicted(&state) {
            return Err(Exhausted);
        }
        state.free -= amount;
        self.held += amount;
        self.list_as_evictable(&mut state);
        Ok(())
    }

    /// Makes the share evictable, after all those that were waiting before it.
    pub fn wait_for_client(&mut self) {
        self.stop_waiting();
        let mut state = self.pool.state.lock();
        self.ticket = Some(state.next_ticket);
        state.next_ticket += 1;
        self.list_as_evictable(&mut state);
    }

    /// Protects the share from eviction.
    pub fn stop_waiting(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            // If it is not there, it was evicted and has nothing left to give back.
            self.held = self.pool.state.lock().waiting.remove(&ticket).map_or(0, |waiting| waiting.held);
        }
    }

    fn is_evicted(&self, state: &State) -> bool {
        self.held > 0 && self.ticket.is_some_and(|ticket| !state.waiting.contains_key(&ticket))
    }

    /// An empty share is left out, as evicting it would gain nothing.
    fn list_as_evictable(&self, state: &mut State) {
        if let Some(ticket) = self.ticket.filter(|_| self.held > 0) {
            state.waiting.insert(ticket, Waiting { held: self.held, evicted: self.evicted.clone() });
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.stop_waiting();
        self.pool.state.lock().free += self.held;
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_those_who_wait_are_evicted_oldest_first_and_nothing_leaks() {
        let pool = Pool::new(9);
        let [mut working, mut older, mut newer] = [(); 3].map(|()| {
            let mut share = pool.share(&Arc::default());
            share.wait_for_client();
            share.grow(3).unwrap();
            share
        });
        let was_told = |share: &Share| share.evicted.notified().now_or_never().is_some();
        working.stop_waiting();
        newer.grow(2).unwrap();
        assert_eq!([&working, &older, &newer].map(was_told), [false, true, false]);
        assert!(older.grow(1).is_err());
        assert!(newer.grow(2).is_err(), "it is the slowest itself");
        working.grow(6).unwrap();
        assert!(working.grow(1).is_err());
        drop((working, older, newer));
        let state = pool.state.lock();
        assert_eq!((state.free, state.waiting.len()), (9, 0));
    }
}
