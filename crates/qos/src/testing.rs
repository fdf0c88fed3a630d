//! Snapshots and pods for the planners' tests.

use std::sync::Arc;
use std::time::Duration;

use binnacle_api::neighbours::Cause;
use binnacle_api::node_policy::Spec;
use binnacle_linux::cgroup::{Mounts, Qos};

use crate::desired::Desired;
use crate::layout::{Layout, Roots};
use crate::node::PodCgroup;
use crate::pod::{Essential, Pod};
use crate::snapshot::Snapshot;
use crate::waits::{Blame, Reading};

/// A version of cgroups.
#[derive(Clone, Copy, Debug)]
pub enum Version {
    V1,
    V2,
}

/// A node with its cgroups at `/cgroup`. No such file is ever opened.
pub fn layout(version: Version) -> Layout {
    let mounts = match version {
        Version::V1 => Mounts::parse("1:cpu,cpuset:/", "1 0 0:1 / /cgroup rw - cgroup cgroup rw,cpu,cpuset"),
        Version::V2 => Mounts::parse("0::/", "1 0 0:1 / /cgroup rw - cgroup2 cgroup2 rw"),
    };
    let roots = Roots { sysctl: "/sys".into(), resctrl: "/resctrl".into(), ..Roots::default() };
    Layout { roots, mounts, kubepods: "/kubepods".into() }
}

/// A snapshot without readings, of a cluster's node with cgroup v2, under a policy named `p`.
pub fn snapshot(pods: &[Pod]) -> Snapshot {
    let pods = pods.iter().map(|pod| (pod.cgroup_uid.clone(), Arc::new(pod.clone())));
    Snapshot {
        layout: Arc::new(layout(Version::V2)),
        tick: Duration::from_secs(1),
        source: "p".into(),
        pods: Some(Arc::new(pods.collect())),
        pool: Arc::default(),
        usage: None,
        suppression: Default::default(),
        survey: Default::default(),
        latency: Default::default(),
        eviction: Default::default(),
    }
}

/// A reading of one second. Each victim waits for a culprit so many times, for a millisecond each.
pub fn reading(waits: &[(&str, &str, u64)]) -> Reading {
    let mut reading = Reading { time: Duration::from_secs(1), ..Reading::default() };
    for &(victim, culprit, long_waits) in waits {
        let (waits, time) = (reading.pods.entry(victim.into()).or_default(), Duration::from_millis(long_waits));
        waits.charge(Cause::Neighbours, time);
        waits.histogram[6] += long_waits;
        waits.culprits.insert(culprit.into(), Blame { time, long_waits });
    }
    reading
}

/// A policy's spec, from its JSON.
pub fn spec(json: serde_json::Value) -> Spec {
    serde_json::from_value(json).unwrap()
}

/// A running pod in the namespace `ns`. Its name is one hexadecimal digit, which its UID repeats.
pub fn pod(name: char, class: Qos) -> Pod {
    let uid = [8, 4, 4, 4, 12].map(|length| name.to_string().repeat(length)).join("-");
    let is_best_effort = class == Qos::BestEffort;
    Pod {
        namespace: "ns".into(),
        name: name.into(),
        cgroup_uid: uid.clone(),
        uid,
        class: Some(class),
        is_best_effort,
        essential: (!is_best_effort).then_some(Essential::HigherClass),
        is_running: true,
        ..Pod::default()
    }
}

/// The cgroup of a pod from [`pod`].
pub fn cgroup(pod: &Pod) -> PodCgroup {
    let parent = layout(Version::V2).class(pod.class.unwrap());
    PodCgroup { path: format!("{parent}/pod{}", pod.cgroup_uid), parent, uid: pod.cgroup_uid.clone() }
}

/// Each desired value as `owner file=value`. The owner is a pod and its container, a cgroup, or else the file's folder.
pub fn describe(desired: &[Desired]) -> Vec<String> {
    let describe_one = |Desired { path, knob, value, target, .. }: &Desired| {
        let owner = match (&target.pod, &target.container, &target.cgroup) {
            (Some(pod), Some(container), _) => format!("{pod}/{container}"),
            (Some(owner), None, _) | (None, _, Some(owner)) => owner.clone(),
            (None, _, None) => path.parent().unwrap().display().to_string(),
        };
        if let Some(cgroup) = &target.cgroup {
            assert_eq!(
                path.parent().unwrap().display().to_string(),
                format!("/cgroup{cgroup}"),
                "the file is not its target's"
            );
        }
        format!("{owner} {}={}", path.file_name().unwrap().display(), knob.format(value, ""))
    };
    desired.iter().map(describe_one).collect()
}
