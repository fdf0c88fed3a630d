//! Adds, removes and moves the entries of a list or a mapping that is written by indentation.
//!
//! An entry is a run of whole lines. The comments above it and those indented under it go wherever it goes.

use std::ops::Range;

use super::editor::Editor;
use super::layout::Layout;
use super::plan::{self, Step};
use crate::outline::{Collection, Entry};
use crate::text::{LINE_BREAKS, end_of_line, indentation, line_after, line_before, line_start, next_line};

impl<'a> Editor<'a> {
    /// Writes the entries that the steps name. If that cannot be done, it changes nothing and returns false.
    pub(super) fn rearrange_block(
        &mut self,
        collection: &'a Collection,
        steps: &[Step<'a, '_>],
        column: usize,
    ) -> bool {
        let mut steps = steps.to_vec();
        // The first entry may share its line with the dash of a list around it, and must then stay first.
        let shares_line = indentation(line_before(self.text, collection.opening)) < column;
        if shares_line && !collection.is_list {
            let new_before_it = steps.iter().take_while(|step| step.index().is_none()).count();
            steps.rotate_left(new_before_it);
        }
        if steps.is_empty() || (shares_line && steps[0].index() != Some(0)) {
            return false;
        }

        // Entry `n` is the text from bound `n` to the next bound.
        let mut bounds =
            vec![if shares_line { collection.opening } else { comments_above(self.text, collection.opening) }];
        bounds.extend(collection.entries.iter().map(|entry| comments_under(self.text, entry.value.span.end, column)));
        if !collection.is_list && column > 0 {
            // A comment after the last field cannot be about a next one. It may be an item of its list that is turned off.
            bounds[collection.entries.len()] = comments_under(self.text, bounds[collection.entries.len()], column - 1);
        }

        self.copy_to(bounds[0]);
        let mut removed = plan::removed(&steps, collection).into_iter().peekable();
        for step in &steps {
            if let Step::Add { key, value } = *step {
                let lines = self.markers.add_to(self.spelling.block_entry(key, value, column));
                self.start_line(column);
                self.out.push_str(&lines);
                // A block scalar would take in the comments that follow it, if they are indented.
                self.only_adds_lines &= !lines.contains('|');
            } else if let Some(index) = step.index() {
                while let Some((earlier, entry)) = removed.next_if(|(earlier, _)| *earlier < index) {
                    self.keep_comments(entry, bounds[earlier]..bounds[earlier + 1], column);
                }
                if index > 0 {
                    self.end_line();
                }
                self.cursor = bounds[index];
                self.kept_entry(collection, step, Layout::Block { column });
                self.copy_to(bounds[index + 1]);
            }
        }
        for (index, entry) in removed {
            self.keep_comments(entry, bounds[index]..bounds[index + 1], column);
        }
        self.cursor = bounds[collection.entries.len()];
        self.only_adds_lines &= steps.iter().filter_map(Step::index).eq(0..collection.entries.len());
        true
    }

    /// Writes the comments in the lines of a removed entry, each on a line of its own.
    fn keep_comments(&mut self, entry: &'a Entry, lines: Range<usize>, column: usize) {
        for comment in self.comments_around(entry.nodes(), lines) {
            self.start_line(column);
            self.out.push_str(comment);
            self.end_line();
        }
    }
}

/// Where the comment lines right above the line of an offset start. With none, that is the start of its own line.
fn comments_above(text: &str, offset: usize) -> usize {
    let mut start = line_start(text, offset);
    loop {
        let above = text.get(..start).unwrap_or_default();
        let Some(above) = above.strip_suffix("\r\n").or_else(|| above.strip_suffix(LINE_BREAKS)) else { return start };
        let line = line_before(above, above.len());
        if !line.trim_start().starts_with('#') {
            return start;
        }
        start = above.len() - line.len();
    }
}

/// Where an entry's lines end: after the line of its value's end, and after the comments that are indented under it.
fn comments_under(text: &str, value_end: usize, column: usize) -> usize {
    let mut end = end_of_line(text, value_end);
    let mut offset = end;
    while offset < text.len() {
        let line = line_after(text, offset);
        offset = next_line(text, offset);
        if line.trim_start().starts_with('#') && indentation(line) > column {
            end = offset;
        } else if !line.trim().is_empty() {
            break;
        }
    }
    end
}
