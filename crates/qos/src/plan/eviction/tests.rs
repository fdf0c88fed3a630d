use binnacle_linux::cgroup::Qos;

use super::*;
use crate::desired::EvictionOutcome::{Going, Refused};
use crate::pod::{ClassLabel, Essential};
use crate::snapshot::Usage;
use crate::testing::{cgroup, pod, snapshot};

fn job(name: char) -> Pod {
    pod(name, Qos::BestEffort)
}

/// A node with 1,000 MiB, at some second. Each pod comes with the MiB that it holds.
fn memory_snapshot(second: u64, used: u64, pods: &[(Pod, u64)]) -> Snapshot {
    let mut snapshot = snapshot(&Vec::from_iter(pods.iter().map(|(pod, _)| pod.clone())));
    snapshot.eviction.now = Duration::from_secs(second);
    snapshot.eviction.memory = Some(Memory { total: 1000 * MIB, working_set: used * MIB });
    snapshot.eviction.working_sets =
        pods.iter().map(|(pod, mebibytes)| PodUse { cgroup: cgroup(pod), amount: mebibytes * MIB }).collect();
    snapshot
}

/// A class that uses `used` cores under `limit`. Each pod comes with the CPU seconds that it uses in a second.
fn cpu_snapshot(second: u64, limit: f64, used: f64, pods: &[(Pod, f64)]) -> Snapshot {
    let mut snapshot = snapshot(&Vec::from_iter(pods.iter().map(|(pod, _)| pod.clone())));
    snapshot.usage = Some(Usage { best_effort: used, ..Usage::default() });
    snapshot.eviction.now = Duration::from_secs(second);
    snapshot.eviction.limit = Some(limit);
    snapshot.eviction.cpu_seconds =
        pods.iter().map(|(pod, rate)| PodUse { cgroup: cgroup(pod), amount: 50.0 + rate * second as f64 }).collect();
    snapshot
}

fn name(victim: &Option<Victim>) -> Option<&str> {
    victim.as_ref().map(|victim| victim.pod.name.as_str())
}

#[test]
fn memory_is_short_from_the_threshold_down_to_the_lower_bound() {
    for (lower_percent, readings) in [
        (None, [(699, false), (700, true), (680, true), (679, false), (690, false)]),
        (Some(50), [(600, false), (800, true), (500, true), (499, false), (700, true)]),
    ] {
        let policy = MemoryEviction { lower_percent, ..MemoryEviction::default() };
        let mut planner = EvictionPlanner::default();
        for (used, is_due) in readings {
            assert_eq!(planner.track_memory(&policy, &memory_snapshot(0, used, &[])), is_due, "{used} MiB");
        }
    }
}

#[test]
fn the_largest_of_the_least_important_goes() {
    let terminating = Pod { is_terminating: true, ..job('b') };
    for (case, labelled_only, other, expected) in [
        ("larger", false, (job('b'), 200), Some("b")),
        ("larger but more important", false, (Pod { priority: 1, ..job('b') }, 200), Some("a")),
        ("smaller but less important", false, (Pod { priority: -1, ..job('b') }, 1), Some("b")),
        ("holds nothing", false, (Pod { priority: -1, ..job('b') }, 0), Some("a")),
        ("essential", false, (Pod { essential: Some(Essential::Daemon), ..job('b') }, 200), Some("a")),
        ("not running", false, (Pod { is_running: false, ..job('b') }, 200), Some("a")),
        ("frees too little by leaving", false, (terminating.clone(), 120), Some("a")),
        ("frees enough by leaving", false, (terminating, 121), None),
        ("the only labelled one", true, (Pod { label: Some(ClassLabel::BestEffort), ..job('b') }, 1), Some("b")),
    ] {
        let policy = MemoryEviction { labelled_only, ..MemoryEviction::default() };
        let snapshot = memory_snapshot(0, 800, &[(job('a'), 100), other]);
        assert_eq!(name(&EvictionPlanner::default().memory_victim(&policy, &snapshot)), expected, "{case}");
    }
}

