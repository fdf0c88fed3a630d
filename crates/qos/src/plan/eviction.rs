//! `memoryEviction` and `cpuEviction`: whom to evict, and when.
//!
//! One pod goes at a time, and the node is then looked at afresh.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use binnacle_api::node_audit::{Control, Target};
use binnacle_api::node_policy::{CpuEviction, MemoryEviction};

use crate::desired::{EvictionOutcome, Rationale};
use crate::node::Memory;
use crate::pod::Pod;
use crate::snapshot::{PodUse, Snapshot};

/// How long no pod is evicted after one was ranked for its memory.
const MEMORY_PAUSE: Duration = Duration::from_secs(4);
/// How long no pod is evicted after one was ranked for its CPU.
const CPU_PAUSE: Duration = Duration::from_secs(20);
/// How long a pod is skipped after its eviction was refused, as by its disruption budget.
const SKIP_REFUSED: Duration = Duration::from_secs(15);
/// How long a pod is skipped after its eviction, which gives the watch ample time to show that it is gone.
const SKIP_EVICTED: Duration = Duration::from_secs(3600);
/// How long a pod comes last after it was skipped, so that the others get their turn.
const RANK_LAST: Duration = Duration::from_secs(300);
const MIB: u64 = 1 << 20;
/// Evicting a pod that holds less than this would end its work and free nothing.
const MIN_WORKING_SET: u64 = MIB;

/// A pod to evict.
pub struct Victim {
    /// The control that asks for it.
    pub control: Control,
    /// The pod.
    pub pod: Arc<Pod>,
    /// The pod, as the audit names it.
    pub target: Target,
    /// Why it is to go.
    pub rationale: Arc<Rationale>,
}

/// The planner for both kinds of eviction, with what it remembers from tick to tick.
///
/// Each kind has two steps. The first tracks the node on every tick, and says whether a pod is due to go. Only then does
/// the guard read the candidates, for the second step to choose among. Times count from the guard's start.
#[derive(Default)]
pub struct EvictionPlanner {
    is_short_of_memory: bool,
    /// For how long the limit has been low and used up, up to the policy's window.
    starved_for: Duration,
    /// Each candidate's seconds of CPU, by cgroup, if the last tick found that one of them must go.
    last_cpu_seconds: Option<HashMap<String, f64>>,
    paused_until: Duration,
    /// Until when each pod that was tried is skipped, by UID.
    skipped_until: HashMap<String, Duration>,
}

/// A pod that may be evicted.
struct Candidate<'a> {
    pod: &'a Arc<Pod>,
    cgroup: &'a str,
    /// How much it uses of what is short.
    amount: u64,
}

/// Whether a pod counts for CPU eviction: it is under the limit, is staying, and may be evicted.
pub fn can_starve(pod: &Pod, policy: &CpuEviction) -> bool {
    pod.is_best_effort && !pod.is_terminating && pod.may_be_evicted(policy.labelled_only)
}

impl EvictionPlanner {
    /// Takes one tick's reading of memory. True if a pod is due to go.
    pub fn track_memory(&mut self, policy: &MemoryEviction, snapshot: &Snapshot) -> bool {
        let Some(memory) = snapshot.eviction.memory else { return false };
        let threshold = if self.is_short_of_memory { lower_percent(policy) } else { policy.threshold_percent };
        self.is_short_of_memory = memory.working_set >= share_of(memory, threshold);
        self.is_short_of_memory && !self.is_paused(snapshot)
    }

    /// Chooses the pod to evict for its memory, unless those that are terminating will free enough.
    pub fn memory_victim(&mut self, policy: &MemoryEviction, snapshot: &Snapshot) -> Option<Victim> {
        let memory = snapshot.eviction.memory?;
        self.paused_until = snapshot.eviction.now + MEMORY_PAUSE;
        let mut candidates = candidates(&snapshot.eviction.working_sets, snapshot, |reading| reading.amount);
        candidates.retain(|each| each.pod.may_be_evicted(policy.labelled_only) && each.amount >= MIN_WORKING_SET);

        let lower = lower_percent(policy);
        let leaving: u64 = candidates.iter().filter(|each| each.pod.is_terminating).map(|each| each.amount).sum();
        if memory.working_set.saturating_sub(leaving) < share_of(memory, lower) {
            return None;
        }
        let chosen = self.choose(candidates, snapshot)?;
        let reason = format!(
            "{} of {} MiB are in use; eviction starts at {}% and ends under {lower}%; the pod has priority {} and holds {} MiB",
            memory.working_set / MIB,
            memory.total / MIB,
            policy.threshold_percent,
            chosen.pod.priority,
            chosen.amount / MIB
        );
        Some(chosen.into_victim(Control::MemoryEviction, &reason, snapshot))
    }

    /// Starts the window of CPU eviction again, for a tick on which starvation cannot be judged.
    pub fn forget_starvation(&mut self) {
        self.starved_for = Duration::ZERO;
        self.last_cpu_seconds = None;
    }

    /// Takes one tick's limit and usage. True if the pods have starved for the whole window, so that one is due to go.
    pub fn track_starvation(&mut self, policy: &CpuEviction, snapshot: &Snapshot) -> bool {
        let window = Duration::from_secs(policy.window_seconds.into());
        let is_due = match is_starving(policy, snapshot) {
            Some(true) => {
                self.starved_for = window.min(self.starved_for + snapshot.tick);
                self.starved_for >= window && !self.is_paused(snapshot)
            }
            // Throttling works in periods, so one tick can fall short. Such a tick only takes a few away.
            Some(false) => {
                self.starved_for = self.starved_for.saturating_sub(3 * snapshot.tick);
                false
            }
            None => false,
        };
        if !is_due {
            self.last_cpu_seconds = None;
        }
        is_due
    }

