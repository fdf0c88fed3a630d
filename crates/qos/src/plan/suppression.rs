//! Holds BestEffort pods to the CPU that the others leave, by a quota or a cpuset.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_policy::{Mechanism, Suppression};

use super::limit::{Limiter, Move};
use super::{View, Wishes, cpuset};
use crate::executor::{Executor, Why, Wish};
use crate::knob::{Knob, Set, UNLIMITED, Value};
use crate::node::{Counters, period_beside};
use crate::pool::Pool;

/// Koordinator's least quota, in cores.
const LEAST: f64 = 0.02;
/// What each essential pod adds to the floor.
const ESSENTIAL_CORES: f64 = 0.25;
/// The kernel's least quota, in microseconds.
const LEAST_QUOTA: u64 = 1000;
const GLANCE: Duration = Duration::from_millis(100);
const MOST_AFFECTED: usize = 100;

/// The use of the shared pool over one tick, in cores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub capacity: f64,
    pub services: f64,
    pub system: f64,
    pub best_effort: f64,
}

impl Usage {
    /// `reserved` is what the kubelet keeps back for the system. `None` if a counter was reset, or a CPU came or went.
    pub fn between(earlier: &Counters, now: &Counters, pool: &Pool, reserved: f64) -> Option<Self> {
        if !now.idle.keys().eq(earlier.idle.keys()) {
            return None;
        }
        let seconds = (now.at - earlier.at).as_secs_f64();
        let rate = |used: f64| Some(used / seconds).filter(|rate| *rate >= 0.0 && rate.is_finite());
        let pods = rate(now.pods - earlier.pods)?;
        let best_effort = rate(now.best_effort - earlier.best_effort)?;
        let busy = |cpus: &Set| {
            let idle = cpus.iter().map(|cpu| now.idle[cpu] - earlier.idle[cpu]).sum();
            // The kernel's count of waiting for I/O can go back.
            (cpus.len() as f64 - rate(idle).unwrap_or(0.0)).max(0.0)
        };

        let online: Set = now.idle.keys().copied().collect();
        let shared = if pool.shared.is_disjoint(&online) { online.clone() } else { &pool.shared & &online };
        let outside = &online - &shared;
        // What runs outside the pool takes nothing from it.
        let services = (pods - best_effort - busy(&outside)).max(0.0);
        // A CPU that is neither shared nor pinned is kept for the system, so it covers that much of the reservation.
        let reserved = (reserved - outside.difference(&pool.pinned).count() as f64).max(0.0);
        let system = (busy(&shared) - best_effort - services).max(reserved);
        Some(Self { capacity: shared.len() as f64, services, system, best_effort })
    }

    pub fn budget(&self, threshold_percent: u32) -> f64 {
        self.capacity * f64::from(threshold_percent) / 100.0 - self.services - self.system
    }
}

#[derive(Default)]
pub struct Suppressor {
    limiter: Limiter,
    /// In cores.
    pub limit: f64,
    cpus: Set,
    why: Arc<Why>,
}

/// The other pods that use most of the pool. Looking only when a limit changes spares every other tick their files.
fn top_consumers(view: &View<'_>) -> String {
    let others = [view.node.kubepods.clone(), view.node.class("burstable")];
    let mut pods: Vec<_> = others.iter().flat_map(|parent| view.node.pods_under(parent)).collect();
    pods.retain(|pod| !view.pool.pinned_pods.contains(&pod.path));
    if pods.is_empty() {
        return String::new();
    }
    let read = || {
        Vec::from_iter(
            pods.iter().map(|pod| (view.node.cpu_seconds(&pod.path).unwrap_or(0.0), std::time::Instant::now())),
        )
    };
    let before = read();
    std::thread::sleep(GLANCE);
    let rates =
        read().into_iter().zip(before).map(|(now, before)| (now.0 - before.0) / (now.1 - before.1).as_secs_f64());
    let mut busy: Vec<_> = rates.zip(&pods).filter(|(cores, _)| *cores >= 0.01).collect();
    busy.sort_by(|a, b| b.0.total_cmp(&a.0));
    let named: Vec<String> = busy
        .iter()
        .take(3)
        .map(|(cores, pod)| format!("{} {cores:.2}", view.target(&pod.path).pod.unwrap_or_default()))
        .collect();
    if named.is_empty() { String::new() } else { format!("; top consumers: {}", named.join(", ")) }
}

impl Suppressor {
    /// True if the limit has changed.
    pub fn advance(&mut self, policy: &Suppression, usage: &Usage, tick: Duration, view: &View<'_>) -> bool {
        let share = |percent: u32| usage.capacity * f64::from(percent) / 100.0;
        let class =
            || view.pods.into_iter().flat_map(|pods| pods.values()).filter(|pod| pod.is_best_effort && pod.is_running);
        let essential = class().filter(|pod| pod.essential.is_some()).count();
        let floor = (share(policy.min_percent).max(LEAST) + ESSENTIAL_CORES * essential as f64).min(usage.capacity);
        let (budget, hold_ticks) = (
            usage.budget(policy.threshold_percent),
            (f64::from(policy.hold_seconds) / tick.as_secs_f64()).ceil() as usize,
        );
        let change;
        (self.limit, change) = self.limiter.next(budget, floor, usage.capacity, hold_ticks);
        let Some(change) = change else { return false };
        let what = match change {
            Move::First => "limit set",
            Move::Cut => "limit cut",
            Move::Trim => "after a lower budget on average, limit trimmed",
            Move::Raise => "after a lasting higher budget, limit raised",
            Move::Floor => "with the floor, limit raised",
        };
        let Usage { capacity, services, system, .. } = usage;
        let essential = if essential > 0 { format!(" with {essential} essential pods") } else { String::new() };
        let rounded = if policy.policy == Mechanism::Cpuset {
            format!(", a cpuset of {}", self.whole_cpus())
        } else {
            String::new()
        };
        let pinned = match view.pool.pinned.len() {
            0 => String::new(),
            count => format!("; {count} more CPUs are pinned"),
        };
        let reason = format!(
            "{}: {what} to {:.2} cores{rounded}; budget {budget:.2} = {capacity} CPUs x {}% - {services:.2} by other pods - {system:.2} by the system{pinned}; floor {floor:.2}{essential}{}",
            view.source,
            self.limit,
            policy.threshold_percent,
            top_consumers(view)
        );
        let mut affected: Vec<String> = class().map(|pod| pod.id()).collect();
        if view.pods.is_none() {
            affected.extend(view.node.pods_under(&view.node.class("besteffort")).into_iter().map(|pod| pod.uid));
        }
        affected.sort();
        affected.truncate(MOST_AFFECTED);
        self.why = Arc::new(Why { reason, affected });
        true
    }

