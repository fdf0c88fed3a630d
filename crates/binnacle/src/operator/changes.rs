//! Wakes a loop when watched objects change.

use std::sync::Arc;

use binnacle_daemon::api::{Api, Resource};
use binnacle_daemon::readiness::Readiness;
use binnacle_daemon::watch::{Keeper, Store, Watch};
use futures::FutureExt;
use serde_json::Value;
use tokio::sync::Notify;

/// A signal that watches raise, for one loop that reads the objects itself. Several changes raise it once.
#[derive(Clone)]
pub struct Changes {
    signal: Arc<Notify>,
    /// Whether a write that leaves an object's generation as it is, such as one of its status, raises no signal.
    only_spec: bool,
}

impl Changes {
    /// A signal of every write.
    pub fn any() -> Self {
        Self { signal: Arc::default(), only_spec: false }
    }

    /// A signal that an object was created or deleted, or that its spec was changed.
    pub fn of_spec() -> Self {
        Self { signal: Arc::default(), only_spec: true }
    }

    /// Watches one object for as long as the future runs. `namespace` is `None` for a cluster-scoped one.
    pub fn watch_one(
        &self,
        api: &Api,
        resource: Resource<'static>,
        namespace: Option<&str>,
        name: &str,
    ) -> impl Future<Output = ()> + use<> {
        let namespaces = namespace.map(|namespace| vec![namespace.to_owned()]);
        let watch = Watch { resource, namespaces, labels: None, metadata_only: true, optional: false };
        let fields = Some(format!("metadata.name={name}"));
        watch.fill_where(fields, &Store::default(), api, &Readiness::default(), self.clone())
    }

    /// Waits for a change, unless there has been one since the last call.
    pub async fn next(&self) {
        self.signal.notified().await;
    }

    /// Forgets the changes so far, and returns whether there were any.
    pub fn take(&self) -> bool {
        self.next().now_or_never().is_some()
    }
}

/// An object's `metadata.generation`, which not every kind has.
type Generation = Option<i64>;

impl Keeper for Changes {
    type Kept = Generation;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Generation {
        object["metadata"]["generation"].as_i64()
    }

    fn changed(&self, old: Option<&Generation>, new: Option<&Generation>) {
        if !self.only_spec || old != new {
            self.signal.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_of_the_same_generation_is_no_change_of_spec() {
        let (first, second) = (Some(&Some(1)), Some(&Some(2)));
        for (old, new, expected) in
            [(None, first, true), (first, first, false), (first, second, true), (first, None, true)]
        {
            let (any, of_spec) = (Changes::any(), Changes::of_spec());
            any.changed(old, new);
            of_spec.changed(old, new);
            assert_eq!((any.take(), of_spec.take()), (true, expected), "{old:?} {new:?}");
            assert!(!any.take());
        }
    }
}
