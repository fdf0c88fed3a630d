//! Readiness as a set of named holds: the process is ready when none is held.

use std::collections::BTreeMap;

use tokio::sync::watch;

/// What keeps the process from being ready. Clones share their holds.
#[derive(Clone, Default)]
pub struct Readiness {
    /// How many holds there are of each name.
    holds: watch::Sender<BTreeMap<String, usize>>,
}

/// Keeps the process unready until it is dropped.
pub struct Hold {
    readiness: Readiness,
    name: String,
}

impl Readiness {
    /// Adds a hold. `name` says what is being waited for, and need not be unique.
    pub fn hold(&self, name: impl Into<String>) -> Hold {
        let name = name.into();
        self.holds.send_modify(|holds| *holds.entry(name.clone()).or_default() += 1);
        Hold { readiness: self.clone(), name }
    }

    /// The distinct names of the present holds, in alphabetical order.
    pub fn blockers(&self) -> Vec<String> {
        self.holds.borrow().keys().cloned().collect()
    }

    /// Whether nothing is held.
    pub fn is_ready(&self) -> bool {
        self.holds.borrow().is_empty()
    }

    /// Waits until nothing is held.
    pub async fn ready(&self) {
        // The sender is ours, so the channel cannot close.
        drop(self.holds.subscribe().wait_for(BTreeMap::is_empty).await);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.readiness.holds.send_modify(|holds| match holds.get_mut(&self.name) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                holds.remove(&self.name);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_blocks_until_its_last_hold_is_dropped() {
        let readiness = Readiness::default();
        let [first, second, other] = ["pods", "pods", "nodes"].map(|name| readiness.hold(name));
        assert_eq!(readiness.blockers(), ["nodes", "pods"]);
        drop((first, other));
        assert_eq!(readiness.blockers(), ["pods"]);
        drop(second);
        assert!(readiness.is_ready());
    }
}
