//! The node as its files show it. This is the one module that knows how cgroup v1 and v2, and the two drivers, differ.

mod memory;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use binnacle_linux::cgroup::{Identity, Mounts};

pub use self::memory::Memory;
use crate::knob::{Knob, Set, parse_set};

const KUBEPODS: [&str; 4] =
    ["/kubepods.slice", "/kubepods", "/kubelet.slice/kubelet-kubepods.slice", "/kubelet/kubepods"];
const DEFAULT_PERIOD: u64 = 100_000;

/// Where the kernel's and the kubelet's files are.
#[derive(Clone)]
pub struct Roots {
    pub proc: PathBuf,
    pub sysctl: PathBuf,
    pub cpus: PathBuf,
    pub resctrl: PathBuf,
    pub kubelet: PathBuf,
}

/// Cgroups are named by their paths, as in `/proc/PID/cgroup`.
pub struct Node {
    pub roots: Roots,
    mounts: Mounts,
    pub kubepods: String,
}

/// Counters, in seconds of CPU.
#[derive(Clone, Debug)]
pub struct Counters {
    pub at: Instant,
    /// For each CPU that is online. Stolen time counts as idle, since no work of ours used it.
    pub idle: BTreeMap<u32, f64>,
    pub pods: f64,
    pub best_effort: f64,
}

pub struct PodCgroup {
    pub path: String,
    /// That of its class; for a Guaranteed pod, kubepods.
    pub parent: String,
    pub uid: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    pub id: u32,
    /// The first CPU of its core.
    pub core: u32,
    pub numa_node: u32,
}

