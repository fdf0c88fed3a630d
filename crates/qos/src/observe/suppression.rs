//! The readings for suppression.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::node_policy::Mechanism;
use binnacle_linux::cgroup::Qos;

use crate::executor::Executor;
use crate::knob::{Knob, Set, UNLIMITED};
use crate::layout::Controller;
use crate::node::{Node, PodCgroup, period_beside};
use crate::plan::cpuset::narrows_only_containers;
use crate::snapshot::{ClassQuota, Cpusets, PodUse, Pool};

/// How long the other pods are watched, to tell which of them use most.
const SAMPLING_TIME: Duration = Duration::from_millis(100);

/// How much of the BestEffort class is checked on a tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only the class's own files, which is far cheaper.
    ClassOnly,
    /// Also the cgroups below the class, which on v1 have to follow it.
    Subtree,
}

/// The cores that each of the other pods in the pool uses. This waits for a tenth of a second.
pub fn consumers(node: &Node, pool: &Pool) -> Vec<PodUse<f64>> {
    struct Sample {
        cpu_seconds: f64,
        at: Instant,
    }
    let sample =
        |pod: &PodCgroup| Sample { cpu_seconds: node.cpu_seconds(&pod.path).unwrap_or(0.0), at: Instant::now() };

    let mut pods = node.service_pods();
    pods.retain(|pod| !pool.pinned_pods.contains(&pod.path));
    if pods.is_empty() {
        return Vec::new();
    }
    let first_samples: Vec<Sample> = pods.iter().map(sample).collect();
    std::thread::sleep(SAMPLING_TIME);
    let use_since = |(cgroup, first): (PodCgroup, Sample)| {
        let second = sample(&cgroup);
        let cores = (second.cpu_seconds - first.cpu_seconds) / (second.at - first.at).as_secs_f64();
        PodUse { cgroup, amount: cores }
    };
    pods.into_iter().zip(first_samples).map(use_since).collect()
}

/// The cgroups of the pods under the limit, to name them where no cluster lists them.
pub fn best_effort_pods(node: &Node) -> Vec<PodCgroup> {
    node.pods_of(Qos::BestEffort)
}

/// The original quotas of the cgroups below the class that have one, and then the class's.
pub fn quotas(node: &Node, executor: &Executor, extent: Extent) -> Vec<ClassQuota> {
    let layout = &node.layout;
    let class = layout.best_effort();
    let original = |knob, path: &Path| executor.original(knob, path)?.amount();

    // On v1 the kernel refuses the class a quota below that of any cgroup within it.
    let mut cgroups = Vec::new();
    if extent == Extent::Subtree && layout.is_v1(Controller::Cpu) {
        cgroups = node.descendants(Controller::Cpu, &class);
    }
    cgroups.push(class.clone());

    let mut quotas = Vec::new();
    for cgroup in cgroups {
        let path = layout.quota_file(&cgroup);
        let quota = original(Knob::Quota, &path).unwrap_or(UNLIMITED);
        if quota != UNLIMITED || cgroup == class {
            let burst = original(Knob::Number, &layout.burst_file(&cgroup));
            quotas.push(ClassQuota { cgroup, quota, period: period_beside(&path), burst });
        }
    }
    quotas
}

/// The readings for a limit by cpuset. `chosen` is the CPUs that the planner chose last.
pub fn cpusets(node: &Node, pool: Arc<Pool>, chosen: &Set, extent: Extent) -> Cpusets {
    let mut cpusets = Cpusets { pool, topology: None, class_cpus: Set::new(), below: Vec::new() };
    if extent == Extent::ClassOnly || cpusets.pool.shared.is_empty() {
        return cpusets;
    }
    let class = node.layout.best_effort();
    if chosen.is_empty() {
        cpusets.class_cpus = node.cpus_of(&class).unwrap_or_default();
    }
    cpusets.topology = Some(node.topology(&cpusets.pool.shared));
    if node.layout.is_v1(Controller::Cpuset) {
        cpusets.below = node.descendants(Controller::Cpuset, &class);
    }
    if narrows_only_containers(&node.layout, &cpusets.pool) {
        cpusets.below.retain(|cgroup| node.is_container(cgroup));
    }
    cpusets
}

/// The limit that the class is under, in cores. `None` if it has none, as when the write has failed.
pub fn limit_in_force(node: &Node, executor: &Executor, mechanism: Mechanism, chosen: &Set) -> Option<f64> {
    let class = node.layout.best_effort();
    match mechanism {
        Mechanism::IdleQuota | Mechanism::CfsQuota => {
            // The texts are read through the executor, since in a dry run only it knows what the files would hold.
            let path = node.layout.quota_file(&class);
            let text = executor.read(Knob::Quota, &path).ok()?.text;
            let period = match text.split_once(' ') {
                Some((_, period)) => period.parse().ok()?,
                None => executor.read(Knob::Period, &path.with_file_name("cpu.cfs_period_us")).ok()?.value.amount()?,
            };
            Some(Knob::Quota.parse(&text)?.finite_amount()? as f64 / period as f64)
        }
        Mechanism::Cpuset => {
            let path = node.layout.cpuset_file(&class);
            let is_on_class = executor.read(Knob::Cpus, &path).is_ok_and(|live| live.value.set() == Some(chosen));
            // On v1 it may be that only the containers have it.
            let is_in_force = is_on_class || executor.has_changed_below(Knob::Cpus, &path);
            is_in_force.then_some(chosen.len() as f64)
        }
    }
}
