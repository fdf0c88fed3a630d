//! Finds where each thread keeps its pointer to a runtime's state.
//!
//! A runtime keeps that in a thread-local variable or under a key of the C library's. Either lies at the same distance
//! from the thread pointer in every thread, so it is searched for once. That needs no symbol, which a stripped build lacks.

use crate::arch::{THREAD_DATA, WORD};
use crate::process::Remote;

/// Whether to make the attempt with this number. What keeps failing is tried on ever fewer samples, down to one in 32.
pub fn is_worth_trying(attempt: u32) -> bool {
    attempt.is_multiple_of((attempt / 64).clamp(1, 32))
}

/// A search that is tried again on later samples, since a thread that the runtime does not know has no such pointer.
#[derive(Default)]
pub struct Search {
    attempts: u32,
}

impl Search {
    /// The distance from a thread's pointer to the nearest word that points to the runtime's state.
    pub fn find(&mut self, thread_pointer: u64, memory: &Remote, is_state: impl Fn(u64) -> bool) -> Option<i64> {
        self.attempts = self.attempts.wrapping_add(1);
        if !is_worth_trying(self.attempts) {
            return None;
        }
        let mut distances = Vec::from_iter(THREAD_DATA.step_by(WORD as usize));
        distances.sort_by_key(|distance| distance.abs());
        let state_at = |distance: i64| memory.pointer(thread_pointer.wrapping_add_signed(distance));
        distances
            .into_iter()
            .find(|distance| state_at(*distance).is_some_and(|state| state % WORD == 0 && is_state(state)))
    }
}
