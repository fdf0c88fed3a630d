//! Sets of CPUs or threads, in the kernel's list format.

use std::collections::BTreeSet;

/// The longest range that is parsed, so that a damaged file cannot use up the memory.
const MAX_RANGE_LENGTH: u32 = 1 << 16;

/// A set of CPU numbers, or of thread IDs.
pub type Set = BTreeSet<u32>;

/// Parses a list such as `0-2,5`. Line breaks may stand for the commas.
pub fn parse_set(text: &str) -> Option<Set> {
    let mut set = Set::new();
    for item in text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let first: u32 = first.parse().ok()?;
        let last: u32 = last.parse().ok()?;
        if last < first || last - first >= MAX_RANGE_LENGTH {
            return None;
        }
        set.extend(first..=last);
    }
    Some(set)
}

/// Spells a set as the kernel does, such as `0-2,5`.
pub fn format_set(set: &Set) -> String {
    let members: Vec<u32> = set.iter().copied().collect();
    let format_run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = members.chunk_by(|a, b| a + 1 == *b).map(format_run).collect();
    runs.join(",")
}
