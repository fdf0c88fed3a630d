//! The limit on a node whose kubelet pins CPUs, and under the kernel's rules for quotas.

use std::time::{Duration, Instant};

use binnacle_qos::guard::{Guard, Report};
use binnacle_qos::knob::parse_set;
use binnacle_qos::node::Counters;
use binnacle_qos::snapshot::{Pool, Usage};
use serde_json::Value;

use crate::tree::Tree;

const CLASS: &str = "cgroup/kubepods/besteffort";
const ONE_CPU: &str = "cpuSuppression: {policy: cpuset, thresholdPercent: 1}";

/// Adds a pod whose sandbox has every CPU, and gives the cpuset file of its container, which has `cpus`.
fn confined(tree: &mut Tree, class: &str, cpus: &str) -> String {
    let pod = tree.pod("pod", class, 0, Value::Null);
    let container = format!("{pod}/{}", "c".repeat(64));
    tree.cgroup(container.strip_prefix("cgroup/").unwrap(), 0);
    tree.write(&format!("{container}/cpuset.cpus"), cpus);
    format!("{container}/cpuset.cpus")
}

/// Two ticks with nothing running between them.
fn idle_spell(tree: &Tree, guard: &mut Guard, spec: &str) -> Report {
    let inputs = tree.inputs(spec);
    tree.idle_ticks(0);
    guard.tick(inputs.clone());
    tree.idle_ticks(1_000_000);
    guard.tick(inputs)
}

#[test]
fn the_budget_is_a_share_of_the_cpus_that_the_cgroups_show_to_be_shared() {
    let cases: [(&str, &[_], f64); 7] = [
        ("nothing pinned", &[("Guaranteed", "0-7"), ("Burstable", "0-7"), ("BestEffort", "0-7")], 8.0),
        ("six pinned", &[("Guaranteed", "2-5"), ("Guaranteed", "6-7"), ("BestEffort", "0-1")], 2.0),
        ("no other pod", &[("Guaranteed", "2-7")], 2.0),
        ("a Guaranteed pod in the pool", &[("Guaranteed", "2-7"), ("Guaranteed", "0-1"), ("Burstable", "0-1")], 2.0),
        ("the others not yet moved", &[("Guaranteed", "2-7"), ("Burstable", "0-7"), ("BestEffort", "0-7")], 2.0),
        ("one kept for the system", &[("Guaranteed", "4-7"), ("Burstable", "1-3"), ("BestEffort", "1-3")], 3.0),
        ("what another agent left", &[("Burstable", "0-7"), ("BestEffort", "6-7"), ("BestEffort", "6-7")], 8.0),
    ];
    for (case, pods, shared) in cases {
        for mut tree in [Tree::new(), Tree::v1()] {
            pods.iter().for_each(|(class, cpus)| _ = confined(&mut tree, class, cpus));
            let report = idle_spell(&tree, &mut tree.guard(None), "cpuSuppression: {thresholdPercent: 50}");
            assert_eq!((report.budget, report.limit), (Some(shared / 2.0), Some(shared / 2.0)), "{case}");
        }
    }
}

#[test]
fn work_on_pinned_cpus_takes_nothing_from_the_budget() {
    let earlier =
        Counters { at: Instant::now(), idle: (0..8).map(|cpu| (cpu, 0.0)).collect(), pods: 0.0, best_effort: 0.0 };
    // Six pinned CPUs are busy. On the other two, BestEffort pods use 0.5, other pods 0.25 and the system 0.25.
    let now = Counters {
        at: earlier.at + Duration::from_secs(1),
        idle: (0..8).map(|cpu| (cpu, if cpu < 2 { 0.5 } else { 0.0 })).collect(),
        pods: 6.75,
        best_effort: 0.5,
    };
    let pool = |pinned| Pool { shared: [0, 1].into(), pinned: parse_set(pinned).unwrap(), ..Pool::default() };
    let budget = |pinned, reserved| Usage::between(&earlier, &now, &pool(pinned), reserved).unwrap().budget(100);
    assert_eq!(budget("2-7", 0.0), 1.5);
    assert_eq!(budget("2-7", 1.0), 0.75);
    assert_eq!(budget("3-7", 1.0), 1.5, "the reserved CPU is outside the pool");
}

#[test]
fn on_v1_without_the_kubelets_folder_only_containers_are_narrowed_and_they_follow_the_pool() {
    let mut tree = Tree::v1();
    let (job, service) = (confined(&mut tree, "BestEffort", "0-7"), confined(&mut tree, "Burstable", "0-7"));
    let mut guard = tree.guard(None);
    for _ in 0..2 {
        assert_eq!(idle_spell(&tree, &mut guard, ONE_CPU).limit, Some(1.0));
        assert_eq!(tree.read(&job), "7");
    }
    assert!(tree.records().iter().all(|record| record.target.container.is_some()), "{:?}", tree.records());

    // The kubelet pins the CPU that the job is on.
    confined(&mut tree, "Guaranteed", "2-7");
    [&job, &service].into_iter().for_each(|file| tree.write(file, "0-1"));
    idle_spell(&tree, &mut guard, ONE_CPU);
    assert_eq!(tree.read(&job), "1");
    assert!(guard.stop());
    assert_eq!(tree.read(&job), "0-1");
}

#[test]
fn the_guards_own_cpuset_is_not_taken_for_the_pool() {
    let mut tree = Tree::v1();
    tree.write("kubelet/cpu_manager_state", r#"{"policyName": "none", "defaultCpuSet": ""}"#);
    confined(&mut tree, "BestEffort", "0-7");
    let mut guard = tree.guard(None);
    for _ in 0..2 {
        assert_eq!(idle_spell(&tree, &mut guard, ONE_CPU).budget, Some(0.08));
        assert_eq!(tree.read(&format!("{CLASS}/cpuset.cpus")), "7");
    }
}

#[test]
fn a_burst_is_lowered_before_its_quota_and_raised_after_it() {
    let tree = Tree::new();
    tree.write(&format!("{CLASS}/cpu.max"), "300000 100000");
    tree.write(&format!("{CLASS}/cpu.max.burst"), "200000");
    let mut guard = tree.guard(None);
    idle_spell(&tree, &mut guard, "cpuSuppression: {thresholdPercent: 10}");
    assert!(guard.stop());
    assert_eq!(
        tree.story(),
        [
            "set done 200000>80000",
            "set done 300000 100000>80000 100000",
            "restore done 80000 100000>300000 100000",
            "restore done 80000>200000"
        ]
    );
}
