//! Folded stacks: one stack a line, from the root, with semicolons between frames and the count at the end.

use std::collections::BTreeMap;

use crate::frames::{self, Frame};
use crate::model::{Kind, Profile};

/// The suffix by which flame graph tools know a kernel frame.
const KERNEL_SUFFIX: &str = "_[k]";

/// The profile as sorted lines. Samples whose frames have the same names share a line.
pub fn write(profile: &Profile) -> String {
    let mut counts: BTreeMap<String, u64> = BTreeMap::new();
    for sample in &profile.samples {
        let names: Vec<String> = frames::from_root(profile, sample).into_iter().map(folded_name).collect();
        *counts.entry(names.join(";")).or_default() += sample.count;
    }
    counts.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}

/// A frame's name without the characters that would end a frame or a line.
fn folded_name(frame: Frame) -> String {
    let mut name = frame.name.replace(';', ":").replace(char::is_control, " ");
    if frame.kind == Some(Kind::Kernel) {
        name.push_str(KERNEL_SUFFIX);
    }
    name
}
