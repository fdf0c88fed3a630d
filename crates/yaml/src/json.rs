//! JSON values one after another, as kubectl reads them.

use serde_json::Value;

use crate::document::Document;
use crate::{Error, MAX_DEPTH, count_line_feeds, scalar, too_deep};

/// Adds values to `found` until the text ends or is not JSON. Those before an error stay in `found`.
pub(crate) fn read_documents<'a>(text: &'a str, found: &mut Vec<Document<'a>>) -> Result<(), Error> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut start = 0;
    let mut lines_before = 0;
    while let Some(value) = values.next() {
        let mut value = value.map_err(explain)?;
        if depth(&value) > MAX_DEPTH {
            return Err(Error::at(lines_before + 1, too_deep()));
        }
        make_whole_floats_integers(&mut value);
        let end = values.byte_offset() + trailing_space(&text[values.byte_offset()..]);
        found.push(Document::json(&text[start..end], value, lines_before));
        lines_before += count_line_feeds(&text[start..end]);
        start = end;
    }
    Ok(())
}

fn explain(error: serde_json::Error) -> Error {
    let cause = error.to_string();
    Error::at(error.line(), if cause.starts_with("recursion limit") { too_deep() } else { cause })
}

/// How many bytes of the text after a value belong to its document: the blank space, but not the next one's
/// indentation.
fn trailing_space(after: &str) -> usize {
    let following = after.trim_start();
    let blank = &after[..after.len() - following.len()];
    match blank.rfind('\n') {
        Some(last_line_feed) if !following.is_empty() => last_line_feed + 1,
        _ => blank.len(),
    }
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
