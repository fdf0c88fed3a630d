//! Where each node of a document stands in its text. Messages take their lines from this, and edits their places.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};

use crate::text::after_colon;

/// A scalar, alias, list or mapping, as it is written.
#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) shape: Shape,
    /// Its bytes, from its anchor or tag to the end of its last scalar or bracket.
    pub(crate) span: Range<usize>,
    pub(crate) anchor: Option<Box<Anchor>>,
    /// Whether it is or holds an anchor or an alias, so that an edit elsewhere can change what it means.
    pub(crate) has_references: bool,
}

/// The kinds of node.
#[derive(Debug)]
pub(crate) enum Shape {
    Scalar(ScalarStyle),
    Alias(Box<Anchor>),
    Collection(Collection),
}

/// One definition of an anchor. A name can be defined again.
#[derive(Clone, Debug)]
pub(crate) struct Anchor {
    pub(crate) name: String,
    /// How many definitions come before it in the document.
    pub(crate) index: usize,
}

/// A list or a mapping.
#[derive(Debug)]
pub(crate) struct Collection {
    pub(crate) is_list: bool,
    /// Whether it is written in brackets or braces, and not by indentation.
    pub(crate) is_flow: bool,
    /// The offset of its opening bracket, its first dash or its first key.
    pub(crate) opening: usize,
    pub(crate) entries: Vec<Entry>,
}

/// An item of a list, or a field of a mapping.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) key: Option<Key>,
    pub(crate) value: Node,
}

/// The key of a field.
#[derive(Debug)]
pub(crate) struct Key {
    /// Its text without quotes, which is empty for an alias.
    pub(crate) name: String,
    pub(crate) node: Node,
}

impl Key {
    /// Whether it is `<<`, which merges other mappings into this one.
    pub(crate) fn is_merge(&self) -> bool {
        self.name == "<<" && matches!(self.node.shape, Shape::Scalar(ScalarStyle::Plain))
    }
}

impl Entry {
    /// Where its key starts, or else its value.
    pub(crate) fn start(&self) -> usize {
        self.key.as_ref().map_or(&self.value, |key| &key.node).span.start
    }

    /// The name of its key, which is empty for an item of a list.
    pub(crate) fn name(&self) -> &str {
        self.key.as_ref().map_or("", |key| &key.name)
    }

    /// Its key, if it has one, and its value.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.key.iter().map(|key| &key.node).chain([&self.value])
    }
}

impl Node {
    pub(crate) fn collection(&self) -> Option<&Collection> {
        if let Shape::Collection(collection) = &self.shape { Some(collection) } else { None }
    }

    /// Its items or fields. A scalar and an alias have none.
    pub(crate) fn entries(&self) -> &[Entry] {
        self.collection().map_or(&[], |collection| &collection.entries)
    }

    /// Where the field at a path of keys and list indexes starts, or its nearest ancestor that is written out.
    pub(crate) fn offset_of(&self, path: &[String]) -> usize {
        let (mut node, mut offset) = (self, self.span.start);
        for step in path {
            let Some(entry) = node.entry(step) else { break };
            (node, offset) = (&entry.value, entry.start());
        }
        offset
    }

    fn entry(&self, step: &str) -> Option<&Entry> {
        let collection = self.collection()?;
        if collection.is_list {
            collection.entries.get(step.parse::<usize>().ok()?)
        } else {
            collection.entries.iter().rfind(|entry| entry.name() == step)
        }
    }

    /// The first key that one mapping has twice.
    pub(crate) fn repeated_key(&self) -> Option<&Key> {
        let mut seen = HashSet::new();
        for entry in self.entries() {
            if !matches!(entry.name(), "" | "<<") && !seen.insert(entry.name()) {
                return entry.key.as_ref();
            }
            if let Some(inner) = entry.value.repeated_key() {
                return Some(inner);
            }
        }
        None
    }
}

/// Builds a document's outline from the parser's events.
pub(crate) struct Builder<'a> {
    text: &'a str,
    /// The index of the latest definition of each anchor.
    anchors: HashMap<String, usize>,
    definitions: usize,
    /// The lists and mappings around the next event, outermost first.
    open: Vec<Open>,
    root: Option<Node>,
}

