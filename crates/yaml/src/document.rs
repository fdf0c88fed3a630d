//! One document of a file.

use std::cell::OnceCell;

use serde_json::Value;

use crate::Error;
use crate::lines::Layout;

/// One document of a file, with the text that it came from.
#[derive(Debug)]
pub struct Document<'a> {
    /// The `---` line before it, or nothing.
    pub separator: &'a str,
    /// Everything from there to the next separator, comments included.
    pub text: &'a str,
    /// Its content, which is null for an empty document.
    pub value: Value,
    /// Whether it comes from a file of JSON values.
    pub is_json: bool,
    /// How many lines of the file come before `text`.
    lines_before: usize,
    layout: OnceCell<Layout>,
}

impl<'a> Document<'a> {
    pub(crate) fn yaml(separator: &'a str, text: &'a str, value: Value, lines_before: usize) -> Self {
        Self { separator, text, value, is_json: false, lines_before, layout: OnceCell::new() }
    }

    pub(crate) fn json(text: &'a str, value: Value, lines_before: usize) -> Self {
        Self { separator: "", text, value, is_json: true, lines_before, layout: OnceCell::new() }
    }

    /// The file's line for a path of keys and list indexes, or that of its nearest ancestor that is written out.
    pub fn line_of(&self, path: &[String]) -> usize {
        self.lines_before + self.layout().lines.find(path)
    }

    /// An error for the first key that a mapping has twice. The value has the later one, as it has for kubectl.
    pub fn repeated_key(&self) -> Option<Error> {
        let key = self.layout().repeated.as_ref()?;
        Some(Error::at(self.lines_before + key.line, format!("the key {:?} is repeated", key.name)))
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            if self.is_json {
                // JSON is laid out by reading it as YAML, which has no surrogate pairs such as `\ud83d\ude00`.
                Layout::of(&self.text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"))
            } else {
                Layout::of(self.text)
            }
        })
    }
}
