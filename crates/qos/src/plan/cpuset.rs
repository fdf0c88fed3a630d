//! Puts the limit on the BestEffort class as a set of CPUs.

use std::sync::Arc;

use crate::desired::{Desired, Rationale};
use crate::knob::{Knob, Set, Value};
use crate::layout::{Controller, Layout};
use crate::node::Cpu;
use crate::snapshot::{Pool, Snapshot};

/// The number of CPUs for a limit: rounded up from hundredths of a core, and at least one.
pub fn whole_cpus(cores: f64) -> usize {
    (cores - 0.005).ceil().max(1.0) as usize
}

/// Whether the cpuset goes on each container, and not on the class and its pods.
///
/// The kubelet's static policy starts a container on all shared CPUs, which on v1 fails under a narrower parent.
pub fn narrows_only_containers(layout: &Layout, pool: &Pool) -> bool {
    layout.is_v1(Controller::Cpuset) && pool.may_be_static
}

/// The cpusets that hold the class to `cpus`.
pub fn plan(cpus: &Set, rationale: &Arc<Rationale>, snapshot: &Snapshot) -> Vec<Desired> {
    let readings = &snapshot.suppression.cpusets;
    let narrow = |cgroup: &str, rationale: &Arc<Rationale>| {
        snapshot.desired(cgroup, snapshot.layout.cpuset_file(cgroup), Knob::Cpus, Value::Set(cpus.clone()), rationale)
    };
    // Only the record of the class's own cpuset lists the affected pods.
    let brief = Rationale::new(&rationale.reason);
    let mut desired: Vec<Desired> = readings.below.iter().map(|cgroup| narrow(cgroup, &brief)).collect();
    if !narrows_only_containers(&snapshot.layout, &readings.pool) {
        desired.push(narrow(&snapshot.layout.best_effort(), rationale));
    }
    desired
}

/// Chooses `count` CPUs of the pool, or all of it.
///
/// It keeps what it can of `current`, so that caches stay warm. It takes whole cores of one NUMA node, so that services
/// share as little as possible. CPU 0, where much of the kernel's work lands, comes last.
pub fn choose(current: &Set, count: usize, pool: &[Cpu]) -> Set {
    let (mut chosen, mut free): (Vec<Cpu>, Vec<Cpu>) = pool.iter().partition(|cpu| current.contains(&cpu.id));
    while chosen.len() > count
        && let Some(index) = first_to_drop(&chosen)
    {
        chosen.swap_remove(index);
    }
    while chosen.len() < count
        && let Some(index) = first_to_add(&free, &chosen)
    {
        chosen.push(free.swap_remove(index));
    }
    chosen.iter().map(|cpu| cpu.id).collect()
}

/// How many of some other CPUs are near a CPU. In a comparison, the core counts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    on_same_core: usize,
    on_same_numa_node: usize,
}

fn closeness(cpu: &Cpu, others: &[Cpu]) -> Closeness {
    let others = others.iter().filter(|other| other.id != cpu.id);
    Closeness {
        on_same_core: others.clone().filter(|other| other.core == cpu.core).count(),
        on_same_numa_node: others.filter(|other| other.numa_node == cpu.numa_node).count(),
    }
}

/// The index of the chosen CPU that is furthest from the rest.
fn first_to_drop(chosen: &[Cpu]) -> Option<usize> {
    let (index, _) = chosen.iter().enumerate().min_by_key(|(_, cpu)| (closeness(cpu, chosen), cpu.id))?;
    Some(index)
}

/// The index of the free CPU that is nearest to the chosen ones, or else has most room to grow around it.
fn first_to_add(free: &[Cpu], chosen: &[Cpu]) -> Option<usize> {
    let rank = |cpu: &Cpu| (closeness(cpu, chosen), closeness(cpu, free), cpu.id);
    let (index, _) = free.iter().enumerate().max_by_key(|(_, cpu)| rank(cpu))?;
    Some(index)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::{format_set, parse_set};
    use crate::testing::{Version, describe, layout, snapshot};

    #[test]
    fn a_limit_is_rounded_up_to_at_least_one_cpu() {
        assert_eq!([0.0, 0.02, 1.0, 1.004, 1.01, 2.5].map(whole_cpus), [1, 1, 1, 1, 2, 3]);
    }

    #[test]
    fn the_choice_keeps_its_cpus_and_fills_cores_and_then_numa_nodes() {
        // The cores are 0+4 and 1+5 on one NUMA node, and 2+6 and 3+7 on the other.
        let pool: Vec<Cpu> = (0..8).map(|id| Cpu { id, core: id % 4, numa_node: id % 4 / 2 }).collect();
        for (current, count, expected) in [
            ("", 1, "7"),
            ("", 2, "3,7"),
            ("", 4, "2-3,6-7"),
            ("1", 3, "1,4-5"),
            ("0,2,4", 2, "0,4"),
            ("0-7", 2, "3,7"),
            ("9", 1, "7"),
            ("", 20, "0-7"),
        ] {
            assert_eq!(
                format_set(&choose(&parse_set(current).unwrap(), count, &pool)),
                expected,
                "{count} from {current}"
            );
        }
    }

    #[test]
    fn the_class_is_narrowed_unless_a_static_policy_on_v1_forbids_it() {
        let below = "/kubepods/besteffort/below cpuset.cpus=7";
        let class = "/kubepods/besteffort cpuset.cpus=7";
        for (version, may_be_static, expected) in [
            (Version::V2, true, vec![below, class]),
            (Version::V1, false, vec![below, class]),
            (Version::V1, true, vec![below]),
        ] {
            let mut snapshot = Snapshot { layout: Arc::new(layout(version)), ..snapshot(&[]) };
            snapshot.suppression.cpusets.pool = Arc::new(Pool { may_be_static, ..Pool::default() });
            snapshot.suppression.cpusets.below = vec!["/kubepods/besteffort/below".into()];
            assert_eq!(describe(&plan(&[7].into(), &Arc::default(), &snapshot)), expected, "{version:?}");
        }
    }
}