    /// On v1 the cgroups below the class have to follow it. Without `whole` they are left out, which is far cheaper.
    pub fn wishes(&mut self, mechanism: Mechanism, whole: bool, view: &View<'_>, executor: &Executor) -> Wishes {
        match mechanism {
            Mechanism::CfsQuota => Ok(self.quotas(whole, view, executor)),
            Mechanism::Cpuset => self.cpusets(whole, view),
        }
    }

    /// In cores. `None` if the class has no limit, as when its write has failed.
    pub fn in_force(&self, mechanism: Mechanism, view: &View<'_>, executor: &Executor) -> Option<f64> {
        match mechanism {
            Mechanism::Cpuset => {
                let path = view.node.cpuset_file(&view.node.class("besteffort"));
                let is_set = executor.read(Knob::Cpus, &path).is_ok_and(|(live, _)| live.set() == Some(&self.cpus));
                // On v1 it may be that only the containers have it.
                (is_set || executor.holds_cpusets_below(&path)).then_some(self.cpus.len() as f64)
            }
            Mechanism::CfsQuota => {
                let path = view.node.quota_file(&view.node.class("besteffort"));
                let quota = executor.read(Knob::Quota, &path).ok()?.0.amount().filter(|quota| *quota != UNLIMITED)?;
                Some(quota as f64 / period_beside(&path) as f64)
            }
        }
    }

    fn whole_cpus(&self) -> usize {
        (self.limit - 0.005).ceil().max(1.0) as usize
    }

    fn own_reason(&self) -> Arc<Why> {
        Arc::new(Why { reason: self.why.reason.clone(), affected: Vec::new() })
    }

    fn quotas(&self, whole: bool, view: &View<'_>, executor: &Executor) -> Vec<Wish> {
        let (node, class) = (view.node, view.node.class("besteffort"));
        let original = |knob, path: &Path| executor.original(knob, path).and_then(|value| value.amount());
        // On v1 the kernel refuses the class a quota below that of any cgroup within it.
        let mut cgroups = if whole && node.is_v1("cpu") { node.descendants("cpu", &class) } else { Vec::new() };
        cgroups.push(class.clone());
        let (mut wishes, reason_below) = (Vec::new(), self.own_reason());
        for cgroup in &cgroups {
            let path = node.quota_file(cgroup);
            let own = original(Knob::Quota, &path).unwrap_or(UNLIMITED);
            if own == UNLIMITED && *cgroup != class {
                continue;
            }
            // In hundredths of a core, which is all that systemd keeps when it reloads.
            let quota = ((self.limit * 100.0).round() as u64 * period_beside(&path) / 100).max(LEAST_QUOTA);
            if *cgroup == class {
                // An administrator's own, lower quota is never raised.
                wishes.push(view.wish(cgroup, path, Knob::Quota, Value::Amount(quota.min(own)), &self.why));
            } else if own > quota {
                wishes.push(view.wish(cgroup, path, Knob::Quota, Value::Amount(quota), &reason_below));
            }
            // The kernel also refuses a quota below the same cgroup's burst.
            let path = node.burst_file(cgroup);
            if original(Knob::Number, &path).is_some_and(|burst| burst > quota) {
                wishes.push(view.wish(cgroup, path, Knob::Number, Value::Amount(quota), &reason_below));
            }
        }
        wishes
    }

    fn cpusets(&mut self, whole: bool, view: &View<'_>) -> Wishes {
        let (node, class) = (view.node, view.node.class("besteffort"));
        if view.pool.shared.is_empty() {
            return Err("the pods have no cpuset controller".into());
        }
        if whole {
            // The choice starts from the CPUs that the class has.
            if self.cpus.is_empty() {
                self.cpus = node.cpus_of(&class).unwrap_or_default();
            }
            self.cpus = cpuset::choose(&self.cpus, self.whole_cpus(), &node.topology(&view.pool.shared));
        }
        let is_v1 = node.is_v1("cpuset");
        let mut cgroups = if whole && is_v1 { node.descendants("cpuset", &class) } else { Vec::new() };
        // The static policy starts a container on all shared CPUs, which on v1 fails under a narrower parent.
        if is_v1 && view.pool.may_be_static {
            cgroups.retain(|cgroup| node.is_container(cgroup));
        } else {
            cgroups.push(class.clone());
        }
        let reason_below = self.own_reason();
        let wish = |cgroup: &String| {
            let why = if *cgroup == class { &self.why } else { &reason_below };
            view.wish(cgroup, node.cpuset_file(cgroup), Knob::Cpus, Value::Set(self.cpus.clone()), why)
        };
        Ok(cgroups.iter().map(wish).collect())
    }
}
