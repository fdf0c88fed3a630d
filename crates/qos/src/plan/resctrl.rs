//! `resctrl`: cache ways and memory bandwidth, through a group for each class. Removing a group frees its threads.

use binnacle_api::node_audit::Target;
use binnacle_api::node_policy::{Classes, Shares, Spec};
use binnacle_linux::cgroup::{Identity, Qos};

use super::classes::of_class;
use crate::desired::{Desired, Plan, Unsupported};
use crate::knob::{Knob, Schemata, Set, Value};
use crate::layout::CLASSES;
use crate::node::PodCgroup;
use crate::snapshot::Snapshot;

/// Whether the policy has a group for a pod's class.
pub fn has_group(cgroup: &PodCgroup, policy: &Classes<Shares>, snapshot: &Snapshot) -> bool {
    class_of(cgroup, snapshot).is_some_and(|class| of_class(policy, class).is_some())
}

/// Makes a group for each class that the policy names, with its shares and its pods' threads.
pub fn plan(spec: &Spec, snapshot: &Snapshot) -> Plan {
    let root = &snapshot.layout.roots.resctrl;
    let mut desired = Vec::new();
    for class in CLASSES {
        let Some(shares) = of_class(&spec.resctrl, class) else { continue };
        let Some(whole) = &snapshot.survey.schemata else {
            return Err(Unsupported(format!("resctrl is not mounted at {}", root.display())));
        };
        let Shares { cache_start_percent: start, cache_end_percent: end, bandwidth_percent: bandwidth } = shares;
        let rationale = snapshot.rationale(format_args!(
            "{class:?} pods get the cache from {start}% to {end}%, and {bandwidth}% of the bandwidth"
        ));
        let mut set = |path, knob, value| {
            desired.push(Desired { path, knob, value, target: Target::default(), rationale: rationale.clone() });
        };

        let group = root.join(format!("binnacle-{class:?}").to_lowercase());
        set(group.clone(), Knob::Group, Value::Amount(1));
        set(group.join("schemata"), Knob::Schemata, Value::Schemata(share_of(whole, shares)));
        let threads = threads_of(class, snapshot);
        if !threads.is_empty() {
            set(group.join("tasks"), Knob::Tasks, Value::Set(threads));
        }
    }
    Ok(desired)
}

/// A pod's class by the cluster, which knows its label, or else by its cgroup's path.
fn class_of(cgroup: &PodCgroup, snapshot: &Snapshot) -> Option<Qos> {
    match snapshot.pod(&cgroup.uid) {
        Some(pod) => pod.class,
        None => Identity::of_path(&cgroup.path).qos,
    }
}

fn threads_of(class: Qos, snapshot: &Snapshot) -> Set {
    let pods = snapshot.survey.threads.iter().filter(|pod| class_of(&pod.cgroup, snapshot) == Some(class));
    pods.flat_map(|pod| &pod.threads).copied().collect()
}

/// A group's part of all the cache and bandwidth. Other resources are not divided.
fn share_of(whole: &Schemata, shares: &Shares) -> Schemata {
    let mut part = whole.clone();
    for (resource, domains) in &mut part.resources {
        for amount in domains.values_mut() {
            match resource.as_str() {
                "L3" | "L3CODE" | "L3DATA" => *amount = cache_ways(*amount, shares),
                "MB" => *amount = bandwidth(*amount, shares),
                _ => {}
            }
        }
    }
    part
}

/// The mask of the ways between the start and the end, both rounded up. The kernel takes no empty mask.
fn cache_ways(all_ways: u64, shares: &Shares) -> u64 {
    let way_at = |percent: u32| (all_ways.count_ones() * percent).div_ceil(100);
    let end = way_at(shares.cache_end_percent).max(1);
    let start = way_at(shares.cache_start_percent).min(end - 1);
    (start..end).fold(0, |mask, way| mask | 1 << way)
}

/// A share of the bandwidth. Intel counts it in percent, by tens, and AMD on a larger scale of its own.
fn bandwidth(whole: u64, shares: &Shares) -> u64 {
    let percent = u64::from(shares.bandwidth_percent);
    if whole <= 100 { percent.next_multiple_of(10) } else { (whole.saturating_mul(percent) / 100).max(1) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::pod::Pod;
    use crate::snapshot::PodThreads;
    use crate::testing::{cgroup, describe, pod, snapshot, spec};

    #[test]
    fn shares_are_rounded_to_what_the_hardware_takes() {
        for (whole, [start, end, bandwidth], expected) in [
            ("L3:0=7ff;1=ff\nMB:0=100", [0, 30, 25], "L3:0=f;1=7\nMB:0=30"),
            ("L3CODE:0=ff\nL3DATA:0=ff", [50, 100, 100], "L3CODE:0=f0\nL3DATA:0=f0"),
            ("L3:0=f", [98, 99, 100], "L3:0=8"),
            ("L2:0=ff\nMB:0=2048", [0, 10, 25], "L2:0=ff\nMB:0=512"),
        ] {
            let shares = Shares { cache_start_percent: start, cache_end_percent: end, bandwidth_percent: bandwidth };
            assert_eq!(share_of(&Schemata::parse(whole).unwrap(), &shares).format(), expected);
        }
    }

    #[test]
    fn a_group_gets_the_threads_of_its_class_by_label_or_else_by_cgroup() {
        let [labelled, unlisted, service] =
            [pod('a', Qos::Burstable), pod('b', Qos::BestEffort), pod('c', Qos::Burstable)];
        let mut snapshot = snapshot(&[Pod { class: Some(Qos::BestEffort), ..labelled.clone() }, service.clone()]);
        for (pod, thread) in [(&labelled, 1), (&unlisted, 2), (&service, 3)] {
            snapshot.survey.threads.push(PodThreads { cgroup: cgroup(pod), threads: [thread].into() });
        }
        let spec = spec(json!({"resctrl": {"guaranteed": {}, "bestEffort": {"cacheEndPercent": 50}}}));
        assert_eq!([&labelled, &service].map(|pod| has_group(&cgroup(pod), &spec.resctrl, &snapshot)), [true, false]);
        assert_eq!(plan(&spec, &snapshot).unwrap_err().0, "resctrl is not mounted at /resctrl");

        snapshot.survey.schemata = Schemata::parse("L3:0=ff");
        assert_eq!(
            describe(&plan(&spec, &snapshot).unwrap()),
            [
                "/resctrl binnacle-guaranteed=present",
                "/resctrl/binnacle-guaranteed schemata=L3:0=ff",
                "/resctrl binnacle-besteffort=present",
                "/resctrl/binnacle-besteffort schemata=L3:0=f",
                "/resctrl/binnacle-besteffort tasks=1-2",
            ]
        );
    }
}
