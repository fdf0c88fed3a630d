//! Changes the text of a document as little as it can, so that it means a new value.
//!
//! The editor walks the outline beside the old and the new value, and copies the text up to each place where the two
//! differ. A list or mapping keeps the text of the entries that stay ([`plan`]), in [`block`] or [`flow`] style. Any
//! other node is written anew, with its comments ([`rewrite`]).
//!
//! An edit inside an anchor changes all its aliases. So the editor tracks what each anchor means in the new text, and
//! writes out an alias only where that is not the wanted value.

mod block;
mod flow;
mod plan;
mod rewrite;
mod spelling;

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use self::plan::Step;
use self::spelling::Spelling;
use crate::outline::{Collection, Entry, Node, Shape};
use crate::text::LINE_BREAKS;

/// A document that has been read.
#[derive(Clone, Copy)]
pub(crate) struct Original<'a> {
    pub(crate) text: &'a str,
    pub(crate) root: &'a Node,
    pub(crate) value: &'a Value,
    /// The value of each definition of an anchor.
    pub(crate) anchored: &'a [Value],
    /// Whether the text must stay JSON.
    pub(crate) is_json: bool,
    /// Whether it stands in brackets or braces, as an item of a List may.
    pub(crate) is_in_flow: bool,
}

/// The new text of a document.
pub(crate) struct Edited {
    pub(crate) text: String,
    /// Whether the edit only added ordinary lines between others, which cannot change what those mean.
    pub(crate) only_adds_lines: bool,
}

/// Edits a document so that it means `wanted`.
pub(crate) fn in_place<'a>(original: Original<'a>, wanted: &'a Value) -> Edited {
    let mut editor = Editor::new(original);
    editor.node(original.root, Slot::of_root(original), original.value, wanted);
    editor.finish()
}

/// Writes a document anew, and keeps only its comments.
pub(crate) fn whole<'a>(original: Original<'a>, wanted: &'a Value) -> Edited {
    let mut editor = Editor::new(original);
    editor.rewrite(original.root, Slot::of_root(original), wanted);
    editor.finish()
}

/// The place of a node in its parent, which decides how a new value is written there.
#[derive(Clone, Copy)]
struct Slot {
    /// Where its key ends, if it is the value of a field.
    key_end: Option<usize>,
    layout: Layout,
}

/// How a list or a mapping arranges its entries.
#[derive(Clone, Copy)]
enum Layout {
    /// By indentation, with the keys or dashes in this column.
    Block { column: usize },
    /// In brackets or braces, with each entry on a line of its own and in this column.
    FlowLines { column: usize },
    /// In brackets or braces, with the entries side by side.
    FlowInline,
}

impl Slot {
    fn of_root(original: Original<'_>) -> Self {
        let is_flow = original.is_json || original.is_in_flow;
        Self { key_end: None, layout: if is_flow { Layout::FlowInline } else { Layout::Block { column: 0 } } }
    }

    fn of(entry: &Entry, layout: Layout) -> Self {
        Self { key_end: entry.key.as_ref().map(|key| key.node.span.end), layout }
    }
}

struct Editor<'a> {
    text: &'a str,
    anchored: &'a [Value],
    spelling: Spelling,
    /// The new text so far.
    out: String,
    /// The offset in `text` from which the next copy starts.
    cursor: usize,
    /// What each anchor means at the end of `out`.
    anchors: HashMap<&'a str, &'a Value>,
    only_adds_lines: bool,
}

impl<'a> Editor<'a> {
    fn new(original: Original<'a>) -> Self {
        let Original { text, root, anchored, .. } = original;
        Self {
            text,
            anchored,
            spelling: Spelling::of(original),
            out: String::with_capacity(2 * text.len()),
            cursor: 0,
            anchors: HashMap::new(),
            only_adds_lines: !root.has_references && has_ordinary_lines(text),
        }
    }

