//! Keeps what was read of a process's functions, and knows how much memory that takes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use binnacle_profile::Kind;

use super::function::{Function, Position};

/// A value that can say roughly how much memory it owns.
pub trait Weighed {
    /// The bytes that it has on the heap.
    fn heap_bytes(&self) -> usize;
}

impl Weighed for Arc<Function> {
    fn heap_bytes(&self) -> usize {
        self.bytes()
    }
}

impl Weighed for Vec<Position> {
    fn heap_bytes(&self) -> usize {
        size_of_val(&self[..])
    }
}

/// A map that is filled on demand. A failure is not kept, since the next try may see the process in a better state.
pub struct Cache<Key, Value> {
    entries: HashMap<Key, Value>,
    heap_bytes: usize,
}

impl<Key, Value> Default for Cache<Key, Value> {
    fn default() -> Self {
        Self { entries: HashMap::new(), heap_bytes: 0 }
    }
}

impl<Key: Eq + Hash, Value: Weighed> Cache<Key, Value> {
    /// The value for a key, which `read` gives if it is new.
    pub fn get_or_read(&mut self, key: Key, read: impl FnOnce() -> Option<Value>) -> Option<&Value> {
        match self.entries.entry(key) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(new) => {
                let value = read()?;
                self.heap_bytes += value.heap_bytes();
                Some(new.insert(value))
            }
        }
    }

    /// The value for a key, if there is one.
    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.entries.get(key)
    }

    /// Keeps a value for a key that has none.
    pub fn insert(&mut self, key: Key, value: Value) {
        self.get_or_read(key, || Some(value));
    }

    /// Drops the value for a key, if there is one and it is outdated.
    pub fn forget_if(&mut self, key: &Key, is_outdated: impl FnOnce(&Value) -> bool) {
        if self.entries.get(key).is_some_and(is_outdated) {
            self.heap_bytes -= self.entries.remove(key).map_or(0, |value| value.heap_bytes());
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.heap_bytes + self.entries.capacity() * size_of::<(Key, Value)>()
    }
}

impl Cache<String, Arc<Function>> {
    /// The one function with a name, for code that has no source.
    pub fn named(&mut self, kind: Kind, name: &str) -> Arc<Function> {
        let function = self.entries.get(name).cloned().unwrap_or_else(|| Function::named(kind, name));
        self.insert(name.into(), function.clone());
        function
    }
}
