//! On a temporary tree of cgroup v2, sysctls and resctrl: the controls that a test must not use on its own machine.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use binnacle_api::node_audit::{Query, Record};
use binnacle_node::cgroup::Mounts;
use binnacle_qos::config;
use binnacle_qos::executor::{Executor, NotEvicted, Options, audit};
use binnacle_qos::guard::{Evict, Guard, Inputs};
use binnacle_qos::node::{Node, Roots};
use binnacle_qos::pod::Pod;
use serde_json::{Value, json};

const WATERMARK: &str = "sys/vm/watermark_scale_factor";

struct Tree {
    folder: tempfile::TempDir,
    pods: Vec<Value>,
}

impl Tree {
    fn new() -> Self {
        let tree = Self { folder: tempfile::tempdir().unwrap(), pods: Vec::new() };
        tree.write("proc/stat", "cpu 0 0 0 0 0 0 0 0\ncpu0");
        tree.write("proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 1048576 kB");
        tree.write(WATERMARK, "10");
        tree.write("sys/vm/min_free_kbytes", "67584");
        ["kubepods", "kubepods/burstable", "kubepods/besteffort"].into_iter().for_each(|path| tree.cgroup(path, 0));
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), format!("{text}\n")).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().trim().into()
    }

    fn cgroup(&self, path: &str, mebibytes: u64) {
        let used = (mebibytes << 20).to_string();
        for (name, text) in [
            ("cpu.stat", "usage_usec 0"),
            ("memory.min", "0"),
            ("memory.low", "0"),
            ("memory.high", "max"),
            ("memory.current", &used),
        ] {
            self.write(&format!("cgroup/{path}/{name}"), text);
        }
    }

    /// Gives the pod's folder.
    fn pod(&mut self, name: &str, class: &str, mebibytes: u64, more: Value) -> String {
        let (uid, id) = (format!("{:032x}", self.pods.len()), format!("{:064x}", self.pods.len()));
        let path = format!("kubepods/{}/pod{uid}", class.to_lowercase());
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

    fn executor(&self) -> Executor {
        Executor::open(Options { state: self.path("state"), node: "n".into(), dry_run: false, log: Box::new(|_| {}) })
            .unwrap()
    }

    fn guard(&self, evict: Option<Evict>) -> Guard {
        let [proc, sysctl, cpus, resctrl, kubelet] =
            ["proc", "sys", "cpus", "resctrl", "kubelet"].map(|name| self.path(name));
        let mounts =
            Mounts::parse("0::/", &format!("1 0 0:1 / {} rw - cgroup2 cgroup2 rw", self.path("cgroup").display()));
        Guard::new(
            Node::find(Roots { proc, sysctl, cpus, resctrl, kubelet }, mounts, None).unwrap(),
            self.executor(),
            Duration::from_secs(1),
            evict,
        )
    }

    /// The pods are new each time, so every tick surveys.
    fn inputs(&self, spec: &str) -> Inputs {
        let text =
            format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: p}}, spec: {{{spec}}}}}");
        let policy = config::of_file("f", text.into(), &Default::default()).unwrap().map(Arc::new);
        let pods = self.pods.iter().map(Pod::new).map(|pod| (pod.cgroup_uid.clone(), pod.into())).collect();
        Inputs { policy, pods: Some(Arc::new(pods)), ..Inputs::default() }
    }

    fn records(&self) -> Vec<Record> {
        audit::read(&self.path("state"), &Query::default()).unwrap().records
    }

    fn story(&self) -> Vec<String> {
        self.records()
            .iter()
            .map(|each| format!("{} {} {}>{}", each.action, each.outcome, each.before, each.after))
            .collect()
    }
}

#[test]
fn memory_is_protected_up_the_tree_and_sysctls_are_set_and_all_is_restored() {
    let mut tree = Tree::new();
    let resources = json!({"resources": {"requests": {"memory": "100Mi"}, "limits": {"memory": "300Mi"}}});
    let [pod, _] = ["a", "b"].map(|name| tree.pod(name, "Burstable", 0, resources.clone()));
    let container = format!("{pod}/{}", "0".repeat(64));
    let files = [
        &format!("{container}/memory.min"),
        &format!("{container}/memory.high"),
        &format!("{pod}/memory.low"),
        "cgroup/kubepods/memory.min",
        WATERMARK,
        "sys/vm/min_free_kbytes",
    ];
    let (before, mut guard) = (files.map(|name| tree.read(name)), tree.guard(None));
    let spec = "memoryProtection: {burstable: {minPercent: 50, lowPercent: 100, throttlingPercent: 50}}, watermarkScaleFactor: 150, minFreeKbytesFactor: 100";
    guard.tick(tree.inputs(spec));
    assert_eq!(
        files.map(|name| tree.read(name)),
        [50 << 20, 200 << 20, 100 << 20, 100 << 20, 150, 83886].map(|amount| amount.to_string())
    );
    let written = tree.records();
    assert!(
        written
            .iter()
            .any(|each| each.target.pod.as_deref() == Some("ns/a") && each.target.container.as_deref() == Some("app"))
    );
    guard.tick(tree.inputs(spec));
    assert_eq!(tree.records(), written);
    guard.tick(Inputs::default());
    assert_eq!((files.map(|name| tree.read(name)), tree.records().len()), (before, 2 * written.len()));
}

