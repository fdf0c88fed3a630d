//! The readings for the controls on single pods, the sysctls and resctrl.

use binnacle_api::node_policy::{Classes, Protection, Shares, Spec};
use binnacle_linux::cgroup::Qos;

use crate::knob::{Knob, Schemata, Value};
use crate::layout::{CLASSES, Controller};
use crate::node::{Node, PodCgroup, period_beside};
use crate::plan::{burst, memory, resctrl};
use crate::snapshot::{PodChildren, PodThreads, ServiceQuota, Snapshot, SurveyReadings};

/// The cgroups directly below the classes. Without a cluster, a change in them brings on a survey.
pub fn pod_cgroups(node: &Node) -> Vec<String> {
    CLASSES.into_iter().flat_map(|class| node.children(Controller::Cpu, &node.layout.class(class))).collect()
}

/// Reads what the controls that are on in `spec` need.
pub fn read(node: &Node, spec: &Spec, snapshot: &Snapshot) -> SurveyReadings {
    let layout = &node.layout;
    let mut readings = SurveyReadings::default();
    if spec.makes_best_effort_idle() {
        readings.best_effort_pods = node.pods_of(Qos::BestEffort);
    }
    if spec.cpu_burst.is_some() {
        readings.service_quotas = service_quotas(node, snapshot);
    }
    if !spec.memory_protection.is_empty() {
        readings.has_memory_min = layout.folder(Controller::Memory, &layout.kubepods).join("memory.min").exists();
    }
    let protects_memory = readings.has_memory_min && snapshot.pods.is_some();
    if protects_memory {
        readings.protected_pods = protected_pods(node, &spec.memory_protection, snapshot);
    }
    if protects_memory || spec.min_free_kbytes_factor.is_some() {
        readings.memory = Some(node.memory().map_err(|error| error.to_string()));
    }
    if !spec.resctrl.is_empty() {
        readings.schemata = root_schemata(node);
    }
    if readings.schemata.is_some() {
        readings.threads = threads(node, &spec.resctrl, snapshot);
    }
    readings
}

/// The quotas of the pods that may burst and of their containers. A cgroup without a quota is left out.
fn service_quotas(node: &Node, snapshot: &Snapshot) -> Vec<ServiceQuota> {
    let mut quotas = Vec::new();
    for PodCgroup { path, uid, .. } in node.service_pods() {
        let pod = snapshot.pod(&uid);
        if pod.is_some_and(|pod| burst::is_exempt(pod)) {
            continue;
        }
        let mut cgroups = node.children(Controller::Cpu, &path);
        cgroups.push(path);
        for cgroup in cgroups {
            let file = node.layout.quota_file(&cgroup);
            let Some(quota) = Knob::Quota.read(&file).ok().and_then(|live| live.value.finite_amount()) else {
                continue;
            };
            let has_limit = pod.is_some_and(|pod| pod.cpu_limit_of(&cgroup).is_some());
            let period = has_limit.then(|| period_beside(&file));
            quotas.push(ServiceQuota { cgroup, pod_uid: uid.clone(), quota, period });
        }
    }
    quotas
}

fn protected_pods(node: &Node, policy: &Classes<Protection>, snapshot: &Snapshot) -> Vec<PodChildren> {
    let is_protected =
        |cgroup: &PodCgroup| snapshot.pod(&cgroup.uid).is_some_and(|pod| memory::protection_of(pod, policy).is_some());
    let with_children =
        |cgroup: PodCgroup| PodChildren { children: node.children(Controller::Memory, &cgroup.path), cgroup };
    node.pods().into_iter().filter(is_protected).map(with_children).collect()
}

fn root_schemata(node: &Node) -> Option<Schemata> {
    match Knob::Schemata.read(&node.layout.roots.resctrl.join("schemata")).ok()?.value {
        Value::Schemata(schemata) => Some(schemata),
        _ => None,
    }
}

fn threads(node: &Node, policy: &Classes<Shares>, snapshot: &Snapshot) -> Vec<PodThreads> {
    let has_group = |cgroup: &PodCgroup| resctrl::has_group(cgroup, policy, snapshot);
    let with_threads = |cgroup: PodCgroup| PodThreads { threads: node.threads(&cgroup.path), cgroup };
    node.pods().into_iter().filter(has_group).map(with_threads).collect()
}
