//! JSON values one after another, as kubectl reads them.

use serde_json::Value;

use crate::outline::{self, Node};
use crate::{Dialect, Error, MAX_DEPTH, scalar, syntax, too_deep};

/// Reads one value.
pub(crate) fn read(text: &str) -> Result<Value, Error> {
    let mut value = serde_json::from_str(text).map_err(explain)?;
    if depth(&value) > MAX_DEPTH {
        return Err(Error::at(1, too_deep()));
    }
    make_whole_floats_integers(&mut value);
    Ok(value)
}

/// Finds the nodes of a value that has been read, by reading it again as YAML. Almost all JSON is YAML too.
pub(crate) fn outline(text: &str) -> Option<Node> {
    // YAML has no surrogate pairs such as `\ud83d\ude00`, and no tab before the first brace. The offsets stay the same.
    let text = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0").replace('\t', " ");
    let mut builder = outline::Builder::new(&text);
    let parsed = syntax::for_each_event(&text, Dialect::Kubectl, |event, span| {
        builder.add_event(&event, span);
        Ok(())
    });
    parsed.ok().and(builder.into_root())
}

pub(crate) fn explain(error: serde_json::Error) -> Error {
    let cause = error.to_string();
    Error::at(error.line(), if cause.starts_with("recursion limit") { too_deep() } else { cause })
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