#[test]
fn resctrl_gets_a_group_with_its_shares_and_threads_and_loses_it_again() {
    let mut tree = Tree::new();
    let (all, pod) = ("L3:0=7ff;1=7ff\nMB:0=100;1=100", tree.pod("job", "BestEffort", 0, Value::Null));
    tree.write("resctrl/schemata", all);
    tree.write(&format!("{pod}/cgroup.threads"), "7\n9");
    let (mut guard, spec) = (tree.guard(None), "resctrl: {bestEffort: {cacheEndPercent: 30, bandwidthPercent: 25}}");
    guard.tick(tree.inputs(spec));
    // As the kernel would, in a new group.
    assert!(tree.path("resctrl/binnacle-besteffort").is_dir());
    tree.write("resctrl/binnacle-besteffort/schemata", all);
    tree.write("resctrl/binnacle-besteffort/tasks", "");
    (0..2).for_each(|_| _ = guard.tick(tree.inputs(spec)));
    assert_eq!(
        ["schemata", "tasks"].map(|name| tree.read(&format!("resctrl/binnacle-besteffort/{name}"))),
        ["L3:0=f;1=f\nMB:0=30;1=30", "7\n9"]
    );
    assert_eq!(tree.records().len(), 3);
    assert!(guard.stop() && !tree.path("resctrl/binnacle-besteffort").exists());
}

#[test]
fn a_rival_is_mended_three_times_and_then_left_its_value() {
    let tree = Tree::new();
    let (mut guard, policy) = (tree.guard(None), tree.inputs("watermarkScaleFactor: 150").policy);
    for _ in 0..8 {
        guard.tick(Inputs { policy: policy.clone(), ..tree.inputs("") });
        tree.write(WATERMARK, "20");
    }
    assert!(guard.stop());
    assert_eq!(
        tree.story(),
        ["set done 10>150", "mend done 20>150", "mend done 20>150", "mend done 20>150", "mend yielded 20>20"]
    );
    assert_eq!(tree.read(WATERMARK), "20");
}

/// The saved originals as they stand between the intent and its conclusion. This is also format 1, which must stay readable.
#[test]
fn an_open_intent_is_settled_by_what_the_file_and_the_audit_say() {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    for (holds, boot, starts, expected) in [
        ("10", boot.trim(), 1, &[][..]),
        ("150", boot.trim(), 1, &["set done 10>150", "restore done 150>10"]),
        ("150", boot.trim(), 2, &["set done 10>150", "restore done 150>10"]),
        ("77", boot.trim(), 1, &["set unknown 10>150"]),
        ("150", "an earlier boot", 1, &["set unknown 10>150"]),
    ] {
        let tree = Tree::new();
        tree.write(WATERMARK, holds);
        let identity = std::os::unix::fs::MetadataExt::ino(&fs::metadata(tree.path("sys/vm")).unwrap());
        let intent = json!({"id": "1", "time": "2026-01-01T00:00:00Z", "action": "set", "outcome": "done", "before": "10", "after": "150"});
        let entry = json!({"control": "sysctl", "knob": "Number", "target": {}, "affected": [], "identity": identity, "original": "10", "ours": "10", "asked": "10", "intent": intent});
        for _ in 0..starts {
            tree.write(
                "state/originals.json",
                &json!({"version": 1, "boot": boot, "entries": {tree.path(WATERMARK).to_str().unwrap(): entry}})
                    .to_string(),
            );
            drop(tree.executor());
        }
        assert!(tree.executor().restore_all("test"));
        assert_eq!(tree.story(), expected, "{holds} {boot}");
    }
}

