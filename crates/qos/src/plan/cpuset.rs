//! Which CPUs best-effort pods get.

use crate::knob::Set;
use crate::node::Cpu;

/// `count` of the pool, or all of it. It keeps what it can of `current`, so that caches stay warm, and takes whole cores
/// of one NUMA node, so that services share as little as possible. CPU 0, where much of the kernel's work lands, is last.
pub fn choose(current: &Set, count: usize, pool: &[Cpu]) -> Set {
    let (mut held, mut free): (Vec<Cpu>, Vec<Cpu>) = pool.iter().partition(|cpu| current.contains(&cpu.id));
    let closeness = |cpu: &Cpu, others: &[Cpu]| {
        let others = others.iter().filter(|other| other.id != cpu.id);
        (
            others.clone().filter(|other| other.core == cpu.core).count(),
            others.filter(|other| other.numa_node == cpu.numa_node).count(),
        )
    };
    while held.len() > count
        && let Some(index) = (0..held.len()).min_by_key(|index| (closeness(&held[*index], &held), held[*index].id))
    {
        held.swap_remove(index);
    }
    while held.len() < count
        && let Some(index) = (0..free.len())
            .max_by_key(|index| (closeness(&free[*index], &held), closeness(&free[*index], &free), free[*index].id))
    {
        held.push(free.swap_remove(index));
    }
    held.iter().map(|cpu| cpu.id).collect()
}
