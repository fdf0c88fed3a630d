//! The planner on made-up readings.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::node::Cpu;
use crate::snapshot::{Pool, Usage};
use crate::testing::{cgroup, describe, pod, reading, snapshot};

const GUARANTEED: (char, Qos, Role, u64) = ('a', Qos::Guaranteed, Role::Service, 40);
const BURSTABLE: (char, Qos, Role, u64) = ('b', Qos::Burstable, Role::Service, 80);
const BATCH: (char, Qos, Role, u64) = ('c', Qos::Burstable, Role::Batch, 30);
const IDLE: &str = "ns/c cpu.idle=1";

/// A node with four CPUs, and its planner.
struct Trial {
    planner: LatencyPlanner,
    snapshot: Snapshot,
}

impl Trial {
    fn new(members: &[(char, Qos, Role, u64)]) -> Self {
        let mut snapshot = snapshot(&Vec::from_iter(members.iter().map(|(name, class, ..)| pod(*name, *class))));
        let member = |&(name, class, role, weight): &(char, Qos, Role, u64)| {
            let pod = pod(name, class);
            Member { cgroup: cgroup(&pod), name: pod.id().into(), class, role, weight }
        };
        snapshot.usage = Some(Usage { capacity: 4.0, ..Usage::default() });
        snapshot.pool = Arc::new(Pool { shared: (0..4).collect(), ..Pool::default() });
        snapshot.latency.members = members.iter().map(member).collect();
        snapshot.latency.class_weight = Some(110);
        snapshot.latency.has_idle = true;
        snapshot.latency.batch_cores = Some([(cgroup(&pod('c', Qos::Burstable)).path, 2.0)].into());
        snapshot.latency.topology = (0..4).map(|id| Cpu { id, core: id, numa_node: 0 }).collect();
        snapshot.latency.containers =
            vec![ContainerCpus { cgroup: cgroup(&pod('c', Qos::Burstable)).path, cpus: Set::new() }];
        Self { planner: LatencyPlanner::default(), snapshot }
    }

    /// Runs for some seconds, in each of which `victim` waits so many milliseconds for the batch pod, and gives the plan.
    fn run(&mut self, seconds: u32, victim: &str, millis: u64) -> Vec<String> {
        let waits = Arc::new(reading(&[(victim, "ns/c", millis)]));
        self.snapshot.latency.new_waits = Some(waits.clone());
        self.snapshot.latency.last_waits = waits;
        for _ in 0..seconds {
            self.planner.advance(&serde_json::from_value(json!({})).unwrap(), &self.snapshot);
        }
        describe(&self.planner.plan(&self.snapshot))
    }
}

fn class(weight: u64) -> String {
    format!("/kubepods/burstable cpu.weight={weight}")
}

#[test]
fn the_class_loses_its_batch_pods_weight_only_beside_a_guaranteed_service() {
    let spared = ('d', Qos::Burstable, Role::Spared, 5);
    for (members, expected) in [
        (vec![BURSTABLE, BATCH], vec![IDLE.into()]),
        (vec![GUARANTEED, BURSTABLE], vec![]),
        (vec![GUARANTEED, BATCH], vec![IDLE.into(), class(1)]),
        (vec![GUARANTEED, BURSTABLE, BATCH, spared], vec![IDLE.into(), class(85)]),
    ] {
        assert_eq!(Trial::new(&members).run(30, "ns/a", 1), expected);
    }
}

#[test]
fn without_cpu_idle_a_batch_pod_gets_the_least_weight() {
    let mut trial = Trial::new(&[BURSTABLE, BATCH]);
    trial.snapshot.latency.has_idle = false;
    assert_eq!(trial.run(1, "ns/b", 0), ["ns/c cpu.weight=1"]);
}

#[test]
fn a_record_names_who_waited_and_for_how_long() {
    let mut trial = Trial::new(&[GUARANTEED, BURSTABLE, BATCH]);
    trial.run(1, "ns/b", 312);
    let rationale = &trial.planner.plan(&trial.snapshot)[0].rationale;
    let expected =
        "p: a batch pod runs only when no service wants the CPU; it protects ns/b (waited 312.0 ms in 1.0 s)";
    assert_eq!(rationale.reason, expected);
    assert_eq!(json!(rationale.protects), json!([{"pod": "ns/b", "waitSeconds": 0.312, "seconds": 1.0}]));
}

#[test]
fn a_step_that_helps_is_kept_for_a_time_that_doubles() {
    let mut trial = Trial::new(&[GUARANTEED, BURSTABLE, BATCH]);
    for kept in [60, 120, 240] {
        assert_eq!(trial.run(1, "ns/a", 100), [IDLE.into(), class(40)]);
        assert_eq!(trial.run(3 + kept - 1, "ns/a", 1), [IDLE.into(), class(40)]);
        assert_eq!(trial.run(1, "ns/a", 1), [IDLE.into(), class(80)]);
    }
}

#[test]
fn a_step_that_does_not_help_is_undone_and_rests() {
    let mut trial = Trial::new(&[BURSTABLE, BATCH]);
    assert_eq!(trial.run(9, "ns/b", 100), [IDLE]);
    assert_eq!(trial.run(1, "ns/b", 100), [IDLE, "ns/c cpuset.cpus=2-3"]);
    assert_eq!(trial.run(3, "ns/b", 90), [IDLE]);
    let why = "the step to fewer CPUs for batch pods is undone, since it did not help: the wait was 100 ms/s before it, and 90 ms/s with it";
    assert_eq!(trial.planner.news().unwrap(), why);
    for _ in 0..69 {
        assert_eq!(trial.run(1, "ns/b", 100), [IDLE]);
    }
    assert_eq!(trial.run(1, "ns/b", 100).len(), 2);
}

#[test]
fn services_that_want_every_cpu_get_their_fair_shares_and_batch_pods_their_floor() {
    let mut trial = Trial::new(&[GUARANTEED, BURSTABLE, BATCH]);
    assert_eq!(trial.run(1, "ns/a", 100), [IDLE.into(), class(40)]);
    trial.snapshot.latency.batch_cores = Some([(cgroup(&pod('c', Qos::Burstable)).path, 0.03)].into());
    assert_eq!(trial.run(2, "ns/a", 100), ["ns/c cpu.weight=10".into(), class(90)]);
}

#[test]
fn a_guaranteed_batch_pod_that_other_batch_work_starves_gets_a_weight_alone() {
    let mut trial = Trial::new(&[BURSTABLE, BATCH, ('e', Qos::Guaranteed, Role::Batch, 20)]);
    assert_eq!(trial.run(5, "ns/e", 0), [IDLE, "ns/e cpu.idle=1"]);
    assert_eq!(trial.run(1, "ns/e", 900), [IDLE, "ns/e cpu.weight=20"]);
}