/// The names of a folder's folders, in order.
pub fn children(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// In microseconds, for a quota's file.
pub fn period_beside(quota: &Path) -> u64 {
    let text = fs::read_to_string(quota.with_file_name("cpu.cfs_period_us"))
        .or_else(|_| fs::read_to_string(quota))
        .unwrap_or_default();
    text.split_whitespace()
        .next_back()
        .and_then(|period| period.parse().ok())
        .filter(|period| *period > 0)
        .unwrap_or(DEFAULT_PERIOD)
}

/// The number after `name` at the start of a line.
fn number_after(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

fn number_in(path: &Path, name: &str) -> io::Result<u64> {
    let named = |error: &dyn std::fmt::Display| io::Error::other(format!("{}: {error}", path.display()));
    let text = fs::read_to_string(path).map_err(|error| named(&error))?;
    number_after(&text, name).ok_or_else(|| named(&"a number is missing"))
}

/// A CPU's number and its idle seconds, if this line of `/proc/stat` is a CPU's.
fn idle_seconds(line: &str) -> Option<(u32, f64)> {
    let (cpu, fields) = line.strip_prefix("cpu")?.split_once(' ')?;
    let ticks: Vec<f64> = fields.split_whitespace().filter_map(|field| field.parse().ok()).collect();
    let &[_, _, _, idle, waiting, _, _, stolen, ..] = &ticks[..] else { return None };
    Some((cpu.parse().ok()?, (idle + waiting + stolen) / 100.0))
}

impl Node {
    /// Without a path, the usual places are tried.
    pub fn find(roots: Roots, mounts: Mounts, kubepods: Option<&str>) -> Option<Self> {
        let mut node = Self { roots, mounts, kubepods: String::new() };
        let given = kubepods.map(|path| format!("/{}", path.trim_matches('/')));
        let candidates = given.map_or(KUBEPODS.map(Into::into).to_vec(), |path| vec![path]);
        node.kubepods = candidates.into_iter().find(|path| node.folder("cpu", path).is_dir())?;
        Some(node)
    }

    pub fn is_v1(&self, controller: &str) -> bool {
        self.mounts.v1(controller).is_some()
    }

    /// For a controller that is not mounted, a folder that does not exist.
    pub fn folder(&self, controller: &str, cgroup: &str) -> PathBuf {
        let hierarchy = self.mounts.v1(controller).or(self.mounts.v2());
        hierarchy
            .and_then(|hierarchy| hierarchy.folder(cgroup))
            .unwrap_or_else(|| format!("/proc/no-{controller}-controller{cgroup}").into())
    }

    fn file(&self, controller: &str, cgroup: &str, [v1, v2]: [&str; 2]) -> PathBuf {
        self.folder(controller, cgroup).join(if self.is_v1(controller) { v1 } else { v2 })
    }

    pub fn quota_file(&self, cgroup: &str) -> PathBuf {
        self.file("cpu", cgroup, ["cpu.cfs_quota_us", "cpu.max"])
    }

    pub fn burst_file(&self, cgroup: &str) -> PathBuf {
        self.file("cpu", cgroup, ["cpu.cfs_burst_us", "cpu.max.burst"])
    }

    pub fn cpuset_file(&self, cgroup: &str) -> PathBuf {
        self.folder("cpuset", cgroup).join("cpuset.cpus")
    }

    /// `class` is `besteffort` or `burstable`.
    pub fn class(&self, class: &str) -> String {
        match self.kubepods.rsplit('/').next().and_then(|name| name.strip_suffix(".slice")) {
            Some(slice) => format!("{}/{slice}-{class}.slice", self.kubepods),
            None => format!("{}/{class}", self.kubepods),
        }
    }

    pub fn children(&self, controller: &str, cgroup: &str) -> Vec<String> {
        children(&self.folder(controller, cgroup)).iter().map(|name| format!("{cgroup}/{name}")).collect()
    }

    pub fn descendants(&self, controller: &str, cgroup: &str) -> Vec<String> {
        let (mut found, mut pending) = (Vec::new(), self.children(controller, cgroup));
        while let Some(cgroup) = pending.pop() {
            pending.extend(self.children(controller, &cgroup));
            found.push(cgroup);
        }
        found
    }

    pub fn pods_under(&self, parent: &str) -> Vec<PodCgroup> {
        let pod = |path: String| {
            Some(PodCgroup { uid: Identity::of_path(path.rsplit('/').next()?).pod_uid?, parent: parent.into(), path })
        };
        self.children("cpu", parent).into_iter().filter_map(pod).collect()
    }

    pub fn pods(&self) -> Vec<PodCgroup> {
        [self.kubepods.clone(), self.class("burstable"), self.class("besteffort")]
            .iter()
            .flat_map(|parent| self.pods_under(parent))
            .collect()
    }

    pub fn cpu_seconds(&self, cgroup: &str) -> io::Result<f64> {
        let (name, in_a_second) = if self.is_v1("cpuacct") { ("", 1e9) } else { ("usage_usec ", 1e6) };
        Ok(number_in(&self.file("cpuacct", cgroup, ["cpuacct.usage", "cpu.stat"]), name)? as f64 / in_a_second)
    }

    /// Without the page cache that the kernel would drop first, as the kubelet counts it.
    pub fn working_set(&self, cgroup: &str) -> u64 {
        let used =
            number_in(&self.file("memory", cgroup, ["memory.usage_in_bytes", "memory.current"]), "").unwrap_or(0);
        let name = if self.is_v1("memory") { "total_inactive_file " } else { "inactive_file " };
        used.saturating_sub(number_in(&self.folder("memory", cgroup).join("memory.stat"), name).unwrap_or(0))
    }

    pub fn threads(&self, cgroup: &str) -> Set {
        let of = |cgroup: &String| {
            parse_set(&fs::read_to_string(self.file("cpu", cgroup, ["tasks", "cgroup.threads"])).ok()?)
        };
        self.descendants("cpu", cgroup).iter().chain([&cgroup.into()]).filter_map(of).flatten().collect()
    }

    pub fn counters(&self) -> io::Result<Counters> {
        let (stat, at) = (fs::read_to_string(self.roots.proc.join("stat"))?, Instant::now());
        let idle: BTreeMap<u32, f64> = stat.lines().filter_map(idle_seconds).collect();
        if idle.is_empty() {
            return Err(io::Error::other("/proc/stat lists no CPU"));
        }
        let (pods, best_effort) = (self.cpu_seconds(&self.kubepods)?, self.cpu_seconds(&self.class("besteffort"))?);
        Ok(Counters { at, idle, pods, best_effort })
    }

    pub fn memory(&self) -> io::Result<Memory> {
        Memory::read(&self.roots.proc.join("meminfo"))
    }

    /// The CPUs that a cgroup can run on.
    pub fn cpus_of(&self, cgroup: &str) -> io::Result<Set> {
        let (cpus, _) = Knob::Cpus.read(&self.file("cpuset", cgroup, ["cpuset.cpus", "cpuset.cpus.effective"]))?;
        Ok(cpus.set().cloned().unwrap_or_default())
    }

    /// Whether a cgroup is a container's, or part of one. Outside Kubernetes, a pod's cgroup may hold processes itself.
    pub fn is_container(&self, cgroup: &str) -> bool {
        let parent = cgroup.rsplit_once('/').map_or("", |(parent, _)| parent);
        let is_within_pod = Identity::of_path(parent.strip_prefix(&self.kubepods).unwrap_or(parent)).pod_uid.is_some();
        let has_processes = || number_in(&self.folder("cpuset", cgroup).join("cgroup.procs"), "").is_ok();
        is_within_pod || has_processes() && self.children("cpuset", cgroup).is_empty()
    }

    /// What the kernel does not say counts as a core of its own, on the first NUMA node.
    pub fn topology(&self, cpus: &Set) -> Vec<Cpu> {
        let cpu = |&id: &u32| {
            let folder = self.roots.cpus.join(format!("cpu{id}"));
            let siblings =
                fs::read_to_string(folder.join("topology/thread_siblings_list")).ok().and_then(|text| parse_set(&text));
            let mut names = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok());
            let numa_node = names.find_map(|name| name.strip_prefix("node")?.parse().ok());
            Cpu {
                id,
                core: siblings.and_then(|mut siblings| siblings.pop_first()).unwrap_or(id),
                numa_node: numa_node.unwrap_or(0),
            }
        };
        cpus.iter().map(cpu).collect()
    }
}
