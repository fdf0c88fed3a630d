//! The order in which the kernel takes writes.

use std::path::Path;

use crate::knob::Value;

/// The kernel wants a parent to allow at least what its children do. So first what widens, from the top down, and then
/// what narrows, from the bottom up. A cpuset that does both passes through the union.
pub fn in_order(changes: &[(&Path, &Value, &Value)]) -> [Vec<(usize, Value)>; 2] {
    let (mut widening, mut narrowing) = (Vec::new(), Vec::new());
    for (index, (_, live, wanted)) in changes.iter().enumerate() {
        let union = wanted.widened_by(live);
        widening.extend((union != **live).then(|| (index, union.clone())));
        narrowing.extend((union != **wanted).then(|| (index, (*wanted).clone())));
    }
    let depth = |(index, _): &(usize, Value)| changes[*index].0.components().count();
    widening.sort_by_key(depth);
    narrowing.sort_by_key(|change| std::cmp::Reverse(depth(change)));
    [widening, narrowing]
}
