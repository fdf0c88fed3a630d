//! Lets the objects of a cache share the parts that are equal.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

/// One copy of each value that is in use.
pub struct Pool<T: ?Sized>(HashSet<Arc<T>>);

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self(HashSet::new())
    }
}

impl<T: ?Sized + Eq + Hash> Pool<T> {
    /// Makes `value` point to the shared copy.
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(shared) = self.0.get(&**value) {
            *value = shared.clone();
            return;
        }
        // The pool grows only if its values are in use. The room that is left puts off the next search for those.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|each| Arc::strong_count(each) > 1);
            self.0.reserve(self.0.len());
        }
        self.0.insert(value.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_one_and_unused_ones_go() {
        let mut pool = Pool::default();
        let (mut first, mut second) = (Arc::new(0), Arc::new(0));
        pool.share(&mut first);
        (1..1000).for_each(|number| pool.share(&mut Arc::new(number)));
        pool.share(&mut second);
        assert!(Arc::ptr_eq(&first, &second));
        assert!(pool.0.len() < 10, "{}", pool.0.len());
    }
}
