//! `memoryProtection`: `memory.min`, `memory.low` and `memory.high` from containers' requests.

use std::collections::{BTreeMap, BTreeSet};

use binnacle_api::node_policy::{Classes, Protection, Spec};

use super::classes::of_class;
use crate::desired::{Desired, Plan, Unsupported};
use crate::knob::{Knob, Value};
use crate::layout::Controller;
use crate::pod::{Container, Pod};
use crate::snapshot::{PodChildren, Snapshot};

/// Amounts are rounded down to this. The kernel rounds to pages, and this is a multiple of every page size in use.
const GRAIN: u64 = 64 << 10;

/// The bytes of a cgroup that are kept from reclaim.
#[derive(Clone, Copy, Default)]
struct Protected {
    min: u64,
    low: u64,
}

/// The protection that a policy gives a pod, by its class.
pub fn protection_of<'a>(pod: &Pod, policy: &'a Classes<Protection>) -> Option<&'a Protection> {
    of_class(policy, pod.class?)
}

/// Protects each container. A cgroup is protected only as far as its ancestors are, so they get the sums.
pub fn plan(spec: &Spec, snapshot: &Snapshot) -> Plan {
    let policy = &spec.memory_protection;
    if policy.is_empty() {
        return Ok(Vec::new());
    }
    if !snapshot.survey.has_memory_min {
        return Err(Unsupported("there is no memory.min; that needs cgroup v2".into()));
    }
    if snapshot.pods.is_none() {
        return Err(Unsupported("it goes by pods' requests, so it needs a cluster".into()));
    }
    let mut builder = PlanBuilder { snapshot, total_memory: snapshot.survey.total_memory()?, desired: Vec::new() };

    let mut sums = BTreeMap::<&String, Protected>::new();
    for PodChildren { cgroup, children } in &snapshot.survey.protected_pods {
        let Some(pod) = snapshot.pod(&cgroup.uid) else { continue };
        let Some(protection) = protection_of(pod, policy) else { continue };
        // A Guaranteed pod's parent is kubepods itself, which must count it only once.
        let ancestors = BTreeSet::from([&cgroup.path, &cgroup.parent, &snapshot.layout.kubepods]);
        for child in children {
            let Some(container) = pod.container_of(child) else { continue };
            let protected = builder.protect_container(child, container, protection);
            for ancestor in &ancestors {
                let sum = sums.entry(ancestor).or_default();
                sum.min = sum.min.saturating_add(protected.min);
                sum.low = sum.low.saturating_add(protected.low);
            }
        }
    }
    for (cgroup, sum) in sums {
        builder.set(cgroup, "memory.min", Knob::MemoryMin, sum.min, "the sum over its containers");
        builder.set(cgroup, "memory.low", Knob::MemoryLow, sum.low, "the sum over its containers");
    }
    Ok(builder.desired)
}

/// Collects the desired values.
struct PlanBuilder<'a> {
    snapshot: &'a Snapshot,
    total_memory: u64,
    desired: Vec<Desired>,
}

impl PlanBuilder<'_> {
    fn protect_container(&mut self, cgroup: &str, container: &Container, protection: &Protection) -> Protected {
        let Protection { min_percent, low_percent, throttling_percent } = *protection;
        let request = container.memory_request;

        let min = share(request, min_percent);
        let reason = format!("{min_percent}% of the request, {request} bytes");
        self.set(cgroup, "memory.min", Knob::MemoryMin, min, &reason);

        let low = if low_percent > 0 { share(request, low_percent).max(min) } else { 0 };
        let reason = format!("{low_percent}% of the request, {request} bytes, and at least memory.min");
        self.set(cgroup, "memory.low", Knob::MemoryLow, low, &reason);

        // With no room above the request, a pod would be throttled within what it was promised.
        let limit = container.memory_limit.unwrap_or(self.total_memory);
        if throttling_percent > 0 && limit > request {
            let headroom = share(limit - request, throttling_percent);
            let high = round_down(request.saturating_add(headroom)).max(min);
            let reason = format!("{throttling_percent}% of the way from the request, {request} bytes, to {limit}");
            self.set(cgroup, "memory.high", Knob::MemoryHigh, high, &reason);
        }
        Protected { min, low }
    }

    /// Asks for `bytes` in one of a cgroup's files. Zero leaves the file alone.
    fn set(&mut self, cgroup: &str, file: &str, knob: Knob, bytes: u64, reason: &str) {
        if bytes == 0 {
            return;
        }
        let path = self.snapshot.layout.folder(Controller::Memory, cgroup).join(file);
        let rationale = self.snapshot.rationale(reason);
        self.desired.push(self.snapshot.desired(cgroup, path, knob, Value::Amount(bytes), &rationale));
    }
}

