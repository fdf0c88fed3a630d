//! The state of an edit. The other modules add the steps that change it.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::layout::{Layout, Slot};
use super::markers::Markers;
use super::spelling::Spelling;
use crate::outline::Node;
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

impl Original<'_> {
    /// The place of its outermost node.
    pub(super) fn slot(self) -> Slot {
        let is_flow = self.is_json || self.is_in_flow;
        Slot { key_end: None, layout: if is_flow { Layout::FlowInline } else { Layout::Block { column: 0 } } }
    }
}

/// The new text of a document.
pub(crate) struct Edited {
    pub(crate) text: String,
    /// Whether the edit only added ordinary lines between others, which cannot change what those mean.
    pub(crate) only_adds_lines: bool,
}

/// The old text, and the new one as far as it has been written.
pub(super) struct Editor<'a> {
    pub(super) text: &'a str,
    pub(super) markers: Markers<'a>,
    pub(super) anchored: &'a [Value],
    pub(super) spelling: Spelling,
    /// The new text so far.
    pub(super) out: String,
    /// The offset in `text` from which the next copy starts.
    pub(super) cursor: usize,
    /// What each anchor means at the end of `out`.
    pub(super) anchors: HashMap<&'a str, &'a Value>,
    pub(super) only_adds_lines: bool,
}

impl<'a> Editor<'a> {
    pub(super) fn new(original: Original<'a>) -> Self {
        let Original { text, root, anchored, is_json, .. } = original;
        Self {
            text,
            markers: Markers::of(text, root),
            anchored,
            spelling: Spelling::of(text, root, is_json),
            out: String::with_capacity(2 * text.len()),
            cursor: 0,
            anchors: HashMap::new(),
            only_adds_lines: !root.has_references && has_ordinary_lines(text),
        }
    }

    pub(super) fn finish(mut self) -> Edited {
        self.copy_to(self.text.len());
        Edited { text: self.out, only_adds_lines: self.only_adds_lines }
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// Copies the text from the cursor to an offset, unless the cursor is past that already.
    pub(super) fn copy_to(&mut self, offset: usize) {
        if offset > self.cursor {
            self.out.push_str(self.slice(self.cursor..offset));
            self.cursor = offset;
        }
    }

    /// Ends the new text's last line, if it has begun one.
    pub(super) fn end_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with(LINE_BREAKS) {
            self.out.push_str(self.spelling.line_break);
        }
    }

    /// Starts a new line, and indents it.
    pub(super) fn start_line(&mut self, column: usize) {
        self.end_line();
        self.out.extend(std::iter::repeat_n(' ', column));
    }
}

/// Whether all lines end with LF or CRLF, and none starts with a byte-order mark.
fn has_ordinary_lines(text: &str) -> bool {
    let has_lone_return = text.match_indices('\r').any(|(at, _)| text.as_bytes().get(at + 1) != Some(&b'\n'));
    !has_lone_return && (text.is_ascii() || !text.contains(['\u{85}', '\u{2028}', '\u{2029}', '\u{feff}']))
}
