//! Decides a workload's entries from those that are stored and from what its pods are found to run.
//!
//! Recording the same pods twice changes nothing the second time, so replicas that disagree cause no loop of writes.

use binnacle_api::inventory::workload::{Entry, MAX_ENTRIES, Workload};
use binnacle_api::json::sha256;

use super::observed::{Observed, Variant};
use crate::pod::is_launcher;

/// The most entries for one container: enough for a rollout, and for going back after it.
const MAX_ENTRIES_OF_CONTAINER: usize = 4;
/// How much of a workload's kind and name its inventory's name shows.
const READABLE_NAME_LENGTH: usize = 52;

/// How many of a workload's pods were observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// Some of those on one node. That can add to what is known, but not overrule it.
    OneNode,
    /// All.
    AllPods,
}

/// What a workload's inventory should hold.
#[derive(Debug)]
pub struct Recording {
    pub entries: Vec<Entry>,
    /// Whether a pod speaks against the entries, so that only a view of all pods can tell when they should change.
    pub is_disputed: bool,
}

/// The name of a workload's inventory. The digest tells apart what the readable part cannot.
pub fn inventory_name(workload: &Workload) -> String {
    let whole = format!("{}/{}", workload.kind, workload.name);
    let plain = |character: char| if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '-' };
    let readable = String::from_iter(whole.chars().take(READABLE_NAME_LENGTH).map(plain));
    format!("{}-{}", readable.trim_end_matches('-'), &sha256(&whole)[..10]).trim_start_matches('-').into()
}

/// Brings a workload's stored entries up to date with what was observed.
pub fn record(stored: &[Entry], observed: &Observed, view: View) -> Recording {
    let mut entries = stored.to_vec();
    for variant in observed.variants() {
        match entries.iter_mut().find(|entry| variant.has_entry(entry)) {
            Some(entry) => correct(entry, variant, view),
            None => add(&mut entries, variant),
        }
    }
    if view == View::AllPods {
        while let Some(comeback) = next_rollback(&entries, observed) {
            let entry = Entry { since: comeback.since.into(), ..entries.remove(comeback.index) };
            entries.insert(comeback.first, entry);
        }
    }
    let is_contradicted = |entry: &Entry| observed.variant_of(entry).is_some_and(|it| it.contradicts(&entry.finding));
    let is_disputed = entries.iter().any(is_contradicted) || comebacks(&entries, observed).next().is_some();
    Recording { entries, is_disputed }
}

/// Replaces an entry's finding with one that more nodes report, or a launcher with any application.
fn correct(entry: &mut Entry, variant: &Variant, view: View) {
    let Some(vote) = variant.leading_vote().filter(|vote| !is_launcher(&vote.finding)) else { return };
    let is_outvoted = view == View::AllPods && vote.nodes.len() > variant.support(&entry.finding);
    if is_outvoted || is_launcher(&entry.finding) {
        entry.finding = vote.finding.clone();
        entry.node = vote.nodes.first().cloned().unwrap_or_default();
    }
}

/// Adds an entry for a variant, behind those of its container that came up later.
fn add(entries: &mut Vec<Entry>, variant: &Variant) {
    let Some(vote) = variant.leading_vote() else { return };
    let is_sibling = |entry: &Entry| entry.container == variant.container;
    // What ran under an earlier image says more of the application than a shell that has not started it yet.
    if is_launcher(&vote.finding) && entries.iter().any(|entry| is_sibling(entry) && !is_launcher(&entry.finding)) {
        return;
    }
    let is_container_full = entries.iter().filter(|entry| is_sibling(entry)).count() >= MAX_ENTRIES_OF_CONTAINER;
    if is_container_full || entries.len() >= MAX_ENTRIES {
        let rivals = entries.iter().enumerate().rev().filter(|(_, entry)| is_sibling(entry) || !is_container_full);
        // Only something newer takes the place of the oldest, or the two would take it from each other in turn.
        match rivals.min_by_key(|(_, entry)| &entry.since) {
            Some((index, oldest)) if oldest.since < variant.oldest => drop(entries.remove(index)),
            _ => return,
        }
    }
    let place = entries.iter().position(|entry| is_sibling(entry) && entry.since <= variant.oldest);
    let entry = Entry {
        container: variant.container.clone(),
        image: variant.image.clone(),
        command: variant.command.clone(),
        finding: vote.finding.clone(),
        node: vote.nodes.first().cloned().unwrap_or_default(),
        since: variant.oldest.clone(),
    };
    entries.insert(place.unwrap_or(entries.len()), entry);
}

/// An entry that has had a new pod since its container's first entry came up.
///
/// That is a rollback if the first has no pod left, and until then may be only a new replica of the old image.
struct Comeback<'a> {
    index: usize,
    /// When that pod was created.
    since: &'a str,
    /// The index of the container's first entry.
    first: usize,
    is_first_active: bool,
}

/// A comeback that is to take first place. Its container then has no more of them.
fn next_rollback<'a>(entries: &[Entry], observed: &'a Observed) -> Option<Comeback<'a>> {
    comebacks(entries, observed).find(|comeback| !comeback.is_first_active)
}

fn comebacks<'a>(entries: &[Entry], observed: &'a Observed) -> impl Iterator<Item = Comeback<'a>> {
    entries.iter().enumerate().filter_map(|(index, entry)| {
        let (first, first_entry) =
            entries[..index].iter().enumerate().find(|(_, it)| it.container == entry.container)?;
        let since = observed.variant_of(entry)?.newest_active.as_deref()?;
        let is_first_active = observed.variant_of(first_entry).is_some_and(Variant::is_active);
        (since >= first_entry.since.as_str()).then_some(Comeback { index, since, first, is_first_active })
    })
}

#[cfg(test)]
mod tests;
