//! Warns of pods that suppression treats otherwise than their owners may expect.

use std::collections::HashSet;

use crate::pod::{Pod, Pods};

/// Warns once of each such pod.
#[derive(Default)]
pub struct Advisor {
    /// The UIDs of the pods that have had their warning.
    warned: HashSet<String>,
}

impl Advisor {
    /// Logs the warnings that have not been given yet, and forgets the pods that are gone.
    pub fn warn_of(&mut self, pods: &Pods) {
        self.warned.retain(|uid| pods.contains_key(uid));
        for (uid, pod) in pods {
            if pod.is_running
                && !self.warned.contains(uid)
                && let Some(warning) = warning_for(pod)
            {
                tracing::warn!(pod = pod.id(), "{warning}");
                self.warned.insert(uid.clone());
            }
        }
    }
}

fn warning_for(pod: &Pod) -> Option<String> {
    match pod.essential {
        Some(why) if pod.is_best_effort => Some(format!(
            "it is BestEffort and so shares the limit, but {why}; it raises the floor. Give it a CPU request"
        )),
        None if !pod.is_best_effort => Some(
            "it is labelled BE and has requests, so it is not limited and its CPU counts as a service's; memory eviction may still take it"
                .into(),
        ),
        _ => None,
    }
}
