//! The readings for `latencyProtection`.

use std::collections::HashMap;
use std::time::Instant;

use binnacle_api::node_policy::LatencyProtection;
use binnacle_linux::cgroup::Qos;

use crate::executor::Executor;
use crate::knob::Knob;
use crate::layout::{CLASSES, Controller};
use crate::node::Node;
use crate::plan::latency::roles::role_of;
use crate::pod::{Pods, name_of};
use crate::snapshot::{ContainerCpus, Member, Role, Snapshot};

/// Each pod that has a cgroup, with its role and the weight that it has without the guard.
pub fn members(node: &Node, executor: &Executor, pods: Option<&Pods>, policy: &LatencyProtection) -> Vec<Member> {
    let mut members = Vec::new();
    for class in CLASSES {
        for cgroup in node.pods_of(class) {
            let weight = executor.original(Knob::Weight, &node.layout.weight_file(&cgroup.path));
            let Some(weight) = weight.and_then(|weight| weight.amount()) else { continue };
            let (name, role) = (name_of(&cgroup.uid, pods), role_of(&cgroup.uid, class, pods, policy));
            members.push(Member { cgroup, name, class, role, weight });
        }
    }
    members
}

/// The weight that the kubelet last gave the Burstable class.
pub fn class_weight(node: &Node, executor: &Executor) -> Option<u64> {
    executor.without_our_change(Knob::Weight, &node.layout.weight_file(&node.layout.class(Qos::Burstable)))?.amount()
}

/// The cpusets of a pod's containers, as they are without the guard.
///
/// The pod's own is left alone if it has containers, since on v1 the kubelet could not start one below a narrowed cgroup.
pub fn container_cpus(node: &Node, executor: &Executor, pod: &Member) -> Vec<ContainerCpus> {
    let mut cgroups = node.descendants(Controller::Cpuset, &pod.cgroup.path);
    if cgroups.is_empty() {
        cgroups.push(pod.cgroup.path.clone());
    }
    let with_cpus = |cgroup: String| {
        let cpus = executor.without_our_change(Knob::Cpus, &node.layout.cpuset_file(&cgroup))?.into_set()?;
        Some(ContainerCpus { cgroup, cpus })
    };
    cgroups.into_iter().filter_map(with_cpus).collect()
}

/// The CPU time of the batch pods that run in the shared pool.
pub struct BatchCounters {
    at: Instant,
    /// By cgroup.
    seconds: HashMap<String, f64>,
}

impl BatchCounters {
    /// Reads the counters as they stand.
    pub fn read(node: &Node, snapshot: &Snapshot) -> Self {
        let cgroups = snapshot.latency.with_role(Role::Batch).map(|pod| &pod.cgroup.path);
        let shared = cgroups.filter(|cgroup| !snapshot.pool.pinned_pods.contains(cgroup));
        let with_seconds = |cgroup: &String| Some((cgroup.clone(), node.cpu_seconds(cgroup).ok()?));
        Self { at: Instant::now(), seconds: shared.filter_map(with_seconds).collect() }
    }

    /// The cores that each pod has used since an earlier reading. A pod that is newer than that is left out.
    pub fn cores_since(&self, earlier: &Self) -> HashMap<String, f64> {
        let elapsed = (self.at - earlier.at).as_secs_f64();
        let cores = |(cgroup, seconds): (&String, &f64)| {
            Some((cgroup.clone(), (seconds - earlier.seconds.get(cgroup)?) / elapsed))
        };
        self.seconds.iter().filter_map(cores).collect()
    }
}
