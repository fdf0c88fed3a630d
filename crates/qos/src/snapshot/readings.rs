//! The parts of a snapshot that are read only when a planner needs them.

use std::sync::Arc;
use std::time::Duration;

use super::pool::Pool;
use crate::desired::Unsupported;
use crate::knob::{Schemata, Set};
use crate::node::{Cpu, Memory, PodCgroup};

/// The readings for suppression.
#[derive(Clone, Debug, Default)]
pub struct SuppressionReadings {
    /// The cores that each of the other pods in the pool uses. They are read only when the limit changes.
    pub consumers: Vec<PodUse<f64>>,
    /// The BestEffort pods' cgroups. They are read only when the limit changes, and there is no cluster to list the pods.
    pub best_effort_pods: Vec<PodCgroup>,
    /// For a limit by quota: the class's quota last, and before it any below the class that are to be checked.
    pub quotas: Vec<ClassQuota>,
    /// For a limit by cpuset: the CPUs to choose from, and the cgroups to narrow.
    pub cpusets: Cpusets,
}

/// How much of a resource one pod uses.
#[derive(Clone, Debug)]
pub struct PodUse<T> {
    /// The pod's cgroup.
    pub cgroup: PodCgroup,
    /// The amount, in the unit that the list of them names.
    pub amount: T,
}

/// The CPU quota of the BestEffort class or of a cgroup below it, as it is without the guard. All are in microseconds.
#[derive(Clone, Debug)]
pub struct ClassQuota {
    /// The cgroup.
    pub cgroup: String,
    /// Its original quota, which may be unlimited.
    pub quota: u64,
    /// Its period.
    pub period: u64,
    /// Its original burst, if the kernel has bursts.
    pub burst: Option<u64>,
}

/// The readings for a limit by cpuset.
#[derive(Clone, Debug, Default)]
pub struct Cpusets {
    /// The pool to choose from. When the limit changes, it is newer than the one that the use was measured on.
    pub pool: Arc<Pool>,
    /// The pool's topology, on a tick on which the CPUs are to be chosen again.
    pub topology: Option<Vec<Cpu>>,
    /// The CPUs that the class can run on. They are read only for the first choice.
    pub class_cpus: Set,
    /// The cgroups below the class that need the cpuset too.
    pub below: Vec<String>,
}

/// The readings of a survey: a tick on which the files of every pod are checked.
#[derive(Clone, Debug, Default)]
pub struct SurveyReadings {
    /// The BestEffort pods' cgroups, for `cpuIdle`.
    pub best_effort_pods: Vec<PodCgroup>,
    /// The quotas of the other pods and of their containers, for `cpuBurst`.
    pub service_quotas: Vec<ServiceQuota>,
    /// Whether the pods' cgroup has `memory.min`, for `memoryProtection`.
    pub has_memory_min: bool,
    /// The pods that `memoryProtection` covers.
    pub protected_pods: Vec<PodChildren>,
    /// The node's memory, or why it cannot be read, for `memoryProtection` and `minFreeKbytesFactor`.
    pub memory: Option<Result<Memory, String>>,
    /// All the cache and bandwidth that the node has, if resctrl is mounted.
    pub schemata: Option<Schemata>,
    /// The threads of the pods that `resctrl` covers.
    pub threads: Vec<PodThreads>,
}

impl SurveyReadings {
    /// The node's memory without huge pages, in bytes.
    pub fn total_memory(&self) -> Result<u64, Unsupported> {
        match &self.memory {
            Some(Ok(memory)) => Ok(memory.total),
            Some(Err(error)) => Err(Unsupported(error.clone())),
            None => Err(Unsupported("the node's memory was not read".into())),
        }
    }
}

/// The CPU quota of a Guaranteed or Burstable pod, or of one of its containers.
#[derive(Clone, Debug)]
pub struct ServiceQuota {
    /// The pod's or the container's cgroup.
    pub cgroup: String,
    /// The UID that the pod's cgroup is named for.
    pub pod_uid: String,
    /// The quota, in microseconds.
    pub quota: u64,
    /// The period, in microseconds. It is read only if the pod's spec has a limit to compare the quota with.
    pub period: Option<u64>,
}

/// A pod's cgroup, and those directly below it.
#[derive(Clone, Debug)]
pub struct PodChildren {
    /// The pod's cgroup.
    pub cgroup: PodCgroup,
    /// The cgroups of its containers and its sandbox.
    pub children: Vec<String>,
}

/// A pod's threads.
#[derive(Clone, Debug)]
pub struct PodThreads {
    /// The pod's cgroup.
    pub cgroup: PodCgroup,
    /// The IDs of the threads in it and below it.
    pub threads: Set,
}

/// The readings for eviction, which are taken after the tick's writes.
#[derive(Clone, Debug, Default)]
pub struct EvictionReadings {
    /// The time since the guard started.
    pub now: Duration,
    /// The node's memory, for `memoryEviction`.
    pub memory: Option<Memory>,
    /// The candidates' working sets, in bytes. They are read only when a pod is due to go for lack of memory.
    pub working_sets: Vec<PodUse<u64>>,
    /// The limit that is in force on the BestEffort class, in cores.
    pub limit: Option<f64>,
    /// The candidates' counters of CPU time, in seconds. They are read only when a pod is due to go for lack of CPU.
    pub cpu_seconds: Vec<PodUse<f64>>,
}
