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

/// The line of a node, and those of its fields or items by key or index.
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

/// A key of a mapping, and its line.
#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) line: usize,
}

impl Layout {
    pub(crate) fn of(text: &str) -> Self {
        let mut builder = Builder::default();
        // The text has been read already. If it is JSON that is not YAML too, its first line stands for all.
        drop(syntax::for_each_event(text, Dialect::Kubectl, |event, position| {
            builder.add_event(event, position.line());
            Ok(())
        }));
        builder.layout
    }
}

#[derive(Default)]
struct Builder {
    layout: Layout,
    /// The lists and mappings around the next event, outermost first.
    open: Vec<Open>,
}

impl Builder {
    fn add_event(&mut self, event: EventData, line: usize) {
        let lines = Lines { line, children: HashMap::new() };
        match event {
            EventData::SequenceStart { .. } => self.open.push(Open { lines, is_list: true, key: None }),
            EventData::MappingStart { .. } => self.open.push(Open { lines, is_list: false, key: None }),
            EventData::SequenceEnd | EventData::MappingEnd => {
                if let Some(closed) = self.open.pop() {
                    self.finish(String::new(), closed.lines);
                }
            }
            EventData::Scalar { value, .. } => self.finish(value, lines),
            EventData::Alias { .. } => self.finish(String::new(), lines),
            _ => {}
        }
    }

    /// Adds a complete node to its parent. `text` is empty unless the node is a scalar.
    fn finish(&mut self, text: String, lines: Lines) {
        let Some(parent) = self.open.last_mut() else {
            let is_first_document = self.layout.lines.line == 0;
            if is_first_document {
                self.layout.lines = lines;
            }
            return;
        };
        if self.layout.repeated.is_none() && parent.has_key(&text) {
            self.layout.repeated = Some(Key { name: text.clone(), line: lines.line });
        }
        parent.add(text, lines);
    }
}

impl Lines {
    /// The line of the field, or of its nearest ancestor that is written out.
    pub(crate) fn find(&self, path: &[String]) -> usize {
        let mut found = self;
        for step in path {
            let Some(child) = found.children.get(step) else { break };
            found = child;
        }
        found.line.max(1)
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
