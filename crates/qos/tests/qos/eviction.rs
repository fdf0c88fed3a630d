//! Which pod is evicted, and when.

use std::sync::{Arc, Mutex};

use binnacle_api::node_audit::Control;
use binnacle_qos::executor::NotEvicted;
use binnacle_qos::guard::{Guard, Inputs};
use serde_json::{Value, json};

use crate::tree::Tree;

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
fn reserved_huge_pages_count_neither_as_in_use_nor_as_room() {
    let mut tree = Tree::new();
    tree.pod("job", "BestEffort", 100, Value::Null);
    let mut guard = tree.guard(Some(Box::new(|_, _| Ok(()))));
    tree.memory(200, 6144);
    guard.tick(tree.inputs("memoryEviction: {}"));
    assert_eq!(tree.records(), []);
    tree.memory(1500, 6144);
    guard.tick(tree.inputs("memoryEviction: {}"));
    assert!(tree.records()[0].reason.contains("1500 of 2048 MiB are in use"), "{:?}", tree.records());
}

#[test]
fn page_cache_that_the_kernel_can_free_evicts_nothing() {
    let mut tree = Tree::new();
    tree.pod("job", "BestEffort", 100, Value::Null);
    let mut guard = tree.guard(Some(Box::new(|_, _| Ok(()))));
    let lines = ["MemTotal: 8000000", "MemAvailable: 6500000", "AnonPages: 1000000", "Cached: 6000000"];
    let zeros = ["Buffers: 0", "SwapCached: 0", "Inactive(file): 0"];
    tree.write("proc/meminfo", &([&lines[..], &zeros].concat().join(" kB\n") + " kB\n"));
    guard.tick(tree.inputs("memoryEviction: {}"));
    assert_eq!(tree.records(), []);
    guard.tick(tree.inputs("memoryEviction: {thresholdPercent: 15}"));
    assert!(tree.records()[0].reason.contains("1464 of 7812 MiB are in use"), "{:?}", tree.records());
}

/// A limit of 0.4 cores, which is a fifth of what two pods ask for, and a window of five ticks.
const STARVING: &str = "cpuSuppression: {thresholdPercent: 5, minPercent: 5}, cpuEviction: {windowSeconds: 5}";

/// A node on which time passes only as far as the counters say.
struct Starving {
    tree: Tree,
    guard: Guard,
    inputs: Inputs,
    /// Each pod's folder, and how much CPU it uses beside the others.
    weights: Vec<(String, u64)>,
    busy_ticks: u64,
}

impl Starving {
    /// Takes each pod's name, weight and other fields. The pod `budgeted` cannot be evicted.
    fn new(pods: &[(&str, u64, Value)]) -> Self {
        let mut tree = Tree::new();
        let weights = pods.iter().map(|(name, weight, more)| (tree.pod(name, "BestEffort", 0, more.clone()), *weight));
        let weights = weights.collect();
        let mut guard = tree.guard(Some(Box::new(|pod, _| {
            if pod.name == "budgeted" { Err(NotEvicted::Refused("its budget".into())) } else { Ok(()) }
        })));
        let inputs = tree.inputs(STARVING);
        guard.tick(inputs.clone());
        Self { tree, guard, inputs, weights, busy_ticks: 0 }
    }

    /// The class uses far more than its limit, however long a tick really takes.
    fn busy(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.busy_ticks += 1;
            let used = |weight: u64| format!("usage_usec {}", self.busy_ticks * weight * 1_000_000_000);
            for (folder, weight) in &self.weights {
                self.tree.write(&format!("{folder}/cpu.stat"), &used(*weight));
            }
            self.tree.write("cgroup/kubepods/besteffort/cpu.stat", &used(1));
            self.tree.write("cgroup/kubepods/cpu.stat", &used(1));
            self.guard.tick(self.inputs.clone());
        }
    }

    fn evictions(&self) -> Vec<String> {
        let records = self.tree.records().into_iter().filter(|record| record.control == Control::CpuEviction);
        records.map(|record| format!("{} {}", record.target.pod.unwrap(), record.outcome)).collect()
    }
}

#[test]
fn starvation_for_the_whole_window_evicts_one_pod_the_busiest_of_the_least_important() {
    let mut node = Starving::new(&[
        ("important", 9, json!({"priority": 5})),
        ("sleeper", 0, json!({"priority": -5})),
        ("small", 1, Value::Null),
        ("large", 2, Value::Null),
        ("budgeted", 3, Value::Null),
    ]);
    // The window ends on the fifth tick, and the sixth ranks the pods.
    node.busy(5);
    assert_eq!(node.evictions(), [""; 0]);
    node.busy(1);
    assert_eq!(node.evictions(), ["ns/budgeted failed"]);
    node.busy(5);
    assert_eq!(node.evictions(), ["ns/budgeted failed", "ns/large done"]);
}

#[test]
fn pods_do_not_starve_while_they_get_their_share_or_leave_the_limit_unused() {
    let asking = |millicores: u32| json!({"resources": {"requests": {"kubernetes.io/batch-cpu": millicores}}});
    let mut satisfied = Starving::new(&[("a", 1, asking(900)), ("b", 1, asking(900))]);
    satisfied.busy(12);
    assert_eq!(satisfied.evictions(), [""; 0]);

    let mut node = Starving::new(&[("a", 1, asking(3000))]);
    for _ in 0..4 {
        node.busy(3);
        node.guard.tick(node.inputs.clone());
    }
    // While the pods are not known, the window starts again.
    node.busy(4);
    node.guard.tick(Inputs { are_pods_stale: true, ..node.inputs.clone() });
    node.busy(5);
    assert_eq!(node.evictions(), [""; 0]);
    node.busy(1);
    assert_eq!(node.evictions(), ["ns/a done"]);
}
