//! Holds BestEffort pods to the CPU that the others leave, by a quota or a cpuset.

use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_policy::{Mechanism, Suppression};

use super::limit::{Limiter, Move};
use super::{View, Wishes, cpuset};
use crate::executor::{Executor, Why};
use crate::knob::{Knob, Set, UNLIMITED, Value};
use crate::node::{Counters, period_beside};

/// Koordinator's least quota, in cores.
const LEAST: f64 = 0.02;
/// What each essential pod adds to the floor.
const ESSENTIAL_CORES: f64 = 0.25;
/// The kernel's least quota, in microseconds.
const LEAST_QUOTA: u64 = 1000;
const GLANCE: Duration = Duration::from_millis(100);
const MOST_AFFECTED: usize = 100;

/// In cores, over one tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub capacity: f64,
    pub services: f64,
    pub system: f64,
    pub best_effort: f64,
}

impl Usage {
    /// `reserved` is what the kubelet keeps back for the system. `None` if a counter was reset, or a CPU came or went.
    pub fn between(earlier: &Counters, now: &Counters, reserved: f64) -> Option<Self> {
        let seconds = (now.at - earlier.at).as_secs_f64();
        let rate = |of: fn(&Counters) -> f64| {
            Some((of(now) - of(earlier)) / seconds).filter(|rate| *rate >= 0.0 && rate.is_finite())
        };
        let (pods, best_effort, capacity) =
            (rate(|each| each.pods)?, rate(|each| each.best_effort)?, f64::from(now.cpus));
        // The kernel's count of waiting for I/O can go back.
        let system = (capacity - rate(|each| each.idle).unwrap_or(0.0) - pods).max(reserved);
        (now.cpus == earlier.cpus).then_some(Self {
            capacity,
            services: (pods - best_effort).max(0.0),
            system,
            best_effort,
        })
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

/// The pods outside the class that use most CPU. Looking only when a limit changes spares every other tick their files.
fn top_consumers(view: &View<'_>) -> String {
    let others = [view.node.kubepods.clone(), view.node.class("burstable")];
    let pods: Vec<_> = others.iter().flat_map(|parent| view.node.pods_under(parent)).collect();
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
        let reason = format!(
            "{}: {what} to {:.2} cores{rounded}; budget {budget:.2} = {capacity} CPUs x {}% - {services:.2} by other pods - {system:.2} by the system; floor {floor:.2}{essential}{}",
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
                let path = view.node.folder("cpuset", &view.node.class("besteffort")).join("cpuset.cpus");
                let is_set = executor.read(Knob::Cpus, &path).is_ok_and(|(live, _)| live.set() == Some(&self.cpus));
                // Under the static policy on v1, only containers have it.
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

    fn quotas(&self, whole: bool, view: &View<'_>, executor: &Executor) -> Vec<crate::executor::Wish> {
        let (node, class) = (view.node, view.node.class("besteffort"));
        // In hundredths of a core, which is all that systemd keeps when it reloads.
        let quota =
            |path: &std::path::Path| ((self.limit * 100.0).round() as u64 * period_beside(path) / 100).max(LEAST_QUOTA);
        let path = node.quota_file(&class);
        // An administrator's own, lower quota is never raised.
        let own = executor.original(Knob::Quota, &path).and_then(|original| original.amount()).unwrap_or(UNLIMITED);
        let mut wishes =
            vec![view.wish(&class, path.clone(), Knob::Quota, Value::Amount(quota(&path).min(own)), &self.why)];
        for cgroup in if whole && node.is_v1("cpu") { node.descendants("cpu", &class) } else { Vec::new() } {
            let path = node.quota_file(&cgroup);
            let own = executor
                .original(Knob::Quota, &path)
                .and_then(|original| original.amount())
                .filter(|own| *own != UNLIMITED);
            let most = own.map(|own| (own, quota(&path))).filter(|(own, most)| own > most);
            wishes.extend(
                most.map(|(_, most)| view.wish(&cgroup, path, Knob::Quota, Value::Amount(most), &self.own_reason())),
            );
        }
        wishes
    }

    fn cpusets(&mut self, whole: bool, view: &View<'_>) -> Wishes {
        let (node, class) = (view.node, view.node.class("besteffort"));
        let path = |cgroup: &str| node.folder("cpuset", cgroup).join("cpuset.cpus");
        let (shared, is_v1) = (node.shared_cpus(), node.is_v1("cpuset"));
        if whole {
            let mut pool =
                node.cpus_of(&node.kubepods).map_err(|error| format!("the pods have no cpuset controller: {error}"))?;
            pool.retain(|cpu| shared.as_ref().is_none_or(|shared| shared.contains(cpu)));
            // After a restart, what an earlier run chose.
            if self.cpus.is_empty() {
                self.cpus = node.cpus_of(&class).unwrap_or_default();
            }
            self.cpus = cpuset::choose(&self.cpus, self.whole_cpus(), &node.topology(&pool));
        }
        if self.cpus.is_empty() {
            return Err("the kubelet has pinned every CPU".into());
        }
        let mut cgroups = if whole && is_v1 { node.descendants("cpuset", &class) } else { Vec::new() };
        // The static policy starts a container on all shared CPUs, which on v1 fails under a narrower parent.
        if is_v1 && shared.is_some() {
            cgroups.retain(|cgroup| view.target(cgroup).container.is_some());
        } else {
            cgroups.push(class.clone());
        }
        let below = self.own_reason();
        let wish = |cgroup: &String| {
            view.wish(
                cgroup,
                path(cgroup),
                Knob::Cpus,
                Value::Set(self.cpus.clone()),
                if *cgroup == class { &self.why } else { &below },
            )
        };
        Ok(cgroups.iter().map(wish).collect())
    }
}
