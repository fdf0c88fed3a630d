//! `cpuSuppression`: holds BestEffort pods to the CPU that the others leave, by a quota or a cpuset.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use binnacle_api::audience::CONSUMERS;
use binnacle_api::node_policy::{Mechanism, Suppression};

use super::limit::{Limiter, Move};
use super::{cpuset, quota};
use crate::desired::{Plan, Rationale, Unsupported};
use crate::knob::Set;
use crate::pod::Pod;
use crate::snapshot::{PodUse, Snapshot, Usage};

/// The lowest floor, in cores. It is Koordinator's least quota.
const MIN_FLOOR: f64 = 0.02;
/// The cores that each essential pod adds to the floor.
const CORES_PER_ESSENTIAL_POD: f64 = 0.25;
/// A record lists at most this many affected pods.
const MAX_AFFECTED: usize = 100;
/// A reason names at most this many of the other pods.
const MAX_CONSUMERS: usize = 3;
/// A pod that uses fewer cores than this is not named.
const MIN_CONSUMER_CORES: f64 = 0.01;

/// The planner for suppression, with what it remembers from tick to tick.
///
/// Each tick calls [`SuppressionPlanner::advance`], then [`SuppressionPlanner::explain`] if the limit has moved, then
/// [`SuppressionPlanner::plan`].
#[derive(Default)]
pub struct SuppressionPlanner {
    limiter: Limiter,
    /// The limit, in cores.
    limit: f64,
    /// The CPUs that were last chosen for a cpuset.
    cpus: Set,
    /// Why the limit last moved.
    rationale: Arc<Rationale>,
}

/// A move of the limit, with the figures behind it.
pub struct Adjustment {
    change: Move,
    usage: Usage,
    floor: f64,
    essential_pods: usize,
}

impl SuppressionPlanner {
    /// Takes one tick's usage, and says how the limit has moved, if it has.
    pub fn advance(&mut self, policy: &Suppression, snapshot: &Snapshot) -> Option<Adjustment> {
        let usage = snapshot.usage?;
        let essential_pods = limited_pods(snapshot).filter(|pod| pod.essential.is_some()).count();
        let floor = floor(policy, &usage, essential_pods);
        let hold_ticks = (f64::from(policy.hold_seconds) / snapshot.tick.as_secs_f64()).ceil() as usize;

        let limit = self.limiter.next(usage.budget(policy.threshold_percent), floor, usage.capacity, hold_ticks);
        self.limit = limit.cores;
        Some(Adjustment { change: limit.change?, usage, floor, essential_pods })
    }

    /// Words the reason for a move. Every write gives that reason until the next move.
    pub fn explain(&mut self, adjustment: &Adjustment, policy: &Suppression, snapshot: &Snapshot) {
        let Adjustment { change, usage, floor, essential_pods } = adjustment;
        let what = match change {
            Move::First => "limit set",
            Move::Cut => "limit cut",
            Move::Trim => "after a lower budget on average, limit trimmed",
            Move::Raise => "after a lasting higher budget, limit raised",
            Move::Floor => "with the floor, limit raised",
        };
        let mut reason = format!("{}: {what} to {:.2} cores", snapshot.source, self.limit);
        if policy.policy == Mechanism::Cpuset {
            reason += &format!(", a cpuset of {}", cpuset::whole_cpus(self.limit));
        }

        let Usage { capacity, services, system, .. } = usage;
        let threshold = policy.threshold_percent;
        let budget = usage.budget(threshold);
        reason += &format!(
            "; budget {budget:.2} = {capacity} CPUs x {threshold}% - {services:.2} by other pods - {system:.2} by the system"
        );
        if !snapshot.pool.pinned.is_empty() {
            reason += &format!("; {} more CPUs are pinned", snapshot.pool.pinned.len());
        }
        reason += &format!("; floor {floor:.2}");
        if *essential_pods > 0 {
            reason += &format!(" with {essential_pods} essential pods");
        }
        let consumers = top_consumers(snapshot);
        if !consumers.is_empty() {
            reason += &format!("{CONSUMERS}: {}", consumers.join(", "));
        }
        self.rationale = Arc::new(Rationale { reason, affected: affected_pods(snapshot), protects: Vec::new() });
    }

    /// The desired values that put the limit in force.
    pub fn plan(&mut self, mechanism: Mechanism, snapshot: &Snapshot) -> Plan {
        match mechanism {
            Mechanism::IdleQuota | Mechanism::CfsQuota => {
                Ok(quota::plan(self.limit, mechanism, &self.rationale, snapshot))
            }
            Mechanism::Cpuset => self.plan_cpuset(snapshot),
        }
    }

    /// The CPUs that were last chosen for a cpuset. There are none before the first choice.
    pub fn cpus(&self) -> &Set {
        &self.cpus
    }

    fn plan_cpuset(&mut self, snapshot: &Snapshot) -> Plan {
        let readings = &snapshot.suppression.cpusets;
        if readings.pool.shared.is_empty() {
            return Err(Unsupported("the pods have no cpuset controller".into()));
        }
        if let Some(topology) = &readings.topology {
            let current = if self.cpus.is_empty() { &readings.class_cpus } else { &self.cpus };
            self.cpus = cpuset::choose(current, cpuset::whole_cpus(self.limit), topology);
        }
        Ok(cpuset::plan(&self.cpus, &self.rationale, snapshot))
    }
}

/// The cores that the class keeps whatever the others use.
fn floor(policy: &Suppression, usage: &Usage, essential_pods: usize) -> f64 {
    let base = usage.share(policy.min_percent).max(MIN_FLOOR);
    (base + CORES_PER_ESSENTIAL_POD * essential_pods as f64).min(usage.capacity)
}

/// The listed pods that run under the limit.
fn limited_pods(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Pod>> {
    snapshot.listed_pods().filter(|pod| pod.is_best_effort && pod.is_running)
}

/// The pods under the limit, by name, or by UID where there is no cluster.
fn affected_pods(snapshot: &Snapshot) -> Vec<String> {
    let mut affected: Vec<String> = match snapshot.pods {
        Some(_) => limited_pods(snapshot).map(|pod| pod.id()).collect(),
        None => snapshot.suppression.best_effort_pods.iter().map(|cgroup| cgroup.uid.clone()).collect(),
    };
    affected.sort();
    affected.truncate(MAX_AFFECTED);
    affected
}

/// The other pods that use most of the pool, each with its cores.
fn top_consumers(snapshot: &Snapshot) -> Vec<String> {
    let mut busy: Vec<&PodUse<f64>> =
        snapshot.suppression.consumers.iter().filter(|pod| pod.amount >= MIN_CONSUMER_CORES).collect();
    busy.sort_by(|a, b| b.amount.total_cmp(&a.amount));
    let describe = |pod: &PodUse<f64>| {
        let name = snapshot.target(&pod.cgroup.path).pod.unwrap_or_default();
        format!("{name} {:.2}", pod.amount)
    };
    busy.into_iter().take(MAX_CONSUMERS).map(describe).collect()
}