fn share(bytes: u64, percent: u32) -> u64 {
    round_down((u128::from(bytes) * u128::from(percent) / 100) as u64)
}

fn round_down(bytes: u64) -> u64 {
    bytes / GRAIN * GRAIN
}

#[cfg(test)]
mod tests {
    use binnacle_linux::cgroup::Qos;
    use serde_json::json;

    use super::*;
    use crate::node::Memory;
    use crate::testing::{cgroup, describe, pod, snapshot, spec};

    const MIB: u64 = 1 << 20;

    /// A node with 1,000 MiB. Each pod has a sandbox, and a container with this request and limit.
    fn node(classes: &[(char, Qos)], memory_request: u64, memory_limit: Option<u64>) -> Snapshot {
        let id = "c".repeat(64);
        let container = Container { name: "app".into(), id: id.clone(), memory_request, memory_limit, cpu_limit: None };
        let with_container = |&(name, class): &_| Pod { containers: vec![container.clone()], ..pod(name, class) };
        let pods: Vec<Pod> = classes.iter().map(with_container).collect();
        let mut snapshot = snapshot(&pods);
        snapshot.survey.has_memory_min = true;
        snapshot.survey.memory = Some(Ok(Memory { total: 1000 * MIB, working_set: 0 }));
        for cgroup in pods.iter().map(cgroup) {
            let children = vec![format!("{}/{id}", cgroup.path), format!("{}/{}", cgroup.path, "d".repeat(64))];
            snapshot.survey.protected_pods.push(PodChildren { cgroup, children });
        }
        snapshot
    }

    #[test]
    fn a_container_gets_shares_of_its_request_and_of_the_room_above() {
        for (protection, request, limit, expected) in [
            (json!({"minPercent": 50}), 100 * MIB, None, vec![("min", 50 * MIB)]),
            (json!({"minPercent": 50, "lowPercent": 10}), 100 * MIB, None, vec![("min", 50 * MIB), ("low", 50 * MIB)]),
            (json!({"lowPercent": 100}), 100_000, None, vec![("low", 65_536)]),
            (json!({"minPercent": 100}), 0, None, vec![]),
            (json!({"throttlingPercent": 50}), 100 * MIB, Some(300 * MIB), vec![("high", 200 * MIB)]),
            (json!({"throttlingPercent": 50}), 100 * MIB, None, vec![("high", 550 * MIB)]),
            (json!({"throttlingPercent": 50}), 100 * MIB, Some(100 * MIB), vec![]),
        ] {
            let spec = spec(json!({"memoryProtection": {"burstable": protection}}));
            let mut desired = plan(&spec, &node(&[('a', Qos::Burstable)], request, limit)).unwrap();
            desired.retain(|each| each.target.container.is_some());
            let expected = expected.iter().map(|(file, bytes)| format!("ns/a/app memory.{file}={bytes}"));
            assert_eq!(describe(&desired), Vec::from_iter(expected), "{protection}");
        }
    }

    #[test]
    fn each_ancestor_counts_each_protected_container_once() {
        let pods = [('a', Qos::Guaranteed), ('b', Qos::Burstable), ('e', Qos::Burstable), ('f', Qos::BestEffort)];
        let spec =
            spec(json!({"memoryProtection": {"guaranteed": {"minPercent": 100}, "burstable": {"minPercent": 50}}}));
        let mut desired = plan(&spec, &node(&pods, 2 * MIB, None)).unwrap();
        desired.retain(|each| each.target.container.is_none());
        let expected = [("/kubepods", 4), ("/kubepods/burstable", 2), ("ns/b", 1), ("ns/e", 1), ("ns/a", 2)];
        assert_eq!(
            describe(&desired),
            expected.map(|(owner, mebibytes)| format!("{owner} memory.min={}", mebibytes * MIB))
        );
    }

    #[test]
    fn it_says_what_the_node_lacks() {
        let spec = spec(json!({"memoryProtection": {"bestEffort": {}}}));
        let lack = |snapshot: &Snapshot| plan(&spec, snapshot).unwrap_err().0;
        let mut snapshot = node(&[], 0, None);
        snapshot.survey.memory = Some(Err("no meminfo".into()));
        assert_eq!(lack(&snapshot), "no meminfo");
        snapshot.pods = None;
        assert_eq!(lack(&snapshot), "it goes by pods' requests, so it needs a cluster");
        snapshot.survey.has_memory_min = false;
        assert_eq!(lack(&snapshot), "there is no memory.min; that needs cgroup v2");
        assert!(plan(&Spec::default(), &snapshot).unwrap().is_empty());
    }
}
