//! The order in which the kernel takes writes.

use std::cmp::Reverse;
use std::path::Path;

use crate::knob::Value;

/// A file that is to go from one value to another.
pub struct Transition<'a> {
    /// The file.
    pub path: &'a Path,
    /// What it holds.
    pub from: &'a Value,
    /// What it is to hold.
    pub to: &'a Value,
}

/// One write that is to be made. A transition takes up to two.
pub struct PlannedWrite {
    /// The index of its transition.
    pub index: usize,
    /// The value to write.
    pub value: Value,
}

/// The writes for some transitions, in two passes.
#[derive(Default)]
pub struct Passes {
    /// The first pass: what allows more, from the top down.
    pub widening: Vec<PlannedWrite>,
    /// The second pass: what allows less, from the bottom up.
    pub narrowing: Vec<PlannedWrite>,
}

/// How many levels enclose a file. A cgroup's burst must fit within its quota, as a child must within its parent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Depth {
    folders: usize,
    is_burst: bool,
}

fn depth(path: &Path) -> Depth {
    let is_burst = path.ends_with("cpu.cfs_burst_us") || path.ends_with("cpu.max.burst");
    Depth { folders: path.components().count(), is_burst }
}

/// Orders writes so that a parent always allows at least what its children do, as the kernel demands.
///
/// A cpuset that both gains and loses CPUs is written twice, and passes through the union.
pub fn in_order(transitions: &[Transition<'_>]) -> Passes {
    let mut passes = Passes::default();
    for (index, &Transition { from, to, .. }) in transitions.iter().enumerate() {
        let union = to.widened_by(from);
        if union != *to {
            passes.narrowing.push(PlannedWrite { index, value: to.clone() });
        }
        if union != *from {
            passes.widening.push(PlannedWrite { index, value: union });
        }
    }
    passes.widening.sort_by_cached_key(|write| depth(transitions[write.index].path));
    passes.narrowing.sort_by_cached_key(|write| Reverse(depth(transitions[write.index].path)));
    passes
}
