//! Turns the readings of the pods' waits into entries of the history.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::neighbours::Cause;
use binnacle_profile::history::{Culprit, History, Waits};
use binnacle_profile::{Attributes, key};
use binnacle_qos::node::Node;
use parking_lot::Mutex;

use crate::pods::Pods;
use crate::waits::{Seen, Watcher};

/// A pod whose threads wait less than this part of the time gets no entry, and a culprit with less is not named.
const NEGLIGIBLE_PART: u32 = 1000;
const MAX_CULPRITS: usize = 5;

/// Measures the waits. It has a program of its own, so the history does not depend on the guard.
pub struct WaitRecorder {
    watcher: Watcher,
    knows_causes: bool,
}

impl WaitRecorder {
    /// Starts to measure the pods of a node.
    pub fn start(node: Node) -> Self {
        let seen = Arc::new(Mutex::new(Seen::default()));
        let watcher = Watcher::start(node, true, seen.clone());
        let missing = seen.lock().missing.clone();
        if let Some(missing) = &missing {
            tracing::warn!("the pods' waits for a CPU: {missing}");
        }
        Self { watcher, knows_causes: missing.is_none() }
    }

    /// Whether it can tell a neighbour from the other causes.
    pub fn knows_causes(&self) -> bool {
        self.knows_causes
    }

    /// Adds the waits since the last call, which end at a time since the epoch.
    pub fn add_to(&mut self, history: &mut History, end_millis: u64, pods: Option<&Pods>) {
        // Without the pods' names, the reading has the UIDs of their cgroups.
        let reading = self.watcher.read(None);
        let identities = pods.map(Pods::identities);
        let mut indexes: HashMap<&str, usize> = HashMap::new();
        let mut index_of = |uid| {
            *indexes.entry(uid).or_insert_with(|| {
                let known = identities.as_ref().and_then(|identities| identities.get(uid)).cloned();
                history.pods.push(known.unwrap_or_else(|| Attributes::from([(key::POD_UID.into(), uid.into())])));
                history.pods.len() - 1
            })
        };
        let least = reading.time / NEGLIGIBLE_PART;
        for (uid, waits) in &reading.pods {
            // A pod that the agent's filters leave out can be a culprit, and is no victim.
            let is_watched = identities.as_ref().is_none_or(|identities| identities.contains_key(&**uid));
            if !is_watched || waits.time() < least {
                continue;
            }
            let mut culprits = Vec::from_iter(waits.culprits.iter().filter(|(_, blame)| blame.time >= least));
            culprits.sort_by_key(|(_, blame)| Reverse(blame.time));
            let culprits = culprits.into_iter().take(MAX_CULPRITS);
            let [neighbours, limit] = [Cause::Neighbours, Cause::Limit].map(|cause| waits.time_for(cause));
            history.waits.push(Waits {
                pod: index_of(uid),
                start_millis: end_millis.saturating_sub(millis(reading.time).into()),
                millis: millis(reading.time),
                neighbours: millis(neighbours),
                other: millis(waits.time().saturating_sub(neighbours + limit)),
                limit: millis(limit),
                culprits: culprits
                    .map(|(uid, blame)| Culprit { pod: index_of(uid), millis: millis(blame.time) })
                    .collect(),
            });
        }
    }
}

fn millis(time: Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}
