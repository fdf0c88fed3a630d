//! Finds the shared pool.
//!
//! Under its static CPU policy the kubelet gives some containers of Guaranteed pods their own CPUs, and confines every
//! other container to the rest. Both show in the containers' cpusets, so the kubelet's own files are not needed.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use binnacle_linux::cgroup::Qos;

use crate::executor::Executor;
use crate::knob::{Knob, Set, parse_set};
use crate::layout::Controller;
use crate::node::Node;
use crate::snapshot::Pool;

/// How many pods of a class are looked at. They all have the same pool, unless the kubelet is just changing it.
const SAMPLED_PODS: usize = 9;

/// What the kubelet's folder says of its CPU policy. Only an agent that runs outside a pod sees that folder.
enum KubeletPolicy {
    Unknown,
    None,
    Static { shared: Set },
}

impl KubeletPolicy {
    fn read(folder: &Path) -> Self {
        let state: serde_json::Value = match fs::read(folder.join("cpu_manager_state")) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == ErrorKind::NotFound && folder.is_dir() => return Self::None,
            Err(_) => return Self::Unknown,
        };
        match (state["policyName"].as_str(), state["defaultCpuSet"].as_str().and_then(parse_set)) {
            (Some("none"), _) => Self::None,
            (Some("static"), Some(shared)) => Self::Static { shared },
            _ => Self::Unknown,
        }
    }
}

/// Reads cpusets as others have set them, since the guard's own limit says nothing of the pool.
struct CpusetReader<'a> {
    node: &'a Node,
    executor: &'a Executor,
    /// All the CPUs of the pods' cgroup.
    all: &'a Set,
}

impl CpusetReader<'_> {
    /// The cpusets of those containers of a pod that cannot use every CPU. The pod's sandbox always can.
    fn confined_containers(&self, pod: &str) -> Vec<Set> {
        let cpuset_of = |container: &String| {
            self.executor.without_our_change(Knob::Cpus, &self.node.layout.cpuset_file(container))?.into_set()
        };
        let is_confined = |cpus: &Set| !cpus.is_empty() && !cpus.is_superset(self.all);
        self.node.children(Controller::Cpuset, pod).iter().filter_map(cpuset_of).filter(is_confined).collect()
    }

    /// The CPUs that the kubelet has given a pod's containers.
    fn given_to(&self, pod: &str) -> Set {
        // On v1 a new cgroup copies its parent's cpuset. That is not the kubelet's choice.
        let pods_own = Knob::Cpus.read(&self.node.layout.cpuset_file(pod));
        let inherited = pods_own.ok().and_then(|content| content.value.into_set());
        let mut containers = self.confined_containers(pod);
        containers.retain(|cpus| inherited.as_ref() != Some(cpus));
        if containers.is_empty() { self.all.clone() } else { containers.into_iter().flatten().collect() }
    }

    /// The CPUs that most pods of a class are given. `None` if it has no pods.
    fn usual_in_class(&self, class: Qos) -> Option<Set> {
        let mut votes = BTreeMap::<Set, usize>::new();
        for pod in self.node.pods_of(class).iter().take(SAMPLED_PODS) {
            *votes.entry(self.given_to(&pod.path)).or_default() += 1;
        }
        votes.into_iter().max_by_key(|(cpus, count)| (*count, cpus.len())).map(|(cpus, _)| cpus)
    }
}

/// Reads how the pods' CPUs are divided.
pub fn read(node: &Node, executor: &Executor) -> Pool {
    let Ok(all) = node.cpus_of(&node.layout.kubepods) else { return Pool::default() };
    let cpusets = CpusetReader { node, executor, all: &all };
    let usual: Vec<Set> =
        [Qos::Burstable, Qos::BestEffort].into_iter().filter_map(|class| cpusets.usual_in_class(class)).collect();

    let mut pool = Pool::default();
    for pod in node.pods_of(Qos::Guaranteed) {
        let mut containers = cpusets.confined_containers(&pod.path);
        // A Guaranteed container that asks for part of a CPU runs in the pool, as the other classes do.
        containers.retain(|cpus| !usual.iter().any(|shared| cpus.is_superset(shared)));
        if !containers.is_empty() {
            pool.pinned.extend(containers.into_iter().flatten());
            pool.pinned_pods.push(pod.path);
        }
    }

    let kubelet = KubeletPolicy::read(&node.layout.roots.kubelet);
    let offered: Set = match &kubelet {
        KubeletPolicy::Static { shared } => shared & &all,
        _ if usual.is_empty() => all.clone(),
        _ => usual.into_iter().flatten().collect(),
    };
    // The kubelet takes some seconds to move the other containers off a CPU that it has just pinned.
    pool.shared = &offered - &pool.pinned;
    // It never pins every CPU, so then the pool itself was taken for a container's own.
    if pool.shared.is_empty() {
        pool = Pool { shared: offered, ..Pool::default() };
    }
    pool.may_be_static = !matches!(kubelet, KubeletPolicy::None) || pool.shared != all;
    pool
}
