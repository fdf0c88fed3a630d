//! Which entries of a list or a mapping stay, in which order, and which are added. All others are removed.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};

use super::editor::Editor;
use crate::outline::{Collection, Entry, Node, Shape};

/// How many new items are compared with one old item. A missed match only makes the edit larger.
const MAX_CANDIDATES: usize = 64;

/// One entry of the new list or mapping. `index` is its place in the old one.
#[derive(Clone, Copy)]
pub(super) enum Step<'a, 'old> {
    /// It stays, and is edited to mean `wanted`.
    Edit { index: usize, old: &'old Value, wanted: &'a Value },
    /// It stays with its meaning. It is a merge, or a field that a later one overrides.
    Preserve { index: usize },
    /// It is a merge of an alias, and stays as it is written, so that it follows the edits to its anchor.
    Follow { index: usize },
    /// It is new. An item of a list has no key.
    Add { key: Option<&'a str>, value: &'a Value },
}

impl Step<'_, '_> {
    /// Its place in the old list or mapping, unless it is new.
    pub(super) fn index(&self) -> Option<usize> {
        match *self {
            Self::Edit { index, .. } | Self::Preserve { index } | Self::Follow { index } => Some(index),
            Self::Add { .. } => None,
        }
    }
}

/// Whether no entry is added, removed or moved.
pub(super) fn keeps_entries(steps: &[Step<'_, '_>], collection: &Collection) -> bool {
    steps.iter().map(Step::index).eq((0..collection.entries.len()).map(Some))
}

/// The entries that no step keeps.
pub(super) fn removed<'c>(steps: &[Step<'_, '_>], collection: &'c Collection) -> Vec<(usize, &'c Entry)> {
    let mut entries = Vec::from_iter(collection.entries.iter().enumerate().map(Some));
    for index in steps.iter().filter_map(Step::index) {
        entries[index] = None;
    }
    entries.into_iter().flatten().collect()
}

impl<'a> Editor<'a> {
    /// The entries of the edited collection, or `None` if it must be written anew.
    pub(super) fn plan<'old>(
        &self,
        collection: &'a Collection,
        old: &'old Value,
        wanted: &'a Value,
    ) -> Option<Vec<Step<'a, 'old>>> {
        let entries = &collection.entries;
        match (old, wanted) {
            (Value::Array(old), Value::Array(wanted)) if old.len() == entries.len() => Some(items(old, wanted)),
            (Value::Object(old), Value::Object(wanted))
                if old.len() == entries.len() && !entries.iter().any(is_merge) =>
            {
                Some(fields(old, wanted))
            }
            (Value::Object(old), Value::Object(wanted)) => self.overlapping_fields(entries, old, wanted),
            _ => None,
        }
    }

    /// The steps for a mapping with merges or repeated keys. A merged field is changed by overriding it at the end.
    fn overlapping_fields<'old>(
        &self,
        entries: &'a [Entry],
        old: &'old Map<String, Value>,
        wanted: &'a Map<String, Value>,
    ) -> Option<Vec<Step<'a, 'old>>> {
        // YAML has no way to take a merged field away.
        if old.keys().any(|key| !wanted.contains_key(key)) {
            return None;
        }
        let followed = self.followed_merge(entries, wanted);
        // The index of the entry that gives each key its value.
        let mut winners: HashMap<&str, usize> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            let keys = match followed {
                Some(merged) if is_merge(entry) => merged.keys().map(String::as_str).collect(),
                None if is_merge(entry) => self.merged_keys(&entry.value),
                _ => vec![entry.name()],
            };
            winners.extend(keys.into_iter().map(|key| (key, index)));
        }

        let mut steps = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let wins = !is_merge(entry) && winners.get(entry.name()) == Some(&index);
            steps.push(match (old.get(entry.name()), wanted.get(entry.name())) {
                (Some(old), Some(wanted)) if wins => Step::Edit { index, old, wanted },
                _ if followed.is_some() && is_merge(entry) => Step::Follow { index },
                _ => Step::Preserve { index },
            });
        }
        for (key, value) in wanted {
            let is_written_out = winners.get(key.as_str()).is_some_and(|index| !is_merge(&entries[*index]));
            if !is_written_out && followed.unwrap_or(old).get(key) != Some(value) {
                steps.push(Step::Add { key: Some(key), value });
            }
        }
        Some(steps)
    }

    /// The new fields of the anchor that a mapping merges, if it can go on merging that one.
    fn followed_merge(&self, entries: &[Entry], wanted: &Map<String, Value>) -> Option<&'a Map<String, Value>> {
        let mut merges = entries.iter().enumerate().filter(|(_, entry)| is_merge(entry));
        let (Some((index, merge)), None) = (merges.next(), merges.next()) else { return None };
        let Shape::Alias(anchor) = &merge.value.shape else { return None };
        let merged = self.anchors.get(anchor.name.as_str())?.as_object()?;
        let overrides_a_field = entries[..index].iter().any(|earlier| merged.contains_key(earlier.name()));
        (!overrides_a_field && merged.keys().all(|key| wanted.contains_key(key))).then_some(merged)
    }

    /// The keys that the value of a merge supplied in the old text.
    fn merged_keys(&self, source: &'a Node) -> Vec<&'a str> {
        if let Shape::Alias(anchor) = &source.shape {
            let fields = self.anchored.get(anchor.index).and_then(Value::as_object);
            return fields.into_iter().flat_map(Map::keys).map(String::as_str).collect();
        }
        let keys_of = |entry: &'a Entry| match &entry.key {
            Some(key) if !key.is_merge() => vec![key.name.as_str()],
            _ => self.merged_keys(&entry.value),
        };
        source.entries().iter().flat_map(keys_of).collect()
    }
}