#[test]
fn a_refused_pod_is_skipped_and_then_comes_last_and_an_eviction_brings_a_pause() {
    let policy = MemoryEviction::default();
    let pods = [(job('a'), 300), (job('b'), 200), (job('c'), 100)];
    let mut planner = EvictionPlanner::default();
    for (second, expected, outcome) in [
        (0, Some("a"), Refused),
        (1, Some("b"), Going),
        (4, None, Refused),
        (16, Some("c"), Refused),
        (17, Some("a"), Refused),
        (18, None, Refused),
        (32, Some("c"), Going),
    ] {
        let snapshot = memory_snapshot(second, 800, &pods);
        let is_due = planner.track_memory(&policy, &snapshot);
        let victim = if is_due { planner.memory_victim(&policy, &snapshot) } else { None };
        assert_eq!(name(&victim), expected, "at {second} s");
        if let Some(victim) = victim {
            planner.note_attempt(&victim.pod, outcome, snapshot.eviction.now);
        }
    }
}

#[test]
fn pods_starve_while_they_use_up_a_small_share_of_what_they_ask_for() {
    let policy = CpuEviction { satisfaction_percent: 25, usage_percent: 50, ..CpuEviction::default() };
    for (case, other, limit, used, expected) in [
        ("at both bounds", job('b'), 0.5, 0.25, true),
        ("the limit is high", job('b'), 0.51, 0.5, false),
        ("the limit is unused", job('b'), 0.5, 0.24, false),
        ("a larger request", Pod { batch_cpu: Some(3.0), ..job('b') }, 1.0, 1.0, true),
        ("one is terminating", Pod { is_terminating: true, ..job('b') }, 0.5, 0.5, false),
        ("one is not under the limit", Pod { is_best_effort: false, ..job('b') }, 0.5, 0.5, false),
    ] {
        let snapshot = cpu_snapshot(0, limit, used, &[(job('a'), 0.0), (other, 0.0)]);
        assert_eq!(is_starving(&policy, &snapshot), Some(expected), "{case}");
    }
    assert_eq!(is_starving(&policy, &snapshot(&[])), None);
}

#[test]
fn a_fed_tick_takes_three_from_the_window_and_an_unknown_one_takes_all() {
    let policy = CpuEviction { window_seconds: 5, ..CpuEviction::default() };
    // Each letter is a tick: starved, fed or unknown. A capital marks one on which a pod is due to go.
    for ticks in ["ssssSS", "ssssSfssS", "ssfssssS", "ssssussssS"] {
        let mut planner = EvictionPlanner::default();
        for tick in ticks.chars() {
            if tick == 'u' {
                planner.forget_starvation();
                continue;
            }
            let used = if tick == 'f' { 0.0 } else { 0.1 };
            let snapshot = cpu_snapshot(0, 0.1, used, &[(job('a'), 0.0)]);
            assert_eq!(planner.track_starvation(&policy, &snapshot), tick == 'S', "{ticks}");
        }
    }
}

#[test]
fn the_busiest_pod_between_two_ticks_goes_and_a_sleeping_one_stays() {
    let policy = CpuEviction { window_seconds: 1, ..CpuEviction::default() };
    let pods = [(job('a'), 0.1), (job('b'), 0.3), (Pod { priority: -1, ..job('c') }, 0.0)];
    let mut planner = EvictionPlanner::default();
    let mut tick = |second| {
        let snapshot = cpu_snapshot(second, 0.4, 0.4, &pods);
        let is_due = planner.track_starvation(&policy, &snapshot);
        if is_due { planner.cpu_victim(&policy, &snapshot) } else { None }
    };
    let victims = [0, 1, 19, 20, 21, 22].map(&mut tick);
    assert_eq!(victims.each_ref().map(name), [None, Some("b"), None, None, None, Some("b")]);

    let victim = victims[1].as_ref().unwrap();
    assert_eq!((&victim.control, victim.target.pod.as_deref()), (&Control::CpuEviction, Some("ns/b")));
    assert_eq!(
        victim.rationale.reason,
        "p: for 1 s best-effort pods have used up a limit of 0.40 cores, at most 20% of the 3.00 that they ask for; the pod has priority 0"
    );
}
