//! Reads the node's cgroups, CPUs and memory.

mod cpu;
mod files;
mod memory;

use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use binnacle_linux::cgroup::{Identity, Mounts, Qos};

pub use self::cpu::{Counters, Cpu};
pub use self::files::period_beside;
pub(crate) use self::files::{number_in, subfolders};
pub use self::memory::Memory;
use crate::knob::{Knob, Set, parse_set};
use crate::layout::{CLASSES, Controller, Layout, Roots};

/// Where kubelets usually put the pods' cgroup.
const USUAL_KUBEPODS: [&str; 4] =
    ["/kubepods.slice", "/kubepods", "/kubelet.slice/kubelet-kubepods.slice", "/kubelet/kubepods"];

/// A reader of the node's files.
#[derive(Clone)]
pub struct Node {
    /// Where the files are.
    pub layout: Arc<Layout>,
}

/// A pod's own cgroup.
#[derive(Clone, Debug)]
pub struct PodCgroup {
    /// The cgroup's path.
    pub path: String,
    /// The cgroup of its class. For a Guaranteed pod, that is kubepods.
    pub parent: String,
    /// The UID in the cgroup's name.
    pub uid: String,
}

impl Node {
    /// Finds the pods' cgroup at `kubepods`, or without that in the usual places.
    pub fn find(roots: Roots, mounts: Mounts, kubepods: Option<&str>) -> Option<Self> {
        let candidates = match kubepods {
            Some(path) => vec![format!("/{}", path.trim_matches('/'))],
            None => USUAL_KUBEPODS.map(String::from).to_vec(),
        };
        let mut layout = Layout { roots, mounts, kubepods: String::new() };
        layout.kubepods = candidates.into_iter().find(|path| layout.folder(Controller::Cpu, path).is_dir())?;
        Some(Self { layout: Arc::new(layout) })
    }

    /// The cgroups directly below a cgroup, in order.
    pub fn children(&self, controller: Controller, cgroup: &str) -> Vec<String> {
        let names = subfolders(&self.layout.folder(controller, cgroup));
        names.iter().map(|name| format!("{cgroup}/{name}")).collect()
    }

    /// All the cgroups below a cgroup.
    pub fn descendants(&self, controller: Controller, cgroup: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut pending = self.children(controller, cgroup);
        while let Some(cgroup) = pending.pop() {
            pending.extend(self.children(controller, &cgroup));
            found.push(cgroup);
        }
        found
    }

    /// The cgroups of the pods of one class.
    pub fn pods_of(&self, class: Qos) -> Vec<PodCgroup> {
        let parent = self.layout.class(class);
        let as_pod = |path: String| {
            let uid = Identity::of_path(path.rsplit('/').next()?).pod_uid?;
            Some(PodCgroup { path, parent: parent.clone(), uid })
        };
        self.children(Controller::Cpu, &parent).into_iter().filter_map(as_pod).collect()
    }

    /// The cgroups of the Guaranteed and the Burstable pods.
    pub fn service_pods(&self) -> Vec<PodCgroup> {
        [Qos::Guaranteed, Qos::Burstable].into_iter().flat_map(|class| self.pods_of(class)).collect()
    }

    /// The cgroups of all pods.
    pub fn pods(&self) -> Vec<PodCgroup> {
        CLASSES.into_iter().flat_map(|class| self.pods_of(class)).collect()
    }

    /// The CPU time that a cgroup has used since it was made.
    pub fn cpu_seconds(&self, cgroup: &str) -> io::Result<f64> {
        let path = self.layout.file(Controller::Cpuacct, cgroup, "cpuacct.usage", "cpu.stat");
        if self.layout.is_v1(Controller::Cpuacct) {
            Ok(number_in(&path, "")? as f64 / 1e9)
        } else {
            Ok(number_in(&path, "usage_usec ")? as f64 / 1e6)
        }
    }

    /// A cgroup's memory in bytes, as the kubelet counts it: without the page cache that the kernel would drop first.
    pub fn working_set(&self, cgroup: &str) -> u64 {
        let usage_file = self.layout.file(Controller::Memory, cgroup, "memory.usage_in_bytes", "memory.current");
        let used = number_in(&usage_file, "").unwrap_or(0);

        let stat_file = self.layout.folder(Controller::Memory, cgroup).join("memory.stat");
        let key = if self.layout.is_v1(Controller::Memory) { "total_inactive_file " } else { "inactive_file " };
        used.saturating_sub(number_in(&stat_file, key).unwrap_or(0))
    }

    /// The IDs of the threads in a cgroup and below it.
    pub fn threads(&self, cgroup: &str) -> Set {
        let own_threads = |cgroup: &String| {
            let path = self.layout.file(Controller::Cpu, cgroup, "tasks", "cgroup.threads");
            parse_set(&fs::read_to_string(path).ok()?)
        };
        let mut cgroups = self.descendants(Controller::Cpu, cgroup);
        cgroups.push(cgroup.into());
        cgroups.iter().filter_map(own_threads).flatten().collect()
    }

    /// The counters of CPU time, as they stand.
    pub fn counters(&self) -> io::Result<Counters> {
        let stat = fs::read_to_string(self.layout.roots.proc.join("stat"))?;
        let at = Instant::now();
        let idle = cpu::idle_seconds(&stat, rustix::param::clock_ticks_per_second());
        if idle.is_empty() {
            return Err(io::Error::other("/proc/stat lists no CPU"));
        }
        let pods = self.cpu_seconds(&self.layout.kubepods)?;
        let best_effort = self.cpu_seconds(&self.layout.best_effort())?;
        Ok(Counters { at, idle, pods, best_effort })
    }

    /// The node's memory.
    pub fn memory(&self) -> io::Result<Memory> {
        Memory::read(&self.layout.roots.proc.join("meminfo"))
    }

    /// The CPUs that a cgroup can run on.
    pub fn cpus_of(&self, cgroup: &str) -> io::Result<Set> {
        let path = self.layout.file(Controller::Cpuset, cgroup, "cpuset.cpus", "cpuset.cpus.effective");
        Ok(Knob::Cpus.read(&path)?.value.into_set().unwrap_or_default())
    }

    /// Whether a cgroup is a container's, or part of one.
    pub fn is_container(&self, cgroup: &str) -> bool {
        let parent = cgroup.rsplit_once('/').map_or("", |(parent, _)| parent);
        let parent = parent.strip_prefix(&self.layout.kubepods).unwrap_or(parent);
        if Identity::of_path(parent).pod_uid.is_some() {
            return true;
        }
        // Outside Kubernetes, a pod's cgroup may hold processes itself.
        let processes = self.layout.folder(Controller::Cpuset, cgroup).join("cgroup.procs");
        number_in(&processes, "").is_ok() && self.children(Controller::Cpuset, cgroup).is_empty()
    }

    /// The core and the NUMA node of each of these CPUs.
    pub fn topology(&self, cpus: &Set) -> Vec<Cpu> {
        cpus.iter().map(|id| Cpu::read(&self.layout.roots.cpus, *id)).collect()
    }
}
