//! A file's bytes to its documents, split as kubectl splits them.

use std::cell::OnceCell;

use serde_json::Value;

use crate::lines::Lines;
use crate::read::{AliasBudget, read, too_deep};
use crate::{Dialect, Error, MAX_BYTES, MAX_DEPTH};

const BYTE_ORDER_MARK: char = '\u{feff}';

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
    lines: OnceCell<Lines>,
}

impl<'a> Document<'a> {
    fn new(separator: &'a str, text: &'a str, value: Value, lines_before: usize) -> Self {
        Self { separator, text, value, is_json: false, lines_before, lines: OnceCell::new() }
    }

    /// The file's line for a path of keys and list indexes.
    pub fn line_of(&self, path: &[String]) -> usize {
        self.lines_before + self.lines.get_or_init(|| Lines::of(self.text)).find(path)
    }
}

/// Decodes UTF-8, or UTF-16 as PowerShell writes it, and drops the byte-order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::at(1, format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            Error::at(1 + line_breaks(valid), "this is not UTF-8 or UTF-16; save the file as UTF-8")
        })?,
    };
    if let Some(at) = text.find('\0') {
        return Err(Error::at(1 + line_breaks(&text.as_bytes()[..at]), "a NUL character; this is not a text file"));
    }
    if text.starts_with(BYTE_ORDER_MARK) {
        text.remove(0);
    }
    Ok(text)
}

fn line_breaks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    let broken = |text: &str| Error::at(1 + line_breaks(text.as_bytes()), "broken UTF-16; save the file as UTF-8");
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| broken(&text))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(broken(&text)) }
}

/// Reads YAML documents, or JSON values one after another. Their texts and separators add up to `text`.
pub fn documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text);
    }
    // YAML in flow style starts alike. Whichever reading got further is the one that was meant.
    json_documents(text).or_else(|as_json| {
        yaml_documents(text).map_err(|as_yaml| if as_yaml.line > as_json.line { as_yaml } else { as_json })
    })
}

fn json_documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut found, mut start, mut lines_before) = (Vec::new(), 0, 0);
    while let Some(value) = values.next() {
        let value = value.map_err(|error| match error.to_string() {
            cause if cause.starts_with("recursion limit") => Error::at(error.line(), too_deep()),
            cause => Error::at(error.line(), cause),
        })?;
        if depth(&value) > MAX_DEPTH {
            return Err(Error::at(lines_before + 1, too_deep()));
        }
        let end = text.len() - text[values.byte_offset()..].trim_start().len();
        found.push(Document { is_json: true, ..Document::new("", &text[start..end], value, lines_before) });
        lines_before += line_breaks(&text.as_bytes()[start..end]);
        start = end;
    }
    Ok(found)
}

fn yaml_documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    let mut budget = AliasBudget::for_input(text);
    let mut found = Vec::new();
    let mut finish = |separator, body, lines_before| -> Result<(), Error> {
        // Files joined with `cat` bring their byte-order marks along.
        let body = str::trim_start_matches(body, BYTE_ORDER_MARK);
        let value = read(body, Dialect::Kubectl, &mut budget)
            .map_err(|error| Error::at(lines_before + error.line, error.cause + hint(body)))?;
        found.push(Document::new(separator, body, value, lines_before));
        Ok(())
    };
    let (mut separator, mut start, mut lines_before, mut offset) = ("", 0, 0, 0);
    let mut after_directive = false;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let unmarked = line.trim_start_matches(BYTE_ORDER_MARK);
        if is_separator(unmarked) && !after_directive {
            if offset > 0 {
                finish(separator, &text[start..offset], lines_before)?;
            }
            (separator, start, lines_before) = (unmarked, offset + line.len(), index + 1);
        }
        after_directive = unmarked.starts_with("%YAML") || unmarked.starts_with("%TAG");
        offset += line.len();
    }
    finish(separator, &text[start..], lines_before)?;
    Ok(found)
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
