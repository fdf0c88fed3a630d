//! The shared pool: the CPUs that no container has to itself, and so the only ones that BestEffort pods can use.
//!
//! Under its static CPU policy the kubelet gives some containers of Guaranteed pods their own CPUs, and confines every
//! other container to the rest. Both show in the containers' cpusets, so the kubelet's own files are not needed.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::executor::Executor;
use crate::knob::{Knob, Set, Value, parse_set};
use crate::node::Node;

/// How many pods of a class are looked at. They all have the same pool, unless the kubelet is just changing it.
const SAMPLE: usize = 9;

/// How the pods' CPUs are divided.
#[derive(Debug, Default)]
pub struct Pool {
    /// Empty if the pods have no cpuset controller, and so share every CPU.
    pub shared: Set,
    /// The CPUs that some container has to itself.
    pub pinned: Set,
    /// The cgroups of those containers' pods.
    pub pinned_pods: Vec<String>,
    /// Whether the kubelet may give a new container the whole pool. Until it pins a CPU, the cgroups do not show that.
    pub may_be_static: bool,
}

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
struct Cpusets<'a> {
    node: &'a Node,
    executor: &'a Executor,
    /// All the CPUs of the pods' cgroup.
    all: &'a Set,
}

impl Cpusets<'_> {
    /// The cpusets of those containers of a pod that cannot use every CPU. The pod's sandbox always can.
    fn confined_containers(&self, pod: &str) -> Vec<Set> {
        let confinement = |container: &String| {
            let path = self.node.cpuset_file(container);
            match self.executor.without_our_change(Knob::Cpus, &path) {
                Some(Value::Set(cpus)) if !cpus.is_empty() && !cpus.is_superset(self.all) => Some(cpus),
                _ => None,
            }
        };
        self.node.children("cpuset", pod).iter().filter_map(confinement).collect()
    }

    /// The CPUs that most pods of a class are given. `None` if it has no pods.
    fn usual_in_class(&self, class: &str) -> Option<Set> {
        let mut votes = BTreeMap::<Set, usize>::new();
        for pod in self.node.pods_under(&self.node.class(class)).iter().take(SAMPLE) {
            // On v1 a new cgroup copies its parent's cpuset. That is not the kubelet's choice.
            let inherited = Knob::Cpus.read(&self.node.cpuset_file(&pod.path)).ok().map(|(value, _)| value);
            let mut containers = self.confined_containers(&pod.path);
            containers.retain(|cpus| inherited.as_ref().and_then(Value::set) != Some(cpus));
            let cpus =
                if containers.is_empty() { self.all.clone() } else { containers.into_iter().flatten().collect() };
            *votes.entry(cpus).or_default() += 1;
        }
        votes.into_iter().max_by_key(|(cpus, count)| (*count, cpus.len())).map(|(cpus, _)| cpus)
    }
}

impl Pool {
    pub fn read(node: &Node, executor: &Executor) -> Self {
        let Ok(all) = node.cpus_of(&node.kubepods) else { return Self::default() };
        let cpusets = Cpusets { node, executor, all: &all };
        let usual: Vec<Set> =
            ["burstable", "besteffort"].into_iter().filter_map(|class| cpusets.usual_in_class(class)).collect();

        let mut pool = Self::default();
        for pod in node.pods_under(&node.kubepods) {
            let mut containers = cpusets.confined_containers(&pod.path);
            // A Guaranteed container that asks for part of a CPU runs in the pool, as the other classes do.
            containers.retain(|cpus| !usual.iter().any(|shared| cpus.is_superset(shared)));
            if !containers.is_empty() {
                pool.pinned.extend(containers.into_iter().flatten());
                pool.pinned_pods.push(pod.path);
            }
        }

        let kubelet = KubeletPolicy::read(&node.roots.kubelet);
        let offered: Set = match &kubelet {
            KubeletPolicy::Static { shared } => shared & &all,
            _ if usual.is_empty() => all.clone(),
            _ => usual.into_iter().flatten().collect(),
        };
        // The kubelet takes some seconds to move the other containers off a CPU that it has just pinned.
        pool.shared = &offered - &pool.pinned;
        // It never pins every CPU, so then the pool itself was taken for a container's own.
        if pool.shared.is_empty() {
            pool = Self { shared: offered, ..Self::default() };
        }
        pool.may_be_static = !matches!(kubelet, KubeletPolicy::None) || pool.shared != all;
        pool
    }
}
