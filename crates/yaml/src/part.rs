//! The text of one document, or of one item of a List, before it is read.

use std::rc::Rc;

use serde_json::Value;

use crate::alias::AliasBudget;
use crate::outline::Shape;
use crate::read::{Outlined, read_outlined};
use crate::{Error, json, too_deep};

/// A piece of a file that can be read by itself.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    /// The `---` line before a document, or nothing. For an item of a List, all that stands between it and the last.
    pub separator: &'a str,
    /// Everything from there to the next separator, comments included.
    pub text: &'a str,
    /// Where `text` starts in the file.
    pub offset: usize,
    /// Whether the whole file is JSON values.
    pub is_in_json_file: bool,
    /// How many lines of the file come before `text`.
    pub(crate) lines_before: usize,
    pub(crate) syntax: Syntax,
    /// Why the file is not JSON, if it starts as if it were.
    pub(crate) json_error: Option<Rc<Error>>,
}

/// How the text of a part is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Yaml,
    /// The lines of one item of a YAML list, with its dash.
    BlockItem,
    /// One item of a YAML list in brackets.
    FlowItem,
}

impl Part<'_> {
    /// Whether one of its keys or values could be one of these words of letters. This reads nothing, and
    /// errs only by saying yes.
    pub fn may_have(&self, words: &[&str]) -> bool {
        // The commonest escapes can neither make a letter nor join two lines.
        let has_escape = || {
            let escaped = self.text.split('\\').skip(1);
            escaped.filter_map(|after| after.chars().next()).any(|next| !matches!(next, '"' | 'n' | 't' | '.' | ' '))
        };
        // With a tag, the word may be in base64.
        let has_tag = || ["!!", "!<", "%TAG"].iter().any(|start| self.text.contains(start));
        words.iter().any(|word| self.text.contains(word)) || has_escape() || has_tag()
    }

    /// Turns an error in `text` into one in the file.
    pub(crate) fn locate(&self, error: Error) -> Error {
        let error = Error::at(self.lines_before + error.line, error.cause + hint(self.text));
        match &self.json_error {
            // If neither JSON nor YAML can read the file, whichever got further is the one that was meant.
            Some(json_error) if json_error.line >= error.line && error.cause != too_deep() => Error::clone(json_error),
            _ => error,
        }
    }
}

impl Syntax {
    pub(crate) fn read(self, text: &str, budget: &mut AliasBudget) -> Result<Outlined, Error> {
        match self {
            Self::Json => Ok(Outlined { value: json::read(text)?, ..Outlined::default() }),
            Self::Yaml if has_only_end_marker(text) => Ok(Outlined::default()),
            Self::Yaml | Self::FlowItem => read_outlined(text, budget),
            Self::BlockItem => {
                only_item(read_outlined(text, budget)?).ok_or_else(|| Error::at(1, "this is not one item of a list"))
            }
        }
    }
}

/// The item of a list that has one.
fn only_item(list: Outlined) -> Option<Outlined> {
    let (Value::Array(items), Shape::Collection(written)) = (list.value, list.root?.shape) else { return None };
    let [value] = items.try_into().ok()?;
    let root = written.entries.into_iter().next().map(|entry| entry.value);
    Some(Outlined { value, root, anchored: list.anchored })
}

/// Whether a document is empty and ends with `...`, which the parser takes only after the `---` that is cut off here.
fn has_only_end_marker(body: &str) -> bool {
    let content = body.lines().map(|line| line.split(" #").next().unwrap_or_default().trim_end());
    content.filter(|line| !line.is_empty() && !line.starts_with('#')).eq(["..."])
}

/// An addition to an error, for causes that cannot be seen in an editor.
fn hint(text: &str) -> &'static str {
    if text.contains(":\u{a0}") {
        " (a colon is followed by a no-break space, not a plain one)"
    } else if text.contains('\r') && !text.contains('\n') {
        " (the lines end with CR alone; save the file with LF or CRLF)"
    } else {
        ""
    }
}