    /// Chooses the pod to evict for its CPU. Pods are ranked by their use between two ticks, so the first gives none.
    pub fn cpu_victim(&mut self, policy: &CpuEviction, snapshot: &Snapshot) -> Option<Victim> {
        let limit = snapshot.eviction.limit?;
        let readings = &snapshot.eviction.cpu_seconds;
        let Some(earlier) = self.last_cpu_seconds.take() else {
            self.last_cpu_seconds = Some(readings.iter().map(|each| (each.cgroup.path.clone(), each.amount)).collect());
            return None;
        };
        self.paused_until = snapshot.eviction.now + CPU_PAUSE;
        let microseconds_used = |reading: &PodUse<f64>| {
            let seconds = reading.amount - earlier.get(&reading.cgroup.path).unwrap_or(&0.0);
            (seconds * 1e6) as u64
        };
        let mut candidates = candidates(readings, snapshot, microseconds_used);
        // A pod that only sleeps loses nothing by staying.
        candidates.retain(|each| can_starve(each.pod, policy) && each.amount > 0);

        let chosen = self.choose(candidates, snapshot)?;
        let reason = format!(
            "for {} s best-effort pods have used up a limit of {limit:.2} cores, at most {}% of the {:.2} that they ask for; the pod has priority {}",
            policy.window_seconds,
            policy.satisfaction_percent,
            requested_cores(policy, snapshot),
            chosen.pod.priority
        );
        Some(chosen.into_victim(Control::CpuEviction, &reason, snapshot))
    }

    /// Takes the result of an eviction. After a refusal there is no pause, so the next tick tries the next pod.
    pub fn note_attempt(&mut self, pod: &Pod, outcome: EvictionOutcome, now: Duration) {
        self.skipped_until.retain(|_, until| now < *until + RANK_LAST);
        let skip = match outcome {
            EvictionOutcome::Going => SKIP_EVICTED,
            EvictionOutcome::Refused => SKIP_REFUSED,
        };
        self.skipped_until.insert(pod.uid.clone(), now + skip);
        if outcome == EvictionOutcome::Refused {
            self.paused_until = Duration::ZERO;
        }
    }

    fn is_paused(&self, snapshot: &Snapshot) -> bool {
        snapshot.eviction.now < self.paused_until
    }

    /// Of the pods that were tried least recently, the lowest priority, and of those the largest user.
    fn choose<'a>(&self, candidates: Vec<Candidate<'a>>, snapshot: &Snapshot) -> Option<Candidate<'a>> {
        let skipped_until = |pod: &Pod| self.skipped_until.get(&pod.uid).copied();
        let is_skipped = |pod: &Pod| skipped_until(pod).is_some_and(|until| snapshot.eviction.now <= until);
        candidates
            .into_iter()
            .filter(|each| !each.pod.is_terminating && !is_skipped(each.pod))
            .min_by_key(|each| (skipped_until(each.pod), each.pod.priority, Reverse(each.amount)))
    }
}

impl Candidate<'_> {
    fn into_victim(self, control: Control, reason: &str, snapshot: &Snapshot) -> Victim {
        let target = snapshot.target(self.cgroup);
        Victim { control, pod: self.pod.clone(), target, rationale: snapshot.rationale(reason) }
    }
}

/// Joins readings with their pods. A cgroup whose pod is not listed is left out.
fn candidates<'a, T>(
    readings: &'a [PodUse<T>],
    snapshot: &'a Snapshot,
    amount_of: impl Fn(&PodUse<T>) -> u64,
) -> Vec<Candidate<'a>> {
    let candidate = |reading: &'a PodUse<T>| {
        let pod = snapshot.pod(&reading.cgroup.uid)?;
        Some(Candidate { pod, cgroup: &reading.cgroup.path, amount: amount_of(reading) })
    };
    readings.iter().filter_map(candidate).collect()
}

/// The share of the memory under which eviction ends.
fn lower_percent(policy: &MemoryEviction) -> u32 {
    policy.lower_percent.unwrap_or(policy.threshold_percent.saturating_sub(2))
}

fn share_of(memory: Memory, percent: u32) -> u64 {
    memory.total / 100 * u64::from(percent)
}

/// The cores that the pods under the limit ask for: each its `kubernetes.io/batch-cpu`, or else one.
fn requested_cores(policy: &CpuEviction, snapshot: &Snapshot) -> f64 {
    snapshot.listed_pods().filter(|pod| can_starve(pod, policy)).map(|pod| pod.batch_cpu.unwrap_or(1.0)).sum()
}

/// Whether the limit is far below what the pods ask for, and they use it up. `None` if that cannot be judged.
fn is_starving(policy: &CpuEviction, snapshot: &Snapshot) -> Option<bool> {
    let (Some(limit), Some(usage), Some(_pods)) = (snapshot.eviction.limit, snapshot.usage, &snapshot.pods) else {
        return None;
    };
    let fraction = |percent: u32| f64::from(percent) / 100.0;
    let is_low = limit <= requested_cores(policy, snapshot) * fraction(policy.satisfaction_percent);
    let is_used_up = usage.best_effort >= limit * fraction(policy.usage_percent);
    Some(is_low && is_used_up)
}
