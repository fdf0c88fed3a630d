//! Writes the hunks of a unified diff as the changes to a file arrive, so that its new text is never held whole.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// How many unchanged lines stand on each side of a change.
const CONTEXT_LINES: usize = 3;
/// After this long on one document, the diff settles for a result that is not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// The diff of one file.
pub struct Hunks<'a> {
    /// The lines that name the file, until the first hunk is written.
    header: String,
    old_text: &'a str,
    /// Whether the file has a byte-order mark before `old_text`.
    has_mark: bool,
    /// How far the old text has been dealt with.
    offset: usize,
    /// How many lines each side has before that point.
    lines: Sides,
    open: Option<Hunk>,
}

/// A count for the old file and one for the new.
#[derive(Clone, Copy, Default)]
struct Sides {
    old: usize,
    new: usize,
}

/// A hunk that a nearby change could still join.
struct Hunk {
    lines_before: Sides,
    body: String,
}

impl<'a> Hunks<'a> {
    pub fn new(header: String, old_text: &'a str, has_mark: bool) -> Self {
        Self { header, old_text, has_mark, offset: 0, lines: Sides::default(), open: None }
    }

    /// Replaces whole lines of the old text, which must come after those that were replaced before.
    pub fn replace_lines(&mut self, range: Range<usize>, new_text: &str, out: &mut String) {
        let old = Vec::from_iter(self.old_text[range.clone()].split_inclusive('\n'));
        let new = Vec::from_iter(new_text.split_inclusive('\n'));
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        let changes = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);

        let mut offset = range.start;
        for (tag, old_lines, new_lines) in changes.iter().map(|change| change.as_tag_tuple()) {
            if tag != DiffTag::Equal {
                self.skip_to(offset, out);
                old[old_lines.clone()].iter().for_each(|line| self.add_line('-', line));
                new[new_lines].iter().for_each(|line| self.add_line('+', line));
            }
            offset += old[old_lines].iter().map(|line| line.len()).sum::<usize>();
        }
    }

    /// Writes the last hunk.
    pub fn finish(mut self, out: &mut String) {
        self.close(out);
    }

    /// Passes over the unchanged lines before a change, and leaves a hunk open for it.
    fn skip_to(&mut self, offset: usize, out: &mut String) {
        let old_text = self.old_text;
        let is_far = old_text[self.offset..offset].split_inclusive('\n').nth(2 * CONTEXT_LINES).is_some();
        if is_far {
            self.close(out);
        }
        if self.open.is_none() {
            let mut skipped = old_text[self.offset..offset].split_inclusive('\n');
            skipped.nth_back(CONTEXT_LINES - 1);
            skipped.for_each(|line| self.add_line(' ', line));
            self.open = Some(Hunk { lines_before: self.lines, body: String::new() });
        }
        old_text[self.offset..offset].split_inclusive('\n').for_each(|line| self.add_line(' ', line));
    }

    /// Counts a line, and adds it to the open hunk if there is one.
    fn add_line(&mut self, sign: char, line: &str) {
        let (is_old, is_new) = (sign != '+', sign != '-');
        if let Some(Hunk { body, .. }) = &mut self.open {
            body.push(sign);
            let is_first_line = if is_old { self.lines.old == 0 } else { self.lines.new == 0 };
            if is_first_line && self.has_mark {
                body.push('\u{feff}');
            }
            body.push_str(line);
            if !line.ends_with('\n') {
                body.push_str("\n\\ No newline at end of file\n");
            }
        }
        self.lines.old += usize::from(is_old);
        self.lines.new += usize::from(is_new);
        self.offset += if is_old { line.len() } else { 0 };
    }

    /// Writes the open hunk, with the unchanged lines after it.
    fn close(&mut self, out: &mut String) {
        if self.open.is_some() {
            let following = self.old_text[self.offset..].split_inclusive('\n');
            following.take(CONTEXT_LINES).for_each(|line| self.add_line(' ', line));
        }
        let Some(Hunk { lines_before: before, body }) = self.open.take() else { return };
        let (old_count, new_count) = (self.lines.old - before.old, self.lines.new - before.new);
        *out += &std::mem::take(&mut self.header);
        *out += &format!("@@ -{},{old_count} +{},{new_count} @@\n{body}", before.old + 1, before.new + 1);
    }
}
