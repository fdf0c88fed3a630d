//! Names pods by the IDs of their cgroups.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use binnacle_qos::layout::Controller;
use binnacle_qos::node::Node;
use binnacle_qos::pod::{Pods, name_of};
use binnacle_qos::waits::PodName;

use super::bpf::CgroupId;

/// The pods that had a cgroup when they were last listed.
#[derive(Default)]
pub struct Names(HashMap<CgroupId, PodName>);

impl Names {
    /// Lists the pods' cgroups.
    pub fn list(node: &Node, pods: Option<&Pods>) -> Self {
        let named = node.pods().into_iter().filter_map(|cgroup| {
            let id = fs::metadata(node.layout.folder(Controller::Cpu, &cgroup.path)).ok()?.ino();
            Some((id, name_of(&cgroup.uid, pods)))
        });
        Self(named.collect())
    }

    /// The pod of a cgroup.
    pub fn get(&self, cgroup: CgroupId) -> Option<PodName> {
        self.0.get(&cgroup).cloned()
    }

    /// All the pods.
    pub fn all(&self) -> HashSet<&PodName> {
        self.0.values().collect()
    }
}
