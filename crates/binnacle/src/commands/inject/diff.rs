//! `inject --diff`: the edits as a unified diff of the input's own files.

mod hunks;
mod names;

use std::collections::HashSet;
use std::io::IsTerminal;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use binnacle_api::text::escape;
use serde_json::Value;

use self::hunks::Hunks;
use super::printer::Printer;
use crate::manifests::{File, Piece};
use crate::output::report;

/// Prints a patch for each file that changes.
pub struct Diff<'a> {
    files: &'a [File],
    /// The index of the file of the last changed piece.
    index: Option<usize>,
    /// The changes to that file, unless the input had it before.
    current: Option<FileDiff<'a>>,
    patched: HashSet<PathBuf>,
    /// A patch must have the files' very bytes, so only a terminal gets escapes.
    is_for_terminal: bool,
}

/// The changes to one file. Items of a List can share a line, so edits are joined until they make whole lines.
struct FileDiff<'a> {
    file: &'a File,
    hunks: Hunks<'a>,
    /// The old text that `edited` replaces. It starts at the start of a line.
    replaced: Range<usize>,
    edited: String,
    /// Where the last line of `replaced` ends.
    line_end: usize,
}

impl<'a> Diff<'a> {
    pub fn new(files: &'a [File]) -> Self {
        Self {
            files,
            index: None,
            current: None,
            patched: HashSet::new(),
            is_for_terminal: std::io::stdout().is_terminal(),
        }
    }

    /// Begins a file's patch. One that the input names twice gets one, since the second would not apply.
    fn start_file(&mut self, file: &'a File) {
        let path = names::path_in_patch(file);
        if path.clone().is_none_or(|path| self.patched.insert(path)) {
            self.current = Some(FileDiff::new(file, path.as_deref()));
        }
    }

    fn end_file(&mut self, out: &mut String) {
        if let Some(mut diff) = self.current.take() {
            diff.end_lines(out);
            diff.hunks.finish(out);
        }
    }

    fn escape_for_terminal(&self, out: &mut String) {
        if self.is_for_terminal {
            let escape_line = |line: &str| Vec::from_iter(line.split('\t').map(escape)).join("\t") + "\n";
            *out = out.lines().map(escape_line).collect();
        }
    }
}

impl Printer for Diff<'_> {
    fn add(&mut self, piece: &Piece<'_>, changed: Option<Value>, out: &mut String) -> Result<()> {
        let Some(changed) = changed else { return Ok(()) };
        if let Some(index) = self.files.element_offset(piece.file)
            && self.index.replace(index) != Some(index)
        {
            self.end_file(out);
            self.start_file(&self.files[index]);
        }
        if let Some(diff) = &mut self.current {
            let part = &piece.document.part;
            diff.replace(part.offset..part.offset + part.text.len(), &piece.edited_text(&changed)?, out);
        }
        self.escape_for_terminal(out);
        Ok(())
    }

    fn finish(&mut self, out: &mut String) {
        self.end_file(out);
        self.escape_for_terminal(out);
    }
}

impl<'a> FileDiff<'a> {
    fn new(file: &'a File, path: Option<&Path>) -> Self {
        let has_utf8_mark = file.marked_as == Some(encoding_rs::UTF_8);
        if file.marked_as.is_some() && !has_utf8_mark {
            report("warning", format_args!("{}: no patch applies to UTF-16; save the file as UTF-8", file.name));
        }
        if path.is_some_and(Path::is_absolute) {
            let remedy = "for a patch that applies, run this in a folder that has the file";
            report("warning", format_args!("{} is outside the working directory; {remedy}", file.name));
        }
        let header = names::header(&path.map_or(file.name.as_str().into(), Path::to_string_lossy));
        let hunks = Hunks::new(header, &file.text, has_utf8_mark);
        Self { file, hunks, replaced: 0..0, edited: String::new(), line_end: 0 }
    }

    /// Replaces a range of the file, which must come after those that were replaced before.
    fn replace(&mut self, range: Range<usize>, new_text: &str, out: &mut String) {
        let text = &self.file.text;
        if range.start >= self.line_end {
            self.end_lines(out);
            let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            self.replaced = line_start..line_start;
        }
        self.edited.extend([&text[self.replaced.end..range.start], new_text]);
        self.replaced.end = range.end;
        if text[..range.end].ends_with('\n') {
            self.line_end = range.end;
        } else if range.end > self.line_end {
            self.line_end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
        }
    }

    /// Completes the last edited line, and passes the edited lines on.
    fn end_lines(&mut self, out: &mut String) {
        let edited = std::mem::take(&mut self.edited) + &self.file.text[self.replaced.end..self.line_end];
        self.hunks.replace_lines(self.replaced.start..self.line_end, &edited, out);
    }
}
