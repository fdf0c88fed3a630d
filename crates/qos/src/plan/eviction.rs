//! Whom to evict, and when. One pod goes at a time, and the node is then looked at afresh.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::node_policy::{CpuEviction, MemoryEviction};

use super::View;
use super::suppression::Usage;
use crate::node::{Memory, PodCgroup};
use crate::pod::Pod;

const MEMORY_PAUSE: Duration = Duration::from_secs(4);
const CPU_PAUSE: Duration = Duration::from_secs(20);
/// A pod whose eviction was refused, as by its disruption budget, is passed over for this long.
const REFUSED_FOR: Duration = Duration::from_secs(15);
/// Evicting a pod that holds less than this would end its work and free nothing.
const LEAST_WORTH: u64 = 1 << 20;
const MIB: u64 = 1 << 20;

pub struct Victim {
    pub control: &'static str,
    pub pod: Arc<Pod>,
    pub cgroup: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Evictions {
    is_short_of_memory: bool,
    /// For how long the limit has been low and used up, up to the policy's window.
    starved: Duration,
    /// Each candidate's seconds of CPU, by cgroup, if the last tick found that one of them must go.
    cpu_seconds: Option<HashMap<String, f64>>,
    paused_until: Option<Instant>,
    /// By UID, until when. For a while after that the pod comes last, so that the others get their turn.
    passed_over: HashMap<String, Instant>,
}

/// A pod that may be evicted.
struct Candidate {
    pod: Arc<Pod>,
    cgroup: String,
    /// How much it uses of what is short, once that is measured.
    amount: u64,
}

/// The pods that may be evicted, terminating ones too.
fn candidates(view: &View<'_>, labelled_only: bool) -> Vec<Candidate> {
    let candidate = |cgroup: PodCgroup| {
        let pod = view.pods?.get(&cgroup.uid).filter(|pod| pod.may_be_evicted(labelled_only))?;
        Some(Candidate { pod: pod.clone(), cgroup: cgroup.path, amount: 0 })
    };
    view.node.pods().into_iter().filter_map(candidate).collect()
}

impl Evictions {
    fn is_paused(&self) -> bool {
        self.paused_until.is_some_and(|time| Instant::now() < time)
    }

    /// The lowest priority, and of those the one that has most of what is short.
    fn first(&self, candidates: Vec<Candidate>) -> Option<Candidate> {
        let open = candidates.into_iter().filter(|Candidate { pod, .. }| {
            !pod.is_terminating && self.passed_over.get(&pod.uid).is_none_or(|until| Instant::now() > *until)
        });
        open.min_by_key(|Candidate { pod, amount, .. }| {
            (self.passed_over.get(&pod.uid).copied(), pod.priority, std::cmp::Reverse(*amount))
        })
    }

    pub fn for_memory(&mut self, policy: &MemoryEviction, memory: Memory, view: &View<'_>) -> Option<Victim> {
        let Memory { total, working_set: used } = memory;
        let share = |percent: u32| total / 100 * u64::from(percent);
        let lower = policy.lower_percent.unwrap_or(policy.threshold_percent.saturating_sub(2));
        self.is_short_of_memory = used >= share(if self.is_short_of_memory { lower } else { policy.threshold_percent });
        if !self.is_short_of_memory || self.is_paused() {
            return None;
        }
        self.paused_until = Some(Instant::now() + MEMORY_PAUSE);
        let mut pods = candidates(view, policy.labelled_only);
        for each in &mut pods {
            each.amount = view.node.working_set(&each.cgroup);
        }
        pods.retain(|each| each.amount >= LEAST_WORTH);
        let leaving: u64 = pods.iter().filter(|each| each.pod.is_terminating).map(|each| each.amount).sum();
        if used.saturating_sub(leaving) < share(lower) {
            return None;
        }
        let Candidate { pod, cgroup, amount } = self.first(pods)?;
        let reason = format!(
            "{} of {} MiB are in use; eviction starts at {}% and ends under {lower}%; the pod has priority {} and holds {} MiB",
            used / MIB,
            total / MIB,
            policy.threshold_percent,
            pod.priority,
            amount / MIB
        );
        Some(Victim { control: "memoryEviction", pod, cgroup, reason })
    }

    /// Starts the window of CPU eviction again, for a tick on which starvation cannot be judged.
    pub fn forget_starvation(&mut self) {
        self.starved = Duration::ZERO;
        self.cpu_seconds = None;
    }

    /// A pod asks for its `kubernetes.io/batch-cpu`, or else one CPU.
    pub fn for_cpu(
        &mut self,
        policy: &CpuEviction,
        limit: f64,
        usage: &Usage,
        tick: Duration,
        view: &View<'_>,
    ) -> Option<Victim> {
        let earlier = self.cpu_seconds.take();
        let is_counted =
            |pod: &Pod| pod.is_best_effort && !pod.is_terminating && pod.may_be_evicted(policy.labelled_only);
        let asked: f64 =
            view.pods?.values().filter(|pod| is_counted(pod)).map(|pod| pod.batch_cpu.unwrap_or(1.0)).sum();
        let share = |percent: u32| f64::from(percent) / 100.0;
        if limit > asked * share(policy.satisfaction_percent) || usage.best_effort < limit * share(policy.usage_percent)
        {
            // Throttling works in periods, so one tick can fall short. Such a tick only takes a few away.
            self.starved = self.starved.saturating_sub(3 * tick);
            return None;
        }
        let window = Duration::from_secs(policy.window_seconds.into());
        self.starved = window.min(self.starved + tick);
        if self.starved < window || self.is_paused() {
            return None;
        }
        let mut pods = candidates(view, policy.labelled_only);
        pods.retain(|each| is_counted(&each.pod));
        let seconds_of = |cgroup: &str| view.node.cpu_seconds(cgroup).unwrap_or(0.0);
        // The pods are ranked by what they use between this tick and the next.
        let Some(earlier) = earlier else {
            self.cpu_seconds = Some(pods.iter().map(|each| (each.cgroup.clone(), seconds_of(&each.cgroup))).collect());
            return None;
        };
        self.paused_until = Some(Instant::now() + CPU_PAUSE);
        for each in &mut pods {
            let seconds = seconds_of(&each.cgroup) - earlier.get(&each.cgroup).unwrap_or(&0.0);
            each.amount = (seconds * 1e6) as u64;
        }
        // A pod that only sleeps loses nothing by staying.
        pods.retain(|each| each.amount > 0);
        let Candidate { pod, cgroup, .. } = self.first(pods)?;
        let reason = format!(
            "for {} s best-effort pods have used up a limit of {limit:.2} cores, at most {}% of the {asked:.2} that they ask for; the pod has priority {}",
            window.as_secs(),
            policy.satisfaction_percent,
            pod.priority
        );
        Some(Victim { control: "cpuEviction", pod, cgroup, reason })
    }

    /// After a refusal the next pod is tried on the next tick. A pod that went is passed over until the watch shows that.
    pub fn tried(&mut self, pod: &Pod, is_going: bool) {
        self.passed_over.retain(|_, until| until.elapsed() < REFUSED_FOR * 20);
        self.passed_over
            .insert(pod.uid.clone(), Instant::now() + if is_going { REFUSED_FOR * 240 } else { REFUSED_FOR });
        self.paused_until.take_if(|_| !is_going);
    }
}
