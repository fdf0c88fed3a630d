//! Controls on each pod's own cgroups: cpu.idle, CPU burst and memory protection.

use std::collections::BTreeMap;

use binnacle_api::node_policy::{Burst, Classes, Protection};

use super::{CLASSES, View, Wishes, of_class};
use crate::knob::{Knob, UNLIMITED, Value};
use crate::node::period_beside;
use crate::pod::{Container, Pod};

/// The kernel rounds to pages, and this is a multiple of every page size in use.
const GRAIN: u64 = 64 << 10;

/// On each pod and never on the class: the kubelet sets the class's weight when it starts, and an idle cgroup refuses
/// that, so it could not start again.
pub fn idle(view: &View<'_>) -> Wishes {
    let why = view.why("BestEffort pods run only when nothing else wants the CPU");
    // A pod that is not listed yet may turn out to be essential.
    let is_plain = |uid: &String| view.pods.is_none_or(|pods| pods.get(uid).is_some_and(|pod| pod.essential.is_none()));
    let pods = view.node.pods_under(&view.node.class("besteffort")).into_iter().filter(|pod| is_plain(&pod.uid));
    Ok(pods
        .map(|pod| {
            view.wish(
                &pod.path,
                view.node.folder("cpu", &pod.path).join("cpu.idle"),
                Knob::Idle,
                Value::Amount(1),
                &why,
            )
        })
        .collect())
}

fn container_of<'a>(pod: &'a Pod, cgroup: &str) -> Option<&'a Container> {
    pod.containers.iter().find(|container| !container.id.is_empty() && cgroup.contains(&container.id))
}

pub fn burst(policy: &Burst, view: &View<'_>) -> Wishes {
    let mut wishes = Vec::new();
    for cgroup in [view.node.kubepods.clone(), view.node.class("burstable")]
        .iter()
        .flat_map(|parent| view.node.pods_under(parent))
    {
        let pod = view.pods.and_then(|pods| pods.get(&cgroup.uid));
        if pod.is_some_and(|pod| matches!(pod.label.as_str(), "LSE" | "LSR" | "BE")) {
            continue;
        }
        for path in view.node.children("cpu", &cgroup.path).into_iter().chain([cgroup.path.clone()]) {
            let file = view.node.quota_file(&path);
            let Some(quota) =
                Knob::Quota.read(&file).ok().and_then(|(quota, _)| quota.amount()).filter(|quota| *quota != UNLIMITED)
            else {
                continue;
            };
            // The kernel refuses a quota under the burst, so a pod that is being resized down needs its burst lowered first.
            let limit = pod.and_then(|pod| {
                container_of(pod, &path)
                    .map_or_else(|| pod.containers.iter().map(|each| each.cpu_limit).sum(), |own| own.cpu_limit)
            });
            let quota = limit.map_or(quota, |cores| quota.min((cores * period_beside(&file) as f64).round() as u64));
            let why = view.why(format_args!("a burst of {}% of the quota, {quota} us", policy.percent));
            wishes.push(view.wish(
                &path,
                view.node.burst_file(&path),
                Knob::Number,
                Value::Amount(quota * u64::from(policy.percent) / 100),
                &why,
            ));
        }
    }
    Ok(wishes)
}

/// A cgroup is protected only as far as its parents are, so they get the sums.
pub fn memory(policy: &Classes<Protection>, view: &View<'_>) -> Wishes {
    if CLASSES.iter().all(|class| of_class(policy, *class).is_none()) {
        return Ok(Vec::new());
    }
    let node = view.node;
    if !node.folder("memory", &node.kubepods).join("memory.min").exists() {
        return Err("there is no memory.min; that needs cgroup v2".into());
    }
    let pods = view.pods.ok_or("it goes by pods' requests, so it needs a cluster")?;
    let total = node.memory().map_err(|error| error.to_string())?.total;
    let (mut wishes, mut sums) = (Vec::new(), BTreeMap::<String, [u64; 2]>::new());
    let mut wish = |cgroup: &str, name: &str, knob, bytes: u64, reason: &str| {
        wishes.extend((bytes > 0).then(|| {
            view.wish(cgroup, node.folder("memory", cgroup).join(name), knob, Value::Amount(bytes), &view.why(reason))
        }));
    };
    for cgroup in node.pods() {
        let Some((pod, protection)) = pods.get(&cgroup.uid).and_then(|pod| Some((pod, of_class(policy, pod.class?)?)))
        else {
            continue;
        };
        for path in node.children("memory", &cgroup.path) {
            let Some(&Container { memory_request: request, memory_limit, .. }) = container_of(pod, &path) else {
                continue;
            };
            let share =
                |bytes: u64, percent: u32| (u128::from(bytes) * u128::from(percent) / 100) as u64 / GRAIN * GRAIN;
            let min = share(request, protection.min_percent);
            let low = if protection.low_percent > 0 { share(request, protection.low_percent).max(min) } else { 0 };
            wish(
                &path,
                "memory.min",
                Knob::MemoryMin,
                min,
                &format!("{}% of the request, {request} bytes", protection.min_percent),
            );
            wish(
                &path,
                "memory.low",
                Knob::MemoryLow,
                low,
                &format!("{}% of the request, {request} bytes, and at least memory.min", protection.low_percent),
            );
            // With no room above the request, a pod would be throttled within what it was promised.
            let limit = memory_limit.unwrap_or(total);
            if protection.throttling_percent > 0 && limit > request {
                let high =
                    share(request.saturating_add(share(limit - request, protection.throttling_percent)), 100).max(min);
                wish(
                    &path,
                    "memory.high",
                    Knob::MemoryHigh,
                    high,
                    &format!(
                        "{}% of the way from the request, {request} bytes, to {limit}",
                        protection.throttling_percent
                    ),
                );
            }
            for parent in std::collections::BTreeSet::from([&cgroup.path, &cgroup.parent, &node.kubepods]) {
                let sum = sums.entry(parent.clone()).or_default();
                *sum = [sum[0].saturating_add(min), sum[1].saturating_add(low)];
            }
        }
    }
    for (cgroup, [min, low]) in sums {
        wish(&cgroup, "memory.min", Knob::MemoryMin, min, "the sum over its containers");
        wish(&cgroup, "memory.low", Knob::MemoryLow, low, "the sum over its containers");
    }
    Ok(wishes)
}
