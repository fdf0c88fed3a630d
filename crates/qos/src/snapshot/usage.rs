//! Who has used the shared pool between two readings of the counters.

use super::pool::Pool;
use crate::knob::Set;
use crate::node::Counters;

/// The use of the shared pool over one tick, in cores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// The number of CPUs in the pool.
    pub capacity: f64,
    /// The use by pods that are not BestEffort.
    pub services: f64,
    /// The use by all that is not in a pod, or the kubelet's reservation if that is more.
    pub system: f64,
    /// The use by BestEffort pods.
    pub best_effort: f64,
    /// What nothing has used.
    pub idle: f64,
}

impl Usage {
    /// The use between two readings. `reserved` is the cores that the kubelet keeps back for the system.
    ///
    /// It is `None` if a counter was reset, or a CPU came or went.
    pub fn between(earlier: &Counters, now: &Counters, pool: &Pool, reserved: f64) -> Option<Self> {
        if !now.idle.keys().eq(earlier.idle.keys()) {
            return None;
        }
        let elapsed = (now.at - earlier.at).as_secs_f64();
        let cores = |cpu_seconds: f64| Some(cpu_seconds / elapsed).filter(|cores| *cores >= 0.0 && cores.is_finite());
        let pods = cores(now.pods - earlier.pods)?;
        let best_effort = cores(now.best_effort - earlier.best_effort)?;
        let busy = |cpus: &Set| {
            let idle = cpus.iter().map(|cpu| now.idle[cpu] - earlier.idle[cpu]).sum();
            // The kernel's count of waiting for I/O can go back.
            (cpus.len() as f64 - cores(idle).unwrap_or(0.0)).max(0.0)
        };

        let online: Set = now.idle.keys().copied().collect();
        let shared = if pool.shared.is_disjoint(&online) { online.clone() } else { &pool.shared & &online };
        let outside = &online - &shared;
        // What runs outside the pool takes nothing from it.
        let services = (pods - best_effort - busy(&outside)).max(0.0);
        // A CPU that is neither shared nor pinned is kept for the system, so it covers that much of the reservation.
        let system_cpus = outside.difference(&pool.pinned).count();
        let reserved = (reserved - system_cpus as f64).max(0.0);
        let system = (busy(&shared) - best_effort - services).max(reserved);
        let capacity = shared.len() as f64;
        Some(Self { capacity, services, system, best_effort, idle: capacity - busy(&shared) })
    }

    /// A percentage of the pool, in cores.
    pub fn share(&self, percent: u32) -> f64 {
        self.capacity * f64::from(percent) / 100.0
    }

    /// The cores that the others leave for BestEffort pods, under a threshold for all work together. It can be negative.
    pub fn budget(&self, threshold_percent: u32) -> f64 {
        self.share(threshold_percent) - self.services - self.system
    }
}
