//! `latencyProtection`: batch pods yield to services at once, and use all the CPU that those leave.
//!
//! The scheduler compares a service with a batch pod where their cgroups' paths part. So priority takes two changes:
//!
//! ```text
//! kubepods --+-- a Guaranteed service
//!            +-- burstable -----------------+-- a Burstable service
//!                (2) weighs only as much    +-- a batch pod
//!                    as its services            (1) is idle
//! ```
//!
//! [`floor`] eases that while services leave nothing, and [`steps`] goes further while a service still waits.

pub mod floor;
mod reasons;
pub mod roles;
pub mod steps;
#[cfg(test)]
mod tests;

use binnacle_api::neighbours::Cause;
use binnacle_api::node_policy::LatencyProtection;
use binnacle_linux::cgroup::Qos;

use self::floor::{Floor, Supply};
use self::reasons::Reasons;
use self::steps::{Kind, Steps};
use super::cpuset;
use crate::desired::Desired;
use crate::knob::{Knob, Set, Value};
use crate::layout::Controller;
use crate::snapshot::{ContainerCpus, Member, Role, Snapshot};
use crate::waits::Waits;

/// The step [`Kind::LighterClass`] divides the weight by this. More helps a Guaranteed service at a Burstable one's cost.
const LIGHTER_CLASS_DIVISOR: u64 = 2;

/// The planner, with what it remembers from tick to tick.
#[derive(Default)]
pub struct LatencyPlanner {
    /// Guaranteed batch pods have a floor of their own, since the other batch pods can starve them with their class's weight.
    guaranteed_floor: Floor,
    other_floor: Floor,
    steps: Steps,
    news: Option<String>,
}

impl LatencyPlanner {
    /// Takes one tick's readings. True if they change the plan.
    pub fn advance(&mut self, policy: &LatencyProtection, snapshot: &Snapshot) -> bool {
        self.news = None;
        let (Some(usage), Some(used)) = (snapshot.usage, &snapshot.latency.batch_cores) else { return false };
        let spare_cores = usage.idle + used.values().sum::<f64>();
        let floor = usage.share(policy.min_percent);
        for (is_guaranteed, state) in [(true, &mut self.guaranteed_floor), (false, &mut self.other_floor)] {
            let pods =
                snapshot.latency.with_role(Role::Batch).filter(|pod| (pod.class == Qos::Guaranteed) == is_guaranteed);
            let pods = Vec::from_iter(pods.filter(|pod| !snapshot.pool.pinned_pods.contains(&pod.cgroup.path)));
            let supply = Supply {
                cores: usage.idle + pods.iter().filter_map(|pod| used.get(&pod.cgroup.path)).sum::<f64>(),
                floor,
                may_want_more: spare_cores < floor || pods.iter().any(|pod| has_waited_long(pod, snapshot)),
                weights: least_weight(snapshot)..=pods.iter().map(|pod| pod.weight).max().unwrap_or(0),
            };
            self.news = state.advance(&supply).or(self.news.take());
        }
        self.news = self.steps.advance(spare_cores / usage.capacity, snapshot).or(self.news.take());
        self.news.is_some()
    }

    /// For the Guaranteed batch pods and for the others, whether they have a weight and so are not idle.
    pub fn gives_weights(&self) -> [bool; 2] {
        [&self.guaranteed_floor, &self.other_floor].map(|floor| floor.weight().is_some())
    }

    fn floor_of(&self, pod: &Member) -> &Floor {
        if pod.class == Qos::Guaranteed { &self.guaranteed_floor } else { &self.other_floor }
    }

    /// The pods that are to be kept to fewer CPUs.
    pub fn confined<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Member> {
        let step = self.steps.in_force(Kind::FewerCpus);
        snapshot
            .latency
            .with_role(Role::Batch)
            .filter(move |pod| step.is_some_and(|step| step.culprits.contains(&pod.name)))
    }

    /// Why the plan has changed on the last tick, if it has.
    pub fn news(&self) -> Option<&str> {
        self.news.as_deref()
    }

