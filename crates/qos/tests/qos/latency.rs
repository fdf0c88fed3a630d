//! The steps of `latencyProtection` on a tree of files, with made-up waits.

use std::sync::Arc;
use std::time::Duration;

use binnacle_api::neighbours::Cause;
use binnacle_qos::guard::{Guard, Inputs};
use binnacle_qos::waits::{Blame, Reading, Waits};
use serde_json::json;

use crate::tree::Tree;

/// Runs ticks on an idle machine, on each of which the service has waited long for the job.
fn run(tree: &Tree, guard: &mut Guard, ticks: std::ops::Range<u64>) {
    let time = Duration::from_millis(100);
    let mut waits = Waits::default();
    waits.charge(Cause::Neighbours, time);
    waits.histogram[6] = 100;
    waits.culprits.insert("ns/job".into(), Blame { time, long_waits: 100 });
    let reading = Arc::new(Reading { time: Duration::from_secs(1), pods: [("ns/cart".into(), waits)].into() });
    for tick in ticks {
        tree.idle_ticks(1000 * tick);
        guard.tick(Inputs { waits: Some(reading.clone()), ..tree.inputs("latencyProtection: {}") });
    }
}

#[test]
fn fewer_cpus_are_tried_undone_if_they_do_not_help_and_restored_after_a_kill() {
    let mut tree = Tree::new();
    tree.pod("cart", "Burstable", 1, json!({}));
    let job = tree.pod("job", "BestEffort", 1, json!({}));
    let (idle, cpus) = (format!("{job}/cpu.idle"), format!("{job}/{:064x}/cpuset.cpus", 1));

    let mut guard = tree.guard(None);
    run(&tree, &mut guard, 0..11);
    assert_eq!([tree.read(&idle), tree.read(&cpus)], ["1", "4-7"]);
    run(&tree, &mut guard, 11..14);
    assert_eq!(tree.story(), ["set done 0>1", "set done >4-7", "restore done 4-7>"]);
    let records = tree.records();
    assert_eq!(records[1].protects[0].pod, "ns/cart");
    assert!(records[2].reason.contains("it did not help"), "{records:?}");

    run(&tree, &mut guard, 14..84);
    assert_eq!(tree.read(&cpus), "4-7");
    drop(guard);
    assert!(tree.executor().restore_all("a test"));
    assert_eq!([tree.read(&idle), tree.read(&cpus)], ["0", ""]);
}
