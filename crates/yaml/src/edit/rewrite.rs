//! Writes a node anew, where no edit inside it gives the wanted value. Its anchor and its comments stay.

use std::ops::Range;

use libyaml_safer::ScalarStyle;
use serde_json::Value;

use super::editor::Editor;
use super::layout::{Layout, Slot};
use crate::outline::{Entry, Node, Shape};
use crate::text::{LINE_BREAKS, after_colon, comments, end_of_line, from, line_after, line_before, next_token};

impl<'a> Editor<'a> {
    /// Replaces a node with `wanted`.
    pub(super) fn rewrite(&mut self, node: &'a Node, slot: Slot, wanted: &Value) {
        self.only_adds_lines = false;
        let takes_lines = matches!(slot.layout, Layout::Block { .. }) && has_entries(wanted);
        let start = self.copy_to_value(node, slot);
        // The new value may end in a block scalar, which no comment can follow on its line.
        let end = if takes_lines { end_of_line(self.text, node.span.end) } else { node.span.end };
        let comments = self.comments_around([node].into_iter(), start..end);
        self.cursor = end.max(start);

        let column = self.column_for_value(slot, wanted);
        if let Some(anchor) = &node.anchor {
            self.write_word(&format!("&{}", anchor.name));
        }
        for (index, comment) in comments.iter().enumerate() {
            if index > 0 {
                self.start_line(column);
            }
            self.write_word(comment);
        }
        let must_leave_line = takes_lines && (slot.key_end.is_some() || node.anchor.is_some());
        if must_leave_line || !comments.is_empty() {
            self.start_line(column);
        }

        if takes_lines {
            let lines = self.markers.add_to(self.spelling.block_value(wanted, column));
            return self.write_word(&lines);
        }
        let quotes = if let Shape::Scalar(style) = node.shape { style } else { ScalarStyle::Plain };
        self.write_word(&self.spelling.inline_value(wanted, quotes, slot.layout));
        // A block scalar's line break is part of it, and has gone with it.
        if self.slice(start..end).ends_with(LINE_BREAKS) {
            self.end_line();
        }
    }

    /// Copies the text up to where a new value can start, and returns that offset.
    fn copy_to_value(&mut self, node: &Node, slot: Slot) -> usize {
        let Some(key_end) = slot.key_end else {
            self.copy_to(node.span.start);
            return node.span.start;
        };
        let after_colon = after_colon(self.text, key_end);
        self.copy_to(after_colon.unwrap_or(key_end));
        if after_colon.is_none() {
            self.out.push(':');
        }
        after_colon.unwrap_or(key_end)
    }

    /// The column in which a value goes on, if it needs more lines than the one that has been begun.
    fn column_for_value(&self, slot: Slot, wanted: &Value) -> usize {
        match slot.layout {
            Layout::Block { column } if slot.key_end.is_some() => self.spelling.column_under_key(column, wanted),
            Layout::Block { .. } => line_before(&self.out, self.out.len()).len() + usize::from(self.out.ends_with('-')),
            Layout::FlowLines { column } => column + 2,
            Layout::FlowInline => 2,
        }
    }

    /// Adds text, with a space before it if it would touch a colon, a dash or an anchor.
    fn write_word(&mut self, word: &str) {
        if self.out.ends_with(|last: char| !last.is_whitespace() && !matches!(last, '[' | '{')) {
            self.out.push(' ');
        }
        self.out.push_str(word);
    }

    /// The comments in a range of the text, which must hold these nodes and no others.
    pub(super) fn comments_around(&self, nodes: impl Iterator<Item = &'a Node>, range: Range<usize>) -> Vec<&'a str> {
        let mut scalars = Vec::new();
        nodes.for_each(|node| self.find_scalars(node, &mut scalars));
        let gap_starts = [range.start].into_iter().chain(scalars.iter().map(|scalar| scalar.end));
        let gap_ends = scalars.iter().map(|scalar| scalar.start).chain([range.end]);
        gap_starts.zip(gap_ends).flat_map(|(start, end)| comments(self.slice(start..end))).collect()
    }

    /// Adds the text of each scalar in a node, since a `#` there starts no comment.
    fn find_scalars(&self, node: &Node, found: &mut Vec<Range<usize>>) {
        let Shape::Scalar(style) = node.shape else {
            return node.entries().iter().flat_map(Entry::nodes).for_each(|inner| self.find_scalars(inner, found));
        };
        // A comment may follow the scalar's anchor or tag, and the first line of a block scalar.
        let mut start = node.span.start;
        while start < node.span.end && from(self.text, start).starts_with(['&', '!']) {
            let property = from(self.text, start).split(char::is_whitespace).next().unwrap_or_default();
            start = next_token(self.text, start + property.len());
        }
        if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
            start += line_after(self.text, start).len();
        }
        found.push(start.min(node.span.end)..node.span.end);
    }
}

fn has_entries(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|fields| !fields.is_empty())
}
