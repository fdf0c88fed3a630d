//! The readings from which the use of CPU is worked out.

use std::io;

use crate::node::{Counters, Node};

/// The counters of CPU time, to be compared with those of the last tick.
pub fn counters(node: &Node) -> io::Result<Counters> {
    node.counters()
}