fn is_merge(entry: &Entry) -> bool {
    entry.key.as_ref().is_some_and(|key| key.is_merge())
}

/// The steps for a mapping that has one entry for each field. The fields keep their order, and new ones go to its ends.
fn fields<'a, 'old>(old: &'old Map<String, Value>, wanted: &'a Map<String, Value>) -> Vec<Step<'a, 'old>> {
    let add = |(key, value): (&'a String, &'a Value)| Step::Add { key: Some(key), value };
    let leading = wanted.keys().take_while(|key| !old.contains_key(*key)).count();
    let mut steps: Vec<Step<'_, '_>> = wanted.iter().take(leading).map(add).collect();
    for (index, (key, old)) in old.iter().enumerate() {
        steps.extend(wanted.get(key).map(|wanted| Step::Edit { index, old, wanted }));
    }
    if steps.len() < wanted.len() {
        steps.extend(wanted.iter().skip(leading).filter(|(key, _)| !old.contains_key(*key)).map(add));
    }
    steps
}

/// The steps for a list. Kubernetes tells the items of most lists apart by their `name`.
fn items<'a, 'old>(old: &'old [Value], wanted: &'a [Value]) -> Vec<Step<'a, 'old>> {
    let edit = |index: usize, wanted| Step::Edit { index, old: &old[index], wanted };
    if old.len() == wanted.len() && old.iter().map(name).eq(wanted.iter().map(name)) {
        return wanted.iter().enumerate().map(|(index, item)| edit(index, item)).collect();
    }
    let mut steps: Vec<Step<'_, '_>> = wanted.iter().map(|value| Step::Add { key: None, value }).collect();
    let mut free_by_name: HashMap<Option<&str>, VecDeque<usize>> = HashMap::new();
    for (position, item) in wanted.iter().enumerate() {
        free_by_name.entry(name(item)).or_default().push_back(position);
    }

    // Names can repeat, so the items that have not changed choose first.
    let mut unmatched = Vec::from_iter(0..old.len());
    let has_a_name = |old: &Value, _: &Value| name(old).is_some();
    for is_match in [is_same, has_a_name] {
        unmatched.retain(|&index| {
            let Some(free) = free_by_name.get_mut(&name(&old[index])) else { return true };
            let found = free.iter().take(MAX_CANDIDATES).position(|&position| is_match(&old[index], &wanted[position]));
            let Some(position) = found.and_then(|found| free.remove(found)) else { return true };
            steps[position] = edit(index, &wanted[position]);
            false
        });
    }
    // An item that had no name may have been given one, as Knative's containers are.
    for index in unmatched.into_iter().filter(|index| name(&old[*index]).is_none()) {
        let mut candidates = steps.iter_mut().zip(wanted).take(MAX_CANDIDATES);
        if let Some((step, item)) = candidates.find(|(step, item)| step.index().is_none() && extends(item, &old[index]))
        {
            *step = edit(index, item);
        }
    }
    steps
}

fn name(item: &Value) -> Option<&str> {
    item.get("name")?.as_str()
}

/// Whether a mapping has all the text fields of another.
fn extends(item: &Value, old: &Value) -> bool {
    let Value::Object(old) = old else { return false };
    item.is_object()
        && old.iter().filter(|(_, field)| field.is_string()).all(|(key, field)| item.get(key) == Some(field))
}

/// Whether two values are equal, with their keys in one order. That takes no hashing, unlike `==`.
pub(super) fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.0 == b.0 && is_same(a.1, b.1))
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| is_same(a, b))
        }
        _ => left == right,
    }
}
