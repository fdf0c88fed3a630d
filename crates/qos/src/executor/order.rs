//! The order in which the kernel takes writes.

use std::path::Path;

use crate::knob::Value;

/// How many levels enclose a file. A cgroup's burst must fit within its quota, as a child must within its parent.
fn depth(path: &Path) -> (usize, bool) {
    let is_burst = path.ends_with("cpu.cfs_burst_us") || path.ends_with("cpu.max.burst");
    (path.components().count(), is_burst)
}

/// The kernel wants a parent to allow at least what its children do. So first what widens, from the top down, and then
/// what narrows, from the bottom up. A cpuset that does both passes through the union.
pub fn in_order(changes: &[(&Path, &Value, &Value)]) -> [Vec<(usize, Value)>; 2] {
    let (mut widening, mut narrowing) = (Vec::new(), Vec::new());
    for (index, (_, live, wanted)) in changes.iter().enumerate() {
        let union = wanted.widened_by(live);
        widening.extend((union != **live).then(|| (index, union.clone())));
        narrowing.extend((union != **wanted).then(|| (index, (*wanted).clone())));
    }
    widening.sort_by_cached_key(|(index, _)| depth(changes[*index].0));
    narrowing.sort_by_cached_key(|(index, _)| std::cmp::Reverse(depth(changes[*index].0)));
    [widening, narrowing]
}
