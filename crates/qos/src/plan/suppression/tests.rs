use std::time::Duration;

use binnacle_linux::cgroup::Qos;

use super::*;
use crate::knob::UNLIMITED;
use crate::node::Cpu;
use crate::pod::Essential;
use crate::snapshot::{ClassQuota, Pool};
use crate::testing::{cgroup, describe, pod, snapshot};

/// Eight shared CPUs, of which the system uses half of one.
fn usage(services: f64) -> Option<Usage> {
    Some(Usage { capacity: 8.0, services, system: 0.5, ..Usage::default() })
}

fn half() -> Suppression {
    Suppression { threshold_percent: 50, ..Suppression::default() }
}

/// Runs one tick, and gives the reason if the limit has moved.
fn tick(planner: &mut SuppressionPlanner, policy: &Suppression, snapshot: &Snapshot) -> Option<String> {
    let adjustment = planner.advance(policy, snapshot)?;
    planner.explain(&adjustment, policy, snapshot);
    Some(planner.rationale.reason.clone())
}

#[test]
fn the_floor_grows_with_essential_pods_up_to_the_capacity() {
    for (min_percent, essential_pods, expected) in [(0, 0, 0.02), (25, 0, 2.0), (25, 2, 2.5), (100, 1, 8.0)] {
        assert_eq!(floor(&Suppression { min_percent, ..half() }, &usage(0.0).unwrap(), essential_pods), expected);
    }
}

#[test]
fn the_quota_follows_the_budget_with_a_hold_that_is_counted_in_ticks() {
    let policy = Suppression { hold_seconds: 3, ..half() };
    let mut snapshot = Snapshot { tick: Duration::from_secs(2), ..snapshot(&[]) };
    let cgroup = snapshot.layout.best_effort();
    snapshot.suppression.quotas = vec![ClassQuota { cgroup, quota: UNLIMITED, period: 100_000, burst: None }];
    let mut planner = SuppressionPlanner::default();
    for (usage, moved, quota) in [
        (usage(1.0), Some("p: limit set to 2.50 cores"), 250_000),
        (None, None, 250_000),
        (usage(2.5), Some("p: limit cut to 1.00 cores"), 100_000),
        (usage(0.0), None, 100_000),
        (usage(0.0), Some("p: after a lasting higher budget, limit raised to 1.80 cores"), 180_000),
        (usage(9.0), Some("p: limit cut to 0.02 cores"), 2000),
    ] {
        snapshot.usage = usage;
        let reason = tick(&mut planner, &policy, &snapshot);
        assert_eq!(reason.as_deref().and_then(|reason| reason.split(';').next()), moved);
        let desired = planner.plan(Mechanism::CfsQuota, &snapshot).unwrap();
        assert_eq!(describe(&desired), [format!("/kubepods/besteffort cpu.max={quota}")]);
    }
}

#[test]
fn the_reason_has_the_arithmetic_and_the_three_busiest_pods() {
    let services = ['a', 'b', 'c', 'd'].map(|name| pod(name, Qos::Burstable));
    let batch = [
        pod('f', Qos::BestEffort),
        Pod { essential: Some(Essential::Daemon), ..pod('e', Qos::BestEffort) },
        Pod { is_running: false, essential: Some(Essential::Static), ..pod('0', Qos::BestEffort) },
    ];
    let mut snapshot = Snapshot { usage: usage(1.0), ..snapshot(&[&services[..], &batch].concat()) };
    snapshot.pool = Arc::new(Pool { pinned: [8, 9].into(), ..Pool::default() });
    for (pod, amount) in services.iter().zip([0.1, 0.4, 0.2, 0.3]) {
        snapshot.suppression.consumers.push(PodUse { cgroup: cgroup(pod), amount });
    }
    let mut planner = SuppressionPlanner::default();
    assert_eq!(
        tick(&mut planner, &Suppression { policy: Mechanism::Cpuset, ..half() }, &snapshot).unwrap(),
        "p: limit set to 2.50 cores, a cpuset of 3; budget 2.50 = 8 CPUs x 50% - 1.00 by other pods - 0.50 by the system; \
         2 more CPUs are pinned; floor 0.27 with 1 essential pods; top consumers: ns/b 0.40, ns/d 0.30, ns/c 0.20"
    );
    assert_eq!(planner.rationale.affected, ["ns/e", "ns/f"]);
}

#[test]
fn without_a_cluster_uids_stand_for_pods_and_a_quiet_pod_is_not_named() {
    let job = pod('a', Qos::BestEffort);
    let mut snapshot = Snapshot { pods: None, usage: usage(0.0), ..snapshot(&[]) };
    snapshot.suppression.best_effort_pods = vec![cgroup(&job); 101];
    snapshot.suppression.consumers = vec![PodUse { cgroup: cgroup(&pod('b', Qos::Burstable)), amount: 0.009 }];
    let mut planner = SuppressionPlanner::default();
    assert!(tick(&mut planner, &half(), &snapshot).unwrap().ends_with("by the system; floor 0.02"));
    assert_eq!(planner.rationale.affected, vec![job.uid; 100]);
}

#[test]
fn a_cpuset_starts_from_the_classs_cpus_and_changes_only_when_the_topology_was_read() {
    let mut planner = SuppressionPlanner::default();
    let mut snapshot = snapshot(&[]);
    assert_eq!(planner.plan(Mechanism::Cpuset, &snapshot).unwrap_err().0, "the pods have no cpuset controller");

    snapshot.suppression.cpusets.pool = Arc::new(Pool { shared: (0..8).collect(), ..Pool::default() });
    snapshot.suppression.cpusets.class_cpus = [1, 2].into();
    let topology: Vec<Cpu> = (0..8).map(|id| Cpu { id, core: id, numa_node: 0 }).collect();
    for (services, is_read, expected) in [(1.0, true, "1-2,7"), (2.5, false, "1-2,7"), (2.5, true, "7")] {
        snapshot.usage = usage(services);
        snapshot.suppression.cpusets.topology = is_read.then(|| topology.clone());
        tick(&mut planner, &half(), &snapshot);
        let desired = planner.plan(Mechanism::Cpuset, &snapshot).unwrap();
        assert_eq!(describe(&desired), [format!("/kubepods/besteffort cpuset.cpus={expected}")]);
    }
}
