//! Wakes a loop when watched objects change.

use std::hash::{DefaultHasher, Hash, Hasher};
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
    /// Whether a write that leaves an object's generation and labels as they are, such as one of its status, raises no signal.
    only_spec: bool,
}

impl Changes {
    /// A signal of every write.
    pub fn any() -> Self {
        Self { signal: Arc::default(), only_spec: false }
    }

    /// A signal that an object was created or deleted, or that its spec or labels were changed.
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

    /// Raises the signal, for a change that no watch shows.
    pub fn raise(&self) {
        self.signal.notify_one();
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

/// A hash of an object's labels and of its `metadata.generation`, which not every kind has.
type Fingerprint = u64;

impl Keeper for Changes {
    type Kept = Fingerprint;
    const WANTS_CHANGES: bool = true;

    fn trim(&self, object: Value) -> Fingerprint {
        let mut hasher = DefaultHasher::new();
        (&object["metadata"]["generation"], &object["metadata"]["labels"]).hash(&mut hasher);
        hasher.finish()
    }

    fn changed(&self, old: Option<&Fingerprint>, new: Option<&Fingerprint>) {
        if !self.only_spec || old != new {
            self.raise();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_of_the_same_generation_and_labels_is_no_change_of_spec() {
        let kept = |generation: i64, label: &str, status: &str| {
            let metadata = serde_json::json!({"generation": generation, "labels": {"key": label}});
            Some(Changes::any().trim(serde_json::json!({"metadata": metadata, "status": status})))
        };
        let first = kept(1, "a", "old");
        for (old, new, expected) in [
            (None, first, true),
            (first, kept(1, "a", "new"), false),
            (first, kept(2, "a", "old"), true),
            (first, kept(1, "b", "old"), true),
            (first, None, true),
        ] {
            let (old, new) = (old.as_ref(), new.as_ref());
            let (any, of_spec) = (Changes::any(), Changes::of_spec());
            any.changed(old, new);
            of_spec.changed(old, new);
            assert_eq!((any.take(), of_spec.take()), (true, expected), "{old:?} {new:?}");
            assert!(!any.take());
        }
    }
}
