//! The part of a snapshot that `latencyProtection` goes by.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_linux::cgroup::Qos;

use crate::knob::Set;
use crate::node::{Cpu, PodCgroup};
use crate::waits::{PodName, Reading};

/// The readings for `latencyProtection`.
#[derive(Clone, Debug, Default)]
pub struct LatencyReadings {
    /// The pods, as the last survey found them.
    pub members: Vec<Member>,
    /// Whether the kernel has `cpu.idle`.
    pub has_idle: bool,
    /// Whether `cpuSuppression` is on too, and so decides the BestEffort pods' CPUs.
    pub is_suppressing: bool,
    /// The weight that the kubelet last gave the Burstable class.
    pub class_weight: Option<u64>,
    /// The cores of the shared pool that each batch pod has used since the last tick, by its cgroup.
    pub batch_cores: Option<HashMap<String, f64>>,
    /// The waits that were read on this tick, if any were.
    pub new_waits: Option<Arc<Reading>>,
    /// The waits that were read last.
    pub last_waits: Arc<Reading>,
    /// The containers that are to be kept to fewer CPUs.
    pub containers: Vec<ContainerCpus>,
    /// The shared pool's topology, if there are such containers.
    pub topology: Vec<Cpu>,
}

impl LatencyReadings {
    /// The pods that have a role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |pod| pod.role == role)
    }
}

/// A pod that has a cgroup.
#[derive(Clone, Debug)]
pub struct Member {
    /// That cgroup.
    pub cgroup: PodCgroup,
    /// Its name in readings and records.
    pub name: PodName,
    /// The class that the cgroup lies in.
    pub class: Qos,
    /// What the policy makes of it.
    pub role: Role,
    /// Its weight without the guard.
    pub weight: u64,
}

/// What a pod is to `latencyProtection`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is protected.
    Service,
    /// It yields.
    Batch,
    /// It is left as the kubelet has made it: batch work that is starting, being resized or ending, or a pod that is unknown.
    Spared,
}

/// The cpuset of a container, as it is without the guard.
#[derive(Clone, Debug)]
pub struct ContainerCpus {
    /// The container's cgroup.
    pub cgroup: String,
    /// Its CPUs.
    pub cpus: Set,
}