    /// The desired values of all files.
    pub fn plan(&self, snapshot: &Snapshot) -> Vec<Desired> {
        let mut desired =
            Vec::from_iter(snapshot.latency.with_role(Role::Batch).map(|pod| self.yielding(pod, snapshot)));
        desired.extend(self.plan_class(snapshot));
        desired.extend(self.plan_cpusets(snapshot));
        desired
    }

    /// The weight of the Burstable class. It matters only if the class has batch work, and a Guaranteed service beside it.
    pub fn plan_class(&self, snapshot: &Snapshot) -> Option<Desired> {
        let has = |role, class| snapshot.latency.with_role(role).any(|pod| pod.class == class);
        if !has(Role::Batch, Qos::Burstable) || !has(Role::Service, Qos::Guaranteed) {
            return None;
        }
        let counted = |pod: &Member| match pod.role {
            Role::Batch => self.floor_of(pod).weight().unwrap_or(0).min(pod.weight),
            Role::Service | Role::Spared => pod.weight,
        };
        let members = snapshot.latency.members.iter().filter(|pod| pod.class == Qos::Burstable);
        let fair: u64 = members.map(counted).sum();
        let step = self.steps.in_force(Kind::LighterClass);
        let lowered = if step.is_some() { fair / LIGHTER_CLASS_DIVISOR } else { fair };
        let weight = lowered.min(snapshot.latency.class_weight?).max(least_weight(snapshot));

        let class = snapshot.layout.class(Qos::Burstable);
        let rationale = Reasons(snapshot).for_class(step, self.news());
        Some(snapshot.desired(
            &class,
            snapshot.layout.weight_file(&class),
            Knob::Weight,
            Value::Amount(weight),
            &rationale,
        ))
    }

    /// The file by which one batch pod yields. Before Linux 5.15, the least weight is the nearest thing to idle.
    fn yielding(&self, pod: &Member, snapshot: &Snapshot) -> Desired {
        let (cgroup, layout) = (&pod.cgroup.path, &snapshot.layout);
        let rationale = Reasons(snapshot).for_pod(pod, self.floor_of(pod).why());
        match self.floor_of(pod).weight() {
            None if snapshot.latency.has_idle => {
                snapshot.desired(cgroup, layout.idle_file(cgroup), Knob::Idle, Value::Amount(1), &rationale)
            }
            weight => {
                let weight = weight.unwrap_or(least_weight(snapshot)).min(pod.weight);
                snapshot.desired(cgroup, layout.weight_file(cgroup), Knob::Weight, Value::Amount(weight), &rationale)
            }
        }
    }

    /// Keeps the confined pods' containers to half of the shared CPUs.
    fn plan_cpusets(&self, snapshot: &Snapshot) -> Vec<Desired> {
        let readings = &snapshot.latency;
        let Some(step) = self.steps.in_force(Kind::FewerCpus) else { return Vec::new() };
        let chosen = cpuset::choose(&Set::new(), readings.topology.len().div_ceil(2), &readings.topology);
        let rationale = Reasons(snapshot).for_cpus(step, chosen.len());
        let narrowed = |ContainerCpus { cgroup, cpus }: &ContainerCpus| {
            // On v2 an empty cpuset means the parent's. A container with CPUs of its own has none of the chosen ones.
            let kept = if cpus.is_empty() { chosen.clone() } else { cpus & &chosen };
            let path = snapshot.layout.cpuset_file(cgroup);
            (!kept.is_empty()).then(|| snapshot.desired(cgroup, path, Knob::Cpus, Value::Set(kept), &rationale))
        };
        readings.containers.iter().filter_map(narrowed).collect()
    }
}

/// Whether a pod's threads have together waited for other pods for a quarter of the last reading.
fn has_waited_long(pod: &Member, snapshot: &Snapshot) -> bool {
    let Some(reading) = &snapshot.latency.new_waits else { return false };
    let waited = |waits: &Waits| waits.time_for(Cause::Neighbours) + waits.time_for(Cause::Unknown);
    reading.pods.get(&pod.name).is_some_and(|waits| waited(waits) > reading.time / 4)
}

fn least_weight(snapshot: &Snapshot) -> u64 {
    if snapshot.layout.is_v1(Controller::Cpu) { 2 } else { 1 }
}
