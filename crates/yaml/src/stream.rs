//! A file's bytes to its documents, split as kubectl splits them.

use std::cell::OnceCell;

use serde_json::Value;

use crate::lines::Layout;
use crate::read::{AliasBudget, read, too_deep};
use crate::{BYTE_ORDER_MARK, Dialect, Error, MAX_BYTES, MAX_DEPTH, scalar};

/// One document of a file, with the text that it came from.
#[derive(Debug)]
pub struct Document<'a> {
    /// The `---` line before it, or nothing.
    pub separator: &'a str,
    /// Everything from there to the next separator, comments included.
    pub text: &'a str,
    /// Null for an empty document.
    pub value: Value,
    pub is_json: bool,
    lines_before: usize,
    layout: OnceCell<Layout>,
}

impl<'a> Document<'a> {
    fn new(separator: &'a str, text: &'a str, value: Value, lines_before: usize) -> Self {
        Self { separator, text, value, is_json: false, lines_before, layout: OnceCell::new() }
    }

    /// The file's line for a path of keys and list indexes.
    pub fn line_of(&self, path: &[String]) -> usize {
        self.lines_before + self.layout().lines.find(path)
    }

    /// An error for the first key that a mapping has twice. The value has the later one, as it has for kubectl.
    pub fn repeated_key(&self) -> Option<Error> {
        let key = self.layout().repeated.as_ref()?;
        Some(Error::at(self.lines_before + key.line, format!("the key {:?} is repeated", key.name)))
    }

    fn layout(&self) -> &Layout {
        // JSON is laid out by reading it as YAML, which has no surrogate pairs such as `\ud83d\ude00`.
        let of_json = || Layout::of(&self.text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"));
        self.layout.get_or_init(|| if self.is_json { of_json() } else { Layout::of(self.text) })
    }
}

/// Decodes UTF-8, or what a byte-order mark names: PowerShell writes UTF-16. The mark is dropped.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::at(1, format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let line_of = |character| 1 + line_feeds(text.split(character).next().unwrap_or_default());
    if is_malformed {
        let cause = format!("this is not {}; save the file as UTF-8", encoding.name());
        return Err(Error::at(line_of(char::REPLACEMENT_CHARACTER), cause));
    }
    if text.contains('\0') {
        return Err(Error::at(line_of('\0'), "a NUL character; if this is a text file, save it as UTF-8"));
    }
    Ok(text.into_owned())
}

fn line_feeds(text: &str) -> usize {
    text.bytes().filter(|byte| *byte == b'\n').count()
}

/// Reads YAML documents, or JSON values one after another. Their texts and separators add up to `text`.
pub fn documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text, 0);
    }
    let mut found = Vec::new();
    let Err(as_json) = json_documents(text, &mut found) else { return Ok(found) };
    // YAML in flow style starts alike. So kubectl goes on in YAML from where JSON fails, unless two values were JSON.
    let mut lines_before = 0;
    let mut rest = text;
    match &mut found[..] {
        [] => {}
        [first] => {
            // It keeps its text, like the other documents of a YAML file.
            first.is_json = false;
            lines_before = line_feeds(first.text);
            rest = &text[first.text.len()..];
        }
        _ => return Err(as_json),
    }
    // If neither can read it, whichever got further is the one that was meant.
    let further = |as_yaml: Error| if as_yaml.line > as_json.line { as_yaml } else { as_json };
    found.extend(yaml_documents(rest, lines_before).map_err(further)?);
    Ok(found)
}

/// Adds values to `found` until the text ends or is not JSON.
fn json_documents<'a>(text: &'a str, found: &mut Vec<Document<'a>>) -> Result<(), Error> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut start, mut lines_before) = (0, 0);
    while let Some(value) = values.next() {
        let mut value = value.map_err(|error| match error.to_string() {
            cause if cause.starts_with("recursion limit") => Error::at(error.line(), too_deep()),
            cause => Error::at(error.line(), cause),
        })?;
        if depth(&value) > MAX_DEPTH {
            return Err(Error::at(lines_before + 1, too_deep()));
        }
        make_whole_floats_integers(&mut value);
        // It takes the blank space after it, but not the indentation of what follows.
        let rest = &text[values.byte_offset()..];
        let blank = &rest[..rest.len() - rest.trim_start().len()];
        let taken = blank.rfind('\n').filter(|_| blank.len() < rest.len()).map_or(blank.len(), |at| at + 1);
        let end = values.byte_offset() + taken;
        found.push(Document { is_json: true, ..Document::new("", &text[start..end], value, lines_before) });
        lines_before += line_feeds(&text[start..end]);
        start = end;
    }
    Ok(())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn make_whole_floats_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_floats_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_floats_integers),
        Value::Number(number) if number.is_f64() => *value = scalar::float_value(number.as_f64().unwrap_or_default()),
        _ => {}
    }
}

/// `lines_above` is how many lines of the file come before `text`.
fn yaml_documents(text: &str, lines_above: usize) -> Result<Vec<Document<'_>>, Error> {
    let mut budget = AliasBudget::for_input(text);
    let mut found = Vec::new();
    let mut finish = |separator, body, lines_before| -> Result<(), Error> {
        // Files joined with `cat` bring their byte-order marks along.
        let body = str::trim_start_matches(body, BYTE_ORDER_MARK);
        let value = if is_only_ended(body) {
            Value::Null
        } else {
            read(body, Dialect::Kubectl, &mut budget)
                .map_err(|error| Error::at(lines_before + error.line, error.cause + hint(body)))?
        };
        found.push(Document::new(separator, body, value, lines_before));
        Ok(())
    };
    let (mut separator, mut start, mut lines_before, mut offset) = ("", 0, lines_above, 0);
    let mut after_directive = false;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let unmarked = line.trim_start_matches(BYTE_ORDER_MARK);
        if is_separator(unmarked) && !after_directive {
            if offset > 0 {
                finish(separator, &text[start..offset], lines_before)?;
            }
            (separator, start, lines_before) = (unmarked, offset + line.len(), lines_above + index + 1);
        }
        after_directive = unmarked.starts_with("%YAML") || unmarked.starts_with("%TAG");
        offset += line.len();
    }
    finish(separator, &text[start..], lines_before)?;
    Ok(found)
}

/// Whether a document is empty and ends with `...`, which the parser takes only after the `---` that is cut off here.
fn is_only_ended(body: &str) -> bool {
    let content = body.lines().map(|line| line.split(" #").next().unwrap_or_default().trim_end());
    content.filter(|line| !line.is_empty() && !line.starts_with('#')).eq(["..."])
}

/// Causes that cannot be seen in an editor.
fn hint(text: &str) -> &'static str {
    if text.contains(":\u{a0}") {
        " (a colon is followed by a no-break space, not a plain one)"
    } else if text.contains('\r') && !text.contains('\n') {
        " (the lines end with CR alone; save the file with LF or CRLF)"
    } else {
        ""
    }
}

fn is_separator(line: &str) -> bool {
    line.strip_prefix("---").map(str::trim).is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}
