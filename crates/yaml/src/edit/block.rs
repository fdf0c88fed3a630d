//! Adds, removes and moves the entries of a list or a mapping that is written by indentation.
//!
//! An entry is a run of whole lines. The comments above it and those indented under it go wherever it goes.

use super::plan::{self, Step};
use super::{Editor, Layout};
use crate::outline::Collection;
use crate::text::{LINE_BREAKS, end_of_line, indentation, line_after, line_before, next_line};

/// The column of a collection's keys or dashes.
pub(super) fn column(text: &str, collection: &Collection) -> usize {
    line_before(text, collection.opening).len()
}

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
        self.copy_to(bounds[0]);
        for step in &steps {
            if let Step::Add { key, value } = *step {
                let lines = self.spelling.block_entry(key, value, column);
                self.start_line(column);
                self.out.push_str(&lines);
                // A block scalar would take in the comments that follow it, if they are indented.
                self.only_adds_lines &= !lines.contains('|');
            } else if let Some(index) = step.index() {
                if index > 0 {
                    self.end_line();
                }
                self.cursor = bounds[index];
                self.kept_entry(collection, step, Layout::Block { column });
                self.copy_to(bounds[index + 1]);
            }
        }
        for (index, entry) in plan::removed(&steps, collection) {
            for comment in self.comments_around(entry.nodes(), bounds[index]..bounds[index + 1]) {
                self.start_line(column);
                self.out.push_str(comment);
                self.end_line();
            }
        }
        self.cursor = bounds[collection.entries.len()];
        self.only_adds_lines &= steps.iter().filter_map(Step::index).eq(0..collection.entries.len());
        true
    }
}

/// Where the comment lines right above the line of an offset start. With none, that is the start of its own line.
fn comments_above(text: &str, offset: usize) -> usize {
    let mut start = offset - line_before(text, offset).len();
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
    let mut line_start = end;
    while line_start < text.len() {
        let line = line_after(text, line_start);
        line_start = next_line(text, line_start);
        if line.trim_start().starts_with('#') && indentation(line) > column {
            end = line_start;
        } else if !line.trim().is_empty() {
            break;
        }
    }
    end
}
