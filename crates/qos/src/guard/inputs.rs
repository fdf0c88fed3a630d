//! What the guard is told on each tick.

use std::sync::Arc;

use binnacle_api::node_policy::Suppression;

use crate::config::Policy;
use crate::pod::Pods;

/// What the cluster, or the config file, says at present. A new `Arc` means a change.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The policy that selects this node, if one does.
    pub policy: Option<Arc<Policy>>,
    /// The node's pods. `None` without a cluster.
    pub pods: Option<Arc<Pods>>,
    /// Whether the watch on pods is failing. No pod is evicted meanwhile.
    pub are_pods_stale: bool,
    /// The cores that the kubelet keeps back for the system.
    pub reserved: f64,
}

/// Which inputs differ from those of the last tick.
pub(super) struct Changes {
    pub policy: bool,
    /// The policy's `cpuSuppression`.
    pub suppression: bool,
    pub pods: bool,
}

impl Inputs {
    /// Compares with the last tick's inputs. On the first tick, everything has changed.
    pub(super) fn changes_since(&self, last: Option<&Self>) -> Changes {
        let Some(last) = last else { return Changes { policy: true, suppression: true, pods: true } };
        Changes {
            policy: !is_same(&self.policy, &last.policy),
            suppression: self.suppression() != last.suppression(),
            pods: !is_same(&self.pods, &last.pods),
        }
    }

    fn suppression(&self) -> Option<&Suppression> {
        self.policy.as_ref()?.spec.cpu_suppression.as_ref()
    }
}

fn is_same<T>(a: &Option<Arc<T>>, b: &Option<Arc<T>>) -> bool {
    a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
}
