//! Readiness as a set of named holds: the process is ready when none is held.

use std::collections::BTreeMap;

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Readiness(watch::Sender<BTreeMap<String, usize>>);

/// Keeps the process unready until it is dropped.
pub struct Hold(Readiness, String);

impl Readiness {
    pub fn hold(&self, name: impl Into<String>) -> Hold {
        let name = name.into();
        self.0.send_modify(|holds| *holds.entry(name.clone()).or_default() += 1);
        Hold(self.clone(), name)
    }

    pub fn blockers(&self) -> Vec<String> {
        self.0.borrow().keys().cloned().collect()
    }

    pub fn is_ready(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub async fn ready(&self) {
        // The sender is ours, so the channel cannot close.
        drop(self.0.subscribe().wait_for(BTreeMap::is_empty).await);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.0.send_modify(|holds| {
            holds.entry(self.1.clone()).and_modify(|count| *count -= 1);
            holds.retain(|_, count| *count > 0);
        });
    }
}
