//! What the guard is told on each tick.

use std::sync::Arc;

use binnacle_api::node_policy::{Mechanism, Suppression};

use crate::config::Policy;
use crate::pod::Pods;
use crate::waits::Reading;

/// What the cluster, or the config file, says at present. A new `Arc` means a change.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The policy that selects this node, if one does.
    pub policy: Option<Arc<Policy>>,
    /// The node's pods. `None` without a cluster or a file of them.
    pub pods: Option<Arc<Pods>>,
    /// Whether a cluster lists the pods, and so tells of each new one.
    pub is_cluster: bool,
    /// Whether the watch on pods is failing. No pod is evicted meanwhile.
    pub are_pods_stale: bool,
    /// The cores that the kubelet keeps back for the system.
    pub reserved: f64,
    /// The pods' waits for a CPU since the last reading, if there is a new one.
    pub waits: Option<Arc<Reading>>,
}

/// Which inputs differ from those of the last tick.
pub(super) struct Changes {
    pub policy: bool,
    /// The policy's `cpuSuppression`.
    pub suppression: bool,
    /// Whether `cpuSuppression` has gone to `idleQuota` from another mechanism, or the reverse.
    pub quota_mechanism: bool,
    pub pods: bool,
}

impl Inputs {
    /// Compares with the last tick's inputs. On the first tick, everything has changed.
    pub(super) fn changes_since(&self, last: Option<&Self>) -> Changes {
        let Some(last) = last else {
            return Changes { policy: true, suppression: true, quota_mechanism: false, pods: true };
        };
        Changes {
            policy: !is_same(&self.policy, &last.policy),
            suppression: self.suppression() != last.suppression(),
            quota_mechanism: self
                .has_long_period()
                .zip(last.has_long_period())
                .is_some_and(|(now, before)| now != before),
            pods: !is_same(&self.pods, &last.pods),
        }
    }

    fn has_long_period(&self) -> Option<bool> {
        Some(self.suppression()?.policy == Mechanism::IdleQuota)
    }

    fn suppression(&self) -> Option<&Suppression> {
        self.policy.as_ref()?.spec.cpu_suppression.as_ref()
    }
}

fn is_same<T>(a: &Option<Arc<T>>, b: &Option<Arc<T>>) -> bool {
    a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
}
