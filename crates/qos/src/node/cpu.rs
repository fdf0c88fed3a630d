//! The node's CPUs: their idle time and their topology.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Instant;

use super::files::entries;
use crate::knob::parse_set;

/// The node's counters of CPU time at one instant, in seconds.
#[derive(Clone, Debug)]
pub struct Counters {
    /// When they were read.
    pub at: Instant,
    /// The idle time of each CPU that is online. Stolen time counts as idle, since no work of this node used it.
    pub idle: BTreeMap<u32, f64>,
    /// The time that all pods have used.
    pub pods: f64,
    /// The time that BestEffort pods have used.
    pub best_effort: f64,
}

/// A CPU's place in the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The CPU's number.
    pub id: u32,
    /// The number of the first CPU of its core.
    pub core: u32,
    /// The number of its NUMA node.
    pub numa_node: u32,
}

impl Cpu {
    /// Reads a CPU's topology. Where the kernel does not say, it counts as a core of its own on the first NUMA node.
    pub(super) fn read(cpus_folder: &Path, id: u32) -> Self {
        let folder = cpus_folder.join(format!("cpu{id}"));
        let siblings = fs::read_to_string(folder.join("topology/thread_siblings_list")).unwrap_or_default();
        let core = parse_set(&siblings).and_then(|siblings| siblings.first().copied());
        let numa_node =
            entries(&folder).find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok());
        Self { id, core: core.unwrap_or(id), numa_node: numa_node.unwrap_or(0) }
    }
}

/// Each CPU's idle seconds, from the text of `/proc/stat`.
///
/// `procfs-core` cannot do this: it drops the CPUs' numbers, which have gaps while a CPU is offline.
pub fn idle_seconds(stat: &str, ticks_per_second: u64) -> BTreeMap<u32, f64> {
    let of_line = |line: &str| {
        let (cpu, fields) = line.strip_prefix("cpu")?.split_once(' ')?;
        let ticks: Vec<f64> = fields.split_whitespace().filter_map(|field| field.parse().ok()).collect();
        let &[_user, _nice, _system, idle, iowait, _irq, _softirq, steal, ..] = &ticks[..] else { return None };
        Some((cpu.parse().ok()?, (idle + iowait + steal) / ticks_per_second as f64))
    };
    stat.lines().filter_map(of_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_time_is_kept_by_cpu_number_and_scaled_by_the_clock_rate() {
        let stat = "cpu  9 9 9 9 9 9 9 9\ncpu0 1 1 1 300 150 1 1 50 0 0\ncpu2 1 1 1 1000 0 1 1 0\ncpu3 1 1\nintr 7";
        assert_eq!(idle_seconds(stat, 100), [(0, 5.0), (2, 10.0)].into());
        assert_eq!(idle_seconds(stat, 250), [(0, 2.0), (2, 4.0)].into());
    }
}
