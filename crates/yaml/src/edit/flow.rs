//! Adds, removes and moves the entries of a list or a mapping that is written in brackets or braces, as JSON is.

use super::editor::Editor;
use super::layout::Layout;
use super::plan::{self, Step};
use crate::outline::{Collection, Node};
use crate::text::{LINE_BREAKS, comments, from, next_token};

/// The text between two entries, or between an entry and a bracket, without its comma.
struct Gap {
    /// What stands on the line of the entry before it, such as a comment. It goes wherever that entry goes.
    trailing: String,
    /// The rest, which goes with the entry after it. If it has a line break, it starts with one.
    leading: String,
    has_comma: bool,
}

impl Gap {
    fn new(text: &str) -> Self {
        let token = next_token(text, 0);
        let after_comma = from(text, token).strip_prefix(',');
        let mut trailing = after_comma.map_or_else(|| text.to_owned(), |after| [&text[..token], after].concat());
        let leading = trailing.split_off(trailing.find(LINE_BREAKS).unwrap_or(0));
        Self { trailing, leading, has_comma: after_comma.is_some() }
    }
}

impl<'a> Editor<'a> {
    /// Writes the entries that the steps name. If that cannot be done, it changes nothing and returns false.
    pub(super) fn rearrange_flow(
        &mut self,
        node: &Node,
        collection: &'a Collection,
        steps: &[Step<'a, '_>],
        layout: Layout,
    ) -> bool {
        let entries = &collection.entries;
        // An empty one has no style to follow, and the mapping in `[a: b]` has no braces.
        let bracket = if collection.is_list { '[' } else { '{' };
        if entries.is_empty() || !from(self.text, collection.opening).starts_with(bracket) {
            return false;
        }
        self.only_adds_lines = false;

        // Gap `n` is the one before entry `n`, and the last is the one before the closing bracket.
        let closing = node.span.end.saturating_sub(1);
        let gap_starts = [collection.opening + 1].into_iter().chain(entries.iter().map(|entry| entry.value.span.end));
        let gap_ends = entries.iter().map(|entry| entry.start()).chain([closing]);
        let gaps: Vec<Gap> = gap_starts.zip(gap_ends).map(|(start, end)| Gap::new(self.slice(start..end))).collect();
        let last_gap = &gaps[entries.len()];

        let entries_start_lines = gaps[entries.len() - 1].leading.starts_with(LINE_BREAKS);

        self.copy_to(collection.opening + 1);
        let mut trailing = gaps[0].trailing.as_str();
        for (position, step) in steps.iter().enumerate() {
            let own = step.index().map(|index| gaps[index].leading.as_str());
            let leading = match (own, layout) {
                (Some(own), _) if own.starts_with(LINE_BREAKS) || step.index() == Some(position) => own.to_owned(),
                (_, Layout::FlowLines { column }) if entries_start_lines => {
                    format!("{}{:column$}", self.spelling.line_break, "")
                }
                _ if position == 0 => String::new(),
                _ => " ".into(),
            };
            self.write_gap(trailing, &leading);
            trailing = step.index().map_or("", |index| &gaps[index + 1].trailing);
            self.flow_entry(collection, step, layout);
            if position + 1 < steps.len() || last_gap.has_comma {
                // To kubectl, a colon right before a comma is part of the key.
                self.out.push_str(if self.out.ends_with(':') { " ," } else { "," });
            }
        }

        let mut last_leading = String::new();
        for (index, entry) in plan::removed(steps, collection) {
            let inside = self.comments_around(entry.nodes(), entry.start()..entry.value.span.end);
            for comment in comments(&gaps[index].leading).chain(inside).chain(comments(&gaps[index + 1].trailing)) {
                last_leading += &format!(" {comment}{}", self.spelling.line_break);
            }
        }
        self.write_gap(trailing, &(last_leading + &last_gap.leading));
        self.cursor = closing;
        true
    }

    fn flow_entry(&mut self, collection: &'a Collection, step: &Step<'a, '_>, layout: Layout) {
        if let Step::Add { key, value } = *step {
            self.out += &self.spelling.flow_entry(key, value, layout);
        } else if let Some(entry) = step.index().and_then(|index| collection.entries.get(index)) {
            self.cursor = entry.start();
            self.kept_entry(collection, step, layout);
            self.copy_to(entry.value.span.end);
        }
    }

    /// Writes the text between two entries, which may not have been neighbours before.
    fn write_gap(&mut self, trailing: &str, leading: &str) {
        self.out.push_str(trailing);
        // A comment would run on into the next entry.
        if trailing.contains('#') && !leading.starts_with(LINE_BREAKS) {
            self.start_line(1);
        }
        self.out.push_str(leading);
    }
}
