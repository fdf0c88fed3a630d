//! Cache ways and memory bandwidth, through a resctrl group for each class. Removing a group frees its threads.

use binnacle_api::node_policy::{Classes, Shares};
use binnacle_linux::cgroup::Identity;

use super::{CLASSES, View, Wishes, of_class};
use crate::executor::Wish;
use crate::knob::{Knob, Set, Value};

/// From way ceil(n x start) up to, and without, way ceil(n x end). The kernel takes no empty mask.
fn ways(all: u64, shares: &Shares) -> u64 {
    let way = |percent: u32| (all.count_ones() * percent).div_ceil(100);
    let end = way(shares.cache_end_percent).max(1);
    (way(shares.cache_start_percent).min(end - 1)..end).fold(0, |mask, way| mask | 1 << way)
}

pub fn wishes(policy: &Classes<Shares>, view: &View<'_>) -> Wishes {
    let (root, mut wishes) = (&view.node.roots.resctrl, Vec::new());
    for (class, shares) in CLASSES.into_iter().filter_map(|class| Some((class, of_class(policy, class)?))) {
        let Ok((Value::Schemata(mut schemata), _)) = Knob::Schemata.read(&root.join("schemata")) else {
            return Err(format!("resctrl is not mounted at {}", root.display()));
        };
        for ((resource, _), amount) in &mut schemata {
            let percent = u64::from(shares.bandwidth_percent);
            *amount = match resource.as_str() {
                "L3" | "L3CODE" | "L3DATA" => ways(*amount, shares),
                // Intel counts in percent, by tens. AMD has a scale of its own.
                "MB" if *amount <= 100 => percent.next_multiple_of(10),
                "MB" => (amount.saturating_mul(percent) / 100).max(1),
                _ => *amount,
            };
        }
        let class_of = |uid: &String, path: &str| {
            view.pods.and_then(|pods| pods.get(uid)).map_or_else(|| Identity::of_path(path).qos, |pod| pod.class)
        };
        let pods = view.node.pods().into_iter().filter(|pod| class_of(&pod.uid, &pod.path) == Some(class));
        let threads: Set = pods.flat_map(|pod| view.node.threads(&pod.path)).collect();
        let Shares { cache_start_percent: start, cache_end_percent: end, bandwidth_percent: bandwidth } = shares;
        let why = view.why(format_args!(
            "{class:?} pods get the cache from {start}% to {end}%, and {bandwidth}% of the bandwidth"
        ));
        let group = root.join(format!("binnacle-{class:?}").to_lowercase());
        let wish = |path, knob, value| Wish { path, knob, value, target: Default::default(), why: why.clone() };
        wishes.push(wish(group.clone(), Knob::Group, Value::Amount(1)));
        wishes.push(wish(group.join("schemata"), Knob::Schemata, Value::Schemata(schemata)));
        wishes.extend((!threads.is_empty()).then(|| wish(group.join("tasks"), Knob::Tasks, Value::Set(threads))));
    }
    Ok(wishes)
}
