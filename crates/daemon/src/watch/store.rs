//! The cache that a watch fills.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;

use crate::readiness::{Hold, Readiness};

/// Objects by namespace, and then by name.
pub(super) type Objects<T> = HashMap<Box<str>, HashMap<NameHash, T>>;

/// Stands for an object's name, which would often take more memory than all else that is kept of the object.
///
/// It has 128 bits and a secret key, so two names do not share one by chance or by design.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct NameHash([u64; 2]);

impl NameHash {
    pub(super) fn of(name: &str) -> Self {
        static HASHERS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        Self(HASHERS.each_ref().map(|hasher| hasher.hash_one(name)))
    }
}

/// What a watch has kept of its objects. Clones share their content.
///
/// The namespace of a cluster-scoped object is empty.
pub struct Store<T> {
    objects: Arc<RwLock<Objects<T>>>,
    /// Held by each watch that may have missed changes.
    up_to_date: Readiness,
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), up_to_date: self.up_to_date.clone() }
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { objects: Arc::default(), up_to_date: Readiness::default() }
    }
}

impl<T: Clone> Store<T> {
    /// Whether changes may have been missed. That holds from the moment a watch fails until it runs again.
    pub fn is_stale(&self) -> bool {
        !self.up_to_date.is_ready()
    }

    /// One object.
    pub fn get(&self, namespace: &str, name: &str) -> Option<T> {
        self.objects.read().get(namespace)?.get(&NameHash::of(name)).cloned()
    }

    /// The objects of one namespace, in no particular order.
    pub fn list(&self, namespace: &str) -> Vec<T> {
        self.objects.read().get(namespace).into_iter().flat_map(HashMap::values).cloned().collect()
    }

    /// The objects of all namespaces, in no particular order.
    pub fn all(&self) -> Vec<T> {
        self.objects.read().values().flat_map(HashMap::values).cloned().collect()
    }

    /// How many objects it has.
    pub fn count(&self) -> usize {
        self.objects.read().values().map(HashMap::len).sum()
    }

    /// Makes the store stale until the result is dropped.
    pub(super) fn mark_stale(&self, watch: &str) -> Hold {
        self.up_to_date.hold(watch)
    }

    /// Stores an object, and returns the one that it replaces.
    pub(super) fn insert(&self, namespace: &str, name: &str, object: T) -> Option<T> {
        self.objects.write().entry(namespace.into()).or_default().insert(NameHash::of(name), object)
    }

    /// Removes an object, and returns it.
    pub(super) fn remove(&self, namespace: &str, name: &str) -> Option<T> {
        let mut objects = self.objects.write();
        let in_namespace = objects.get_mut(namespace)?;
        let removed = in_namespace.remove(&NameHash::of(name));
        if in_namespace.is_empty() {
            objects.remove(namespace);
        }
        removed
    }

    /// Replaces the objects of one namespace, or with `None` those of all, and returns the old ones.
    pub(super) fn replace(&self, namespace: Option<&str>, listed: Objects<T>) -> Objects<T> {
        let mut objects = self.objects.write();
        let old = match namespace {
            Some(namespace) => objects.remove_entry(namespace).into_iter().collect(),
            None => std::mem::take(&mut *objects),
        };
        objects.extend(listed);
        old
    }
}