/// A list or mapping whose end has not been seen.
struct Open {
    collection: Collection,
    start: usize,
    anchor: Option<Box<Anchor>>,
    /// The key that waits for its value.
    key: Option<Key>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, anchors: HashMap::new(), definitions: 0, open: Vec::new(), root: None }
    }

    /// The document's outermost node, which an empty document lacks.
    pub(crate) fn into_root(self) -> Option<Node> {
        self.root
    }

    pub(crate) fn add_event(&mut self, event: &EventData, span: Range<usize>) {
        match event {
            EventData::Scalar { value, anchor, style, .. } => {
                let anchor = self.define(anchor.as_deref());
                let span = self.key_end_if_empty(&span).map_or(span, |end| end..end);
                let has_references = anchor.is_some();
                self.finish(Node { shape: Shape::Scalar(*style), span, anchor, has_references }, value);
            }
            EventData::Alias { anchor: name } => {
                let index = self.anchors.get(name).copied().unwrap_or_default();
                let shape = Shape::Alias(Anchor { name: name.clone(), index }.into());
                self.finish(Node { shape, span, anchor: None, has_references: true }, "");
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let is_flow = *style == SequenceStyle::Flow;
                let opening = if is_flow { span.end.saturating_sub(1) } else { first_dash(self.text, &span) };
                self.start(Collection { is_list: true, is_flow, opening, entries: Vec::new() }, anchor, span.start);
            }
            EventData::MappingStart { anchor, style, .. } => {
                let is_flow = *style == MappingStyle::Flow;
                let opening = span.end.saturating_sub(usize::from(is_flow));
                self.start(Collection { is_list: false, is_flow, opening, entries: Vec::new() }, anchor, span.start);
            }
            EventData::SequenceEnd | EventData::MappingEnd => self.end(span),
            _ => {}
        }
    }

    fn define(&mut self, name: Option<&str>) -> Option<Box<Anchor>> {
        let anchor = Anchor { name: name?.into(), index: self.definitions };
        self.anchors.insert(anchor.name.clone(), anchor.index);
        self.definitions += 1;
        Some(anchor.into())
    }

    /// The place of a field's value that is left out. The parser may put it lines later, at whatever comes next.
    fn key_end_if_empty(&self, span: &Range<usize>) -> Option<usize> {
        let key_end = self.open.last()?.key.as_ref().filter(|_| span.is_empty())?.node.span.end;
        Some(after_colon(self.text, key_end).unwrap_or(key_end))
    }

    fn start(&mut self, collection: Collection, anchor: &Option<String>, start: usize) {
        let anchor = self.define(anchor.as_deref());
        self.open.push(Open { collection, start, anchor, key: None });
    }

    /// Closes a list or a mapping. `closing` is its closing bracket, and is empty if it has none.
    fn end(&mut self, closing: Range<usize>) {
        let Some(Open { collection, start, anchor, .. }) = self.open.pop() else { return };
        let end = match collection.entries.last() {
            Some(last) if closing.is_empty() || !collection.is_flow => last.value.span.end,
            _ => closing.end,
        };
        let has_references =
            anchor.is_some() || collection.entries.iter().flat_map(Entry::nodes).any(|node| node.has_references);
        self.finish(Node { shape: Shape::Collection(collection), span: start..end, anchor, has_references }, "");
    }

    /// Adds a complete node to its parent, as an item, a key or a value. `text` is empty unless it is a scalar.
    fn finish(&mut self, node: Node, text: &str) {
        let Some(parent) = self.open.last_mut() else {
            self.root.get_or_insert(node);
            return;
        };
        if parent.collection.is_list || parent.key.is_some() {
            parent.collection.entries.push(Entry { key: parent.key.take(), value: node });
        } else {
            parent.key = Some(Key { name: text.into(), node });
        }
    }
}

/// The offset of the first dash of a list in block style, from the span of its start.
///
/// That span ends before the dash if the list is indented, and after it if the dashes stand right under their key.
pub(crate) fn first_dash(text: &str, start: &Range<usize>) -> usize {
    if text.as_bytes().get(start.end) == Some(&b'-') { start.end } else { start.end.saturating_sub(1) }
}
