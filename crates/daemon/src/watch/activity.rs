//! Counts the changes that the watches of this process have seen, so that a loop can tell when the cluster is at rest.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// By the plural of each watched kind.
static CHANGES: Mutex<BTreeMap<&'static str, u64>> = Mutex::new(BTreeMap::new());

/// Counts an event, or anything else after which objects of this kind may differ.
pub(super) fn count(plural: &'static str) {
    *CHANGES.lock().entry(plural).or_default() += 1;
}

/// A number that grows whenever a watched object may have changed, unless its kind has one of these plurals.
pub fn changes_except(ignored: &[&str]) -> u64 {
    CHANGES.lock().iter().filter(|(plural, _)| !ignored.contains(plural)).map(|(_, count)| count).sum()
}