    fn finish(mut self) -> Edited {
        self.copy_to(self.text.len());
        Edited { text: self.out, only_adds_lines: self.only_adds_lines }
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// Copies the text from the cursor to an offset, unless the cursor is past that already.
    fn copy_to(&mut self, offset: usize) {
        if offset > self.cursor {
            self.out.push_str(self.slice(self.cursor..offset));
            self.cursor = offset;
        }
    }

    /// Ends the new text's last line, if it has begun one.
    fn end_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with(LINE_BREAKS) {
            self.out.push_str(self.spelling.line_break);
        }
    }

    /// Starts a new line, and indents it.
    fn start_line(&mut self, column: usize) {
        self.end_line();
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    /// Makes a node that means `old` mean `wanted`. Text that stays is left for a later copy.
    fn node(&mut self, node: &'a Node, slot: Slot, old: &Value, wanted: &'a Value) {
        if !node.has_references && is_same(old, wanted) {
            return;
        }
        if let Some(anchor) = &node.anchor {
            self.anchors.insert(&anchor.name, wanted);
        }
        let is_done = match &node.shape {
            Shape::Scalar(_) => old == wanted,
            Shape::Alias(anchor) => self.anchors.get(anchor.name.as_str()) == Some(&wanted),
            Shape::Collection(collection) => self.collection(node, collection, old, wanted),
        };
        if !is_done {
            self.rewrite(node, slot, wanted);
        }
    }

    /// Edits a list or a mapping entry by entry. If that cannot be done, it changes nothing and returns false.
    fn collection(&mut self, node: &'a Node, collection: &'a Collection, old: &Value, wanted: &'a Value) -> bool {
        let Some(steps) = self.plan(collection, old, wanted) else { return false };
        let layout = self.layout_of(collection);
        if plan::keeps_entries(&steps, collection) {
            steps.iter().for_each(|step| self.kept_entry(collection, step, layout));
            return true;
        }
        match layout {
            Layout::Block { column } => self.rearrange_block(collection, &steps, column),
            Layout::FlowLines { .. } | Layout::FlowInline => self.rearrange_flow(node, collection, &steps, layout),
        }
    }

    fn layout_of(&self, collection: &Collection) -> Layout {
        if collection.is_flow {
            flow::layout(self.text, collection)
        } else {
            Layout::Block { column: block::column(self.text, collection) }
        }
    }

    /// Makes the edits inside an entry that stays.
    fn kept_entry(&mut self, collection: &'a Collection, step: &Step<'a, '_>, layout: Layout) {
        let Some(entry) = step.index().and_then(|index| collection.entries.get(index)) else { return };
        match *step {
            Step::Edit { old, wanted, .. } => {
                entry.key.iter().for_each(|key| self.preserve(&key.node));
                self.node(&entry.value, Slot::of(entry, layout), old, wanted);
            }
            Step::Preserve { .. } => entry.nodes().for_each(|node| self.preserve(node)),
            Step::Follow { .. } | Step::Add { .. } => {}
        }
    }

    /// Makes a node go on meaning what it meant, although the anchors that it refers to may have changed.
    fn preserve(&mut self, node: &'a Node) {
        if !node.has_references {
            return;
        }
        if let Some(anchor) = &node.anchor
            && let Some(value) = self.anchored.get(anchor.index)
        {
            self.anchors.insert(&anchor.name, value);
        }
        if let Shape::Alias(anchor) = &node.shape
            && let Some(meant) = self.anchored.get(anchor.index)
            && self.anchors.get(anchor.name.as_str()) != Some(&meant)
        {
            self.rewrite(node, Slot { key_end: None, layout: Layout::FlowInline }, meant);
        }
        node.entries().iter().flat_map(Entry::nodes).for_each(|inner| self.preserve(inner));
    }
}

/// Whether two values are equal, with their keys in one order. That takes no hashing, unlike `==`.
fn is_same(left: &Value, right: &Value) -> bool {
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

/// Whether all lines end with LF or CRLF, and none starts with a byte-order mark.
fn has_ordinary_lines(text: &str) -> bool {
    let has_lone_return = text.match_indices('\r').any(|(at, _)| text.as_bytes().get(at + 1) != Some(&b'\n'));
    !has_lone_return && (text.is_ascii() || !text.contains(['\u{85}', '\u{2028}', '\u{2029}', '\u{feff}']))
}
