//! How lists and mappings are arranged in the text.

use crate::outline::{Collection, Entry};
use crate::text::{LINE_BREAKS, line_before};

/// The place of a node in its parent, which decides how a new value is written there.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// Where its key ends, if it is the value of a field.
    pub(super) key_end: Option<usize>,
    pub(super) layout: Layout,
}

/// How a list or a mapping arranges its entries.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// By indentation, with the keys or dashes in this column.
    Block { column: usize },
    /// In brackets or braces, with each entry on a line of its own and in this column.
    FlowLines { column: usize },
    /// In brackets or braces, with the entries side by side.
    FlowInline,
}

impl Slot {
    /// The place of an entry's value.
    pub(super) fn of(entry: &Entry, layout: Layout) -> Self {
        Self { key_end: entry.key.as_ref().map(|key| key.node.span.end), layout }
    }
}

impl Layout {
    pub(super) fn of(text: &str, collection: &Collection) -> Self {
        if collection.is_flow {
            flow_layout(text, collection)
        } else {
            Self::Block { column: block_column(text, collection) }
        }
    }
}

/// The column of a collection's keys or dashes.
pub(super) fn block_column(text: &str, collection: &Collection) -> usize {
    line_before(text, collection.opening).len()
}

/// Whether the entries in brackets or braces take lines of their own. The last entry decides.
fn flow_layout(text: &str, collection: &Collection) -> Layout {
    let Some(last) = collection.entries.last() else { return Layout::FlowInline };
    // An entry such as KYAML's `}, {` shares its first line, but its closing brace starts one.
    let column =
        column_if_first(text, last.start()).or_else(|| column_if_first(text, last.value.span.end.checked_sub(1)?));
    column.map_or(Layout::FlowInline, |column| Layout::FlowLines { column })
}

/// The column of an offset, if nothing stands before it on its line.
fn column_if_first(text: &str, offset: usize) -> Option<usize> {
    let before = text.get(..offset)?;
    let before_indentation = before.trim_end_matches([' ', '\t']);
    before_indentation.ends_with(LINE_BREAKS).then_some(before.len() - before_indentation.len())
}
