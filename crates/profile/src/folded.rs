//! One stack a line, from the root, with semicolons between frames and the count at the end.

use std::collections::BTreeMap;

use crate::{Kind, Profile};

pub fn write(profile: &Profile) -> String {
    let mut lines: BTreeMap<String, u64> = BTreeMap::new();
    for sample in &profile.samples {
        let frame = |(label, kind): (String, _)| {
            label.replace(';', ":").replace(char::is_control, " ")
                + if kind == Some(Kind::Kernel) { "_[k]" } else { "" }
        };
        *lines.entry(profile.labels(sample).into_iter().map(frame).collect::<Vec<_>>().join(";")).or_default() +=
            sample.count;
    }
    lines.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}
