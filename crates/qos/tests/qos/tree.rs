//! A temporary tree of cgroups, `/proc`, sysctls and resctrl, and a guard that works on it.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_audit::{Query, Record};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::config;
use binnacle_qos::executor::{Executor, Options, audit};
use binnacle_qos::guard::{Evict, Guard, Inputs};
use binnacle_qos::layout::Roots;
use binnacle_qos::node::Node;
use binnacle_qos::pod::Pod;
use serde_json::{Value, json};

pub const WATERMARK: &str = "sys/vm/watermark_scale_factor";

pub struct Tree {
    folder: tempfile::TempDir,
    pods: Vec<Value>,
    is_v1: bool,
}

impl Tree {
    /// A node with cgroup v2 and eight CPUs, that uses 7 of its 8 GiB.
    pub fn new() -> Self {
        Self::of_version(false)
    }

    /// The same with cgroup v1, whose controllers are all in one hierarchy.
    pub fn v1() -> Self {
        Self::of_version(true)
    }

    fn of_version(is_v1: bool) -> Self {
        let tree = Self { folder: tempfile::tempdir().unwrap(), pods: Vec::new(), is_v1 };
        tree.idle_ticks(0);
        tree.memory(7168, 0);
        tree.write(WATERMARK, "10");
        tree.write("sys/vm/min_free_kbytes", "67584");
        ["kubepods", "kubepods/burstable", "kubepods/besteffort"].into_iter().for_each(|path| tree.cgroup(path, 0));
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), format!("{text}\n")).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().trim().into()
    }

    /// Sets each CPU's count of idle time.
    pub fn idle_ticks(&self, ticks: u64) {
        let cpus: String = (0..8).map(|cpu| format!("cpu{cpu} 0 0 0 {ticks} 0 0 0 0\n")).collect();
        self.write("proc/stat", &format!("cpu  0 0 0 {} 0 0 0 0\n{cpus}intr 0", 8 * ticks));
    }

    /// Sets the working set and the reserved huge pages, in MiB. Another 256 MiB are inactive page cache.
    pub fn memory(&self, working_set: u64, huge_pages: u64) {
        let lines = [
            ("MemTotal", 8192),
            ("MemAvailable", 8192 - working_set - huge_pages),
            ("Buffers", 16),
            ("Cached", 304),
            ("SwapCached", 0),
            ("Inactive(file)", 256),
            ("AnonPages", working_set - 64),
            ("Hugetlb", huge_pages),
        ];
        self.write(
            "proc/meminfo",
            &lines.map(|(name, mebibytes)| format!("{name}: {} kB", mebibytes << 10)).join("\n"),
        );
    }

    pub fn cgroup(&self, path: &str, mebibytes: u64) {
        let used = (mebibytes << 20).to_string();
        let files: &[(&str, &str)] = if self.is_v1 {
            &[
                ("cpuacct.usage", "0"),
                ("cpu.cfs_quota_us", "-1"),
                ("cpu.cfs_period_us", "100000"),
                ("cpu.cfs_burst_us", "0"),
                ("cpuset.cpus", "0-7"),
            ]
        } else {
            &[
                ("cpu.stat", "usage_usec 0"),
                ("cpu.max", "max 100000"),
                ("cpu.max.burst", "0"),
                ("cpu.idle", "0"),
                ("cpu.weight", "1"),
                ("cpuset.cpus", ""),
                ("cpuset.cpus.effective", "0-7"),
                ("memory.min", "0"),
                ("memory.low", "0"),
                ("memory.high", "max"),
                ("memory.current", &used),
            ]
        };
        for (name, text) in files {
            self.write(&format!("cgroup/{path}/{name}"), text);
        }
    }

    /// Gives the pod's folder.
    pub fn pod(&mut self, name: &str, class: &str, mebibytes: u64, more: Value) -> String {
        let (uid, id) = (format!("{:032x}", self.pods.len()), format!("{:064x}", self.pods.len()));
        let path = match class {
            "Guaranteed" => format!("kubepods/pod{uid}"),
            _ => format!("kubepods/{}/pod{uid}", class.to_lowercase()),
        };
        self.cgroup(&path, mebibytes);
        self.cgroup(&format!("{path}/{id}"), mebibytes);
        let mut pod = json!({
            "metadata": {"namespace": "ns", "name": name, "uid": uid, "ownerReferences": more["owners"], "annotations": more["annotations"]},
            "spec": {"priority": more["priority"], "containers": [{"name": "app", "resources": more["resources"]}]},
        });
        pod["status"] = json!({"phase": "Running", "qosClass": class, "containerStatuses": [{"name": "app", "containerID": format!("x://{id}")}]});
        self.pods.push(pod);
        format!("cgroup/{path}")
    }

    pub fn options(&self) -> Options {
        Options { state: self.path("state"), node: "n".into(), dry_run: false, log: Box::new(|_| {}) }
    }

    pub fn executor(&self) -> Executor {
        Executor::open(self.options()).unwrap()
    }

    pub fn guard(&self, evict: Option<Evict>) -> Guard {
        self.guard_with(self.executor(), evict)
    }

    pub fn guard_with(&self, executor: Executor, evict: Option<Evict>) -> Guard {
        let [proc, sysctl, cpus, resctrl, kubelet] =
            ["proc", "sys", "cpus", "resctrl", "kubelet"].map(|name| self.path(name));
        let mount = format!("1 0 0:1 / {} rw -", self.path("cgroup").display());
        let mounts = if self.is_v1 {
            Mounts::parse("1:cpu,cpuacct,cpuset:/", &format!("{mount} cgroup cgroup rw,cpu,cpuacct,cpuset"))
        } else {
            Mounts::parse("0::/", &format!("{mount} cgroup2 cgroup2 rw"))
        };
        let node = Node::find(Roots { proc, sysctl, cpus, resctrl, kubelet }, mounts, None).unwrap();
        Guard::new(node, executor, Duration::from_secs(1), evict)
    }

    /// The pods are new each time, so every tick surveys.
    pub fn inputs(&self, spec: &str) -> Inputs {
        let text =
            format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: p}}, spec: {{{spec}}}}}");
        let policy = config::of_file("f", text.into(), &Default::default()).unwrap().map(Arc::new);
        let pods = self.pods.iter().map(Pod::new).map(|pod| (pod.cgroup_uid.clone(), pod.into())).collect();
        Inputs { policy, pods: Some(Arc::new(pods)), ..Inputs::default() }
    }

    pub fn records(&self) -> Vec<Record> {
        audit::read(&self.path("state"), &Query::default()).unwrap().records
    }

    pub fn story(&self) -> Vec<String> {
        self.records()
            .iter()
            .map(|each| format!("{} {} {}>{}", each.action, each.outcome, each.before, each.after))
            .collect()
    }
}
