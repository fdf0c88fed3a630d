//! The line of each field. Built only when a message needs one.

use std::collections::HashMap;

use libyaml_safer::EventData;

use crate::{Dialect, syntax};

/// Where the fields of a document are.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub(crate) lines: Lines,
    /// The first key that was found twice in one mapping.
    pub(crate) repeated: Option<Key>,
}

#[derive(Debug, Default)]
pub(crate) struct Lines {
    line: usize,
    children: HashMap<String, Lines>,
}

/// A list or mapping whose end has not been seen.
struct Open {
    lines: Lines,
    is_list: bool,
    /// The key that waits for its value.
    key: Option<Key>,
}

#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) line: usize,
}

impl Layout {
    pub(crate) fn of(text: &str) -> Self {
        let mut open: Vec<Open> = Vec::new();
        let mut layout = Self::default();
        let take = |event: EventData, line: usize| {
            let mut lines = Lines { line, children: HashMap::new() };
            let mut name = String::new();
            match event {
                EventData::SequenceStart { .. } | EventData::MappingStart { .. } => {
                    open.push(Open { lines, is_list: matches!(event, EventData::SequenceStart { .. }), key: None });
                    return Ok(());
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    lines = open.pop().map_or(lines, |closed| closed.lines)
                }
                EventData::Scalar { value, .. } => name = value,
                EventData::Alias { .. } => {}
                _ => return Ok(()),
            }
            match open.last_mut() {
                Some(parent) => {
                    if layout.repeated.is_none() && parent.has_key(&name) {
                        layout.repeated = Some(Key { name: name.clone(), line });
                    }
                    parent.add(name, lines);
                }
                None if layout.lines.line == 0 => layout.lines = lines,
                None => {}
            }
            Ok(())
        };
        // The text has been read already. If it is JSON that is not YAML too, its first line stands for all.
        drop(syntax::events(text, Dialect::Kubectl, take));
        layout
    }
}

impl Lines {
    /// The line of the field, or of its nearest ancestor that is written out.
    pub(crate) fn find(&self, path: &[String]) -> usize {
        match path.split_first().and_then(|(step, rest)| Some((self.children.get(step)?, rest))) {
            Some((child, rest)) => child.find(rest),
            None => self.line.max(1),
        }
    }
}

impl Open {
    /// Whether the next node is a key, and the mapping has one of this name. Merges and aliases have no name.
    fn has_key(&self, name: &str) -> bool {
        let expects_key = !self.is_list && self.key.is_none();
        expects_key && !matches!(name, "" | "<<") && self.lines.children.contains_key(name)
    }

    /// Adds an item, a key or a value. `name` is its text, if it is a scalar.
    fn add(&mut self, name: String, lines: Lines) {
        let children = &mut self.lines.children;
        if self.is_list {
            children.insert(children.len().to_string(), lines);
        } else if let Some(key) = self.key.take() {
            children.insert(key.name, Lines { line: key.line, ..lines });
        } else {
            self.key = Some(Key { name, line: lines.line });
        }
    }
}
