//! The controls that a test must not use on its own machine, and what holds for every write.

use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use binnacle_api::node_audit::{Control, Outcome};
use binnacle_qos::desired::Desired;
use binnacle_qos::executor::{Executor, Options};
use binnacle_qos::guard::Inputs;
use binnacle_qos::knob::{self, Knob};
use serde_json::{Value, json};

use crate::tree::{Tree, WATERMARK};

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
fn a_value_is_reapplied_three_times_and_then_the_file_is_left_to_the_other_writer() {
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

#[test]
fn a_refused_write_is_recorded_once_and_tried_again() {
    let tree = Tree::new();
    // Anyone can read this number, and not even root can write it.
    std::fs::remove_file(tree.path(WATERMARK)).unwrap();
    symlink("/proc/self/sessionid", tree.path(WATERMARK)).unwrap();
    let mut guard = tree.guard(None);
    // Each new policy tries again at once.
    (0..3).for_each(|_| _ = guard.tick(tree.inputs("watermarkScaleFactor: 150")));
    std::fs::remove_file(tree.path(WATERMARK)).unwrap();
    tree.write(WATERMARK, "10");
    guard.tick(tree.inputs("watermarkScaleFactor: 150"));
    assert_eq!(
        Vec::from_iter(tree.records().into_iter().map(|record| record.outcome)),
        [Outcome::Failed, Outcome::Done]
    );
}

#[test]
fn the_kernels_reserve_is_a_share_of_the_memory_that_is_not_huge_pages() {
    let tree = Tree::new();
    tree.memory(200, 6144);
    tree.guard(None).tick(tree.inputs("minFreeKbytesFactor: 1000"));
    assert_eq!(tree.read("sys/vm/min_free_kbytes"), ((2048 << 10) / 10).to_string());
}

/// If each write looked at all the earlier ones, this would make a billion system calls.
#[test]
fn a_dry_run_gets_through_a_very_large_number_of_files() {
    const LINKS: usize = 220;
    let (tree, records) = (Tree::new(), Arc::new(AtomicUsize::new(0)));
    // A dry run writes nothing, so all the paths can lead to one file.
    tree.write("links/cpu.idle", "0");
    (0..LINKS).for_each(|name| symlink(".", tree.path(&format!("links/{name}"))).unwrap());
    let desired = |number: usize| Desired {
        path: tree.path(&format!("links/{}/{}/cpu.idle", number / LINKS, number % LINKS)),
        knob: Knob::Idle,
        value: knob::Value::Amount(1),
        target: Default::default(),
        rationale: Default::default(),
    };
    let counted = records.clone();
    let log = Box::new(move |_: &_| _ = counted.fetch_add(1, Ordering::Relaxed));
    let mut executor = Executor::open(Options { dry_run: true, log, ..tree.options() }).unwrap();
    executor.apply(&Control::CpuIdle, (0..LINKS * LINKS).map(desired).collect(), "");
    assert_eq!((records.load(Ordering::Relaxed), tree.read("links/cpu.idle")), (LINKS * LINKS, "0".into()));
}
