//! The shared pool: the CPUs that no container has to itself, and so the only ones that BestEffort pods can use.

use crate::knob::Set;

/// How the pods' CPUs are divided.
#[derive(Debug, Default)]
pub struct Pool {
    /// The CPUs that pods share. It is empty if the pods have no cpuset controller, and so share every CPU.
    pub shared: Set,
    /// The CPUs that some container has to itself.
    pub pinned: Set,
    /// The cgroups of those containers' pods.
    pub pinned_pods: Vec<String>,
    /// Whether the kubelet may give a new container the whole pool. Until it pins a CPU, the cgroups do not show that.
    pub may_be_static: bool,
}
