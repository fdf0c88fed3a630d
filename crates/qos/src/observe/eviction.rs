//! The readings that show a lack of memory, and those by which the candidates for eviction are ranked.

use std::io;

use binnacle_api::node_policy::{CpuEviction, MemoryEviction};

use crate::node::{Memory, Node, PodCgroup};
use crate::plan::eviction::can_starve;
use crate::pod::Pod;
use crate::snapshot::{PodUse, Snapshot};

/// The node's memory, which shows whether a pod is due to go.
pub fn memory(node: &Node) -> io::Result<Memory> {
    node.memory()
}

/// The working sets of the pods that may be evicted, including those that are terminating.
pub fn working_sets(node: &Node, policy: &MemoryEviction, snapshot: &Snapshot) -> Vec<PodUse<u64>> {
    let cgroups = cgroups_where(node, snapshot, |pod| pod.may_be_evicted(policy.labelled_only));
    cgroups.into_iter().map(|cgroup| PodUse { amount: node.working_set(&cgroup.path), cgroup }).collect()
}

/// The CPU time that each starving pod has used since it started.
pub fn cpu_seconds(node: &Node, policy: &CpuEviction, snapshot: &Snapshot) -> Vec<PodUse<f64>> {
    let cgroups = cgroups_where(node, snapshot, |pod| can_starve(pod, policy));
    cgroups.into_iter().map(|cgroup| PodUse { amount: node.cpu_seconds(&cgroup.path).unwrap_or(0.0), cgroup }).collect()
}

fn cgroups_where(node: &Node, snapshot: &Snapshot, is_candidate: impl Fn(&Pod) -> bool) -> Vec<PodCgroup> {
    let mut cgroups = node.pods();
    cgroups.retain(|cgroup| snapshot.pod(&cgroup.uid).is_some_and(|pod| is_candidate(pod)));
    cgroups
}
