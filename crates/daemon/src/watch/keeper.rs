//! The owner's side of a watch.

use serde_json::Value;

/// Picks what a watch keeps of each object, and hears of changes. Any function from a `Value` is one.
pub trait Keeper: Clone + Send + 'static {
    /// What the store holds for one object.
    type Kept: Clone + Send + Sync + 'static;

    /// Whether [`Keeper::changed`] is also told of each object in a new list, which costs a copy of each.
    const WANTS_CHANGES: bool = false;

    /// How many whole objects are listed at a time. A page is in memory several times over while it is read, and an object
    /// may have 1.5 MiB. Each page is a request, so the keeper of a very numerous kind asks for more.
    const PAGE_SIZE: u32 = 16;

    /// Picks what to keep of an object. Its `managedFields` have been removed.
    fn trim(&self, object: Value) -> Self::Kept;

    /// Picks what to keep from an object's whole JSON text, which spares parsing it. `None` leaves it to [`Keeper::trim`].
    fn trim_text(&self, _object: &str) -> Option<Self::Kept> {
        None
    }

    /// Runs after the store has changed. A new list counts as removing every old object and adding every new one.
    fn changed(&self, _old: Option<&Self::Kept>, _new: Option<&Self::Kept>) {}
}

impl<T: Clone + Send + Sync + 'static, F: Fn(Value) -> T + Clone + Send + 'static> Keeper for F {
    type Kept = T;

    fn trim(&self, object: Value) -> T {
        self(object)
    }
}