#[test]
fn a_predecessor_that_is_ending_is_waited_for_and_one_that_stays_is_named() {
    let tree = Tree::new();
    let ending = tree.executor();
    let _staying = std::thread::scope(|scope| {
        let successor = scope.spawn(|| tree.executor());
        std::thread::sleep(Duration::from_millis(100));
        drop(ending);
        successor.join().unwrap()
    });
    let options = Options { state: tree.path("state"), node: "n".into(), dry_run: false, log: Box::new(|_| {}) };
    assert!(Executor::open(options).err().unwrap().to_string().contains("another binnacle-agent uses"));
}

#[test]
fn stale_readings_restore_and_corrupt_state_is_set_aside() {
    let tree = Tree::new();
    tree.write("state/audit.db", &"not a database".repeat(100));
    tree.write("state/originals.json", "{");
    let (mut guard, inputs) = (tree.guard(None), tree.inputs("watermarkScaleFactor: 150"));
    assert_eq!(
        fs::read_dir(tree.path("state"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().contains(".corrupt-"))
            .count(),
        2
    );
    let stat = tree.read("proc/stat");
    for (text, ticks, expected) in [(&*stat, 1, "150"), ("", 4, "150"), ("", 1, "10"), (&*stat, 2, "150")] {
        tree.write("proc/stat", text);
        (0..ticks).for_each(|_| _ = guard.tick(inputs.clone()));
        assert_eq!(tree.read(WATERMARK), expected);
    }
}

#[test]
fn eviction_takes_the_least_important_and_passes_over_the_protected() {
    let mut tree = Tree::new();
    tree.pod("service", "Burstable", 900, Value::Null);
    tree.pod("critical", "BestEffort", 900, json!({"priority": 2_000_000_000}));
    tree.pod("daemon", "BestEffort", 900, json!({"owners": [{"kind": "DaemonSet"}], "priority": -9}));
    tree.pod(
        "static",
        "BestEffort",
        900,
        json!({"annotations": {"kubernetes.io/config.mirror": format!("{:032x}", 3)}, "priority": -9}),
    );
    tree.pod("important", "BestEffort", 900, json!({"priority": 5}));
    tree.pod("small", "BestEffort", 10, Value::Null);
    tree.pod("budgeted", "BestEffort", 500, Value::Null);
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let mut guard = tree.guard(Some(Box::new(move |pod, _| {
        seen.lock().unwrap().push(pod.name.clone());
        if pod.name == "budgeted" { Err(NotEvicted::Refused("its budget".into())) } else { Ok(()) }
    })));
    guard.tick(tree.inputs("memoryEviction: {thresholdPercent: 95}"));
    guard.tick(Inputs { are_pods_stale: true, ..tree.inputs("memoryEviction: {}") });
    assert!(asked.lock().unwrap().is_empty());
    (0..4).for_each(|_| _ = guard.tick(tree.inputs("memoryEviction: {}")));
    assert_eq!(*asked.lock().unwrap(), ["budgeted", "small"]);
    assert_eq!(tree.story(), ["evict failed >", "evict done >"]);
}

#[test]
fn an_eviction_without_an_answer_is_unknown_and_no_second_pod_follows_at_once() {
    let mut tree = Tree::new();
    tree.pod("first", "BestEffort", 500, Value::Null);
    tree.pod("second", "BestEffort", 100, Value::Null);
    let mut guard = tree.guard(Some(Box::new(|_, _| Err(NotEvicted::InDoubt("no answer".into())))));
    (0..4).for_each(|_| _ = guard.tick(tree.inputs("memoryEviction: {}")));
    assert_eq!(tree.story(), ["evict unknown >"]);
}

#[test]
fn what_an_agent_in_a_pod_has_saved_is_restored_on_the_node() {
    let tree = Tree::new();
    tree.guard(None).tick(tree.inputs("watermarkScaleFactor: 150"));
    let path = tree.path(WATERMARK).display().to_string();
    tree.write("state/originals.json", &tree.read("state/originals.json").replace(&path, &format!("/host{path}")));
    assert!(tree.executor().restore_all("test"));
    assert_eq!(tree.read(WATERMARK), "10");
}

#[test]
fn a_change_that_cannot_be_saved_restores_what_is_held() {
    let tree = Tree::new();
    let mut guard = tree.guard(None);
    guard.tick(tree.inputs("watermarkScaleFactor: 150"));
    fs::create_dir(tree.path("state/originals.json.new")).unwrap();
    guard.tick(tree.inputs("watermarkScaleFactor: 200"));
    assert_eq!(tree.story(), ["set done 10>150", "set failed 150>200", "restore done 150>10"]);
}
