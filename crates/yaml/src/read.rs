//! One YAML document to a value.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use granit_parser::{ErrorKind, Event, ScalarStyle, Tag};
use serde_json::{Map, Value};

use crate::scalar::{self, Plain};
use crate::{Dialect, Error, MAX_DEPTH};

/// Reads text that holds at most one document. An empty one is null.
pub fn parse(text: &str, dialect: Dialect) -> Result<Value, Error> {
    read(text.trim_start_matches('\u{feff}'), dialect, &mut AliasBudget::for_input(text))
}

/// As [`parse`], for text from someone who may not take much memory: aliases get 4 MiB, whatever its length.
pub fn parse_modest(text: &str, dialect: Dialect) -> Result<Value, Error> {
    read(text.trim_start_matches('\u{feff}'), dialect, &mut AliasBudget(4 << 20, "aliases expand to more than 4 MiB"))
}

/// How much memory aliases may still take, shared by all documents of an input so that cost stays linear.
pub(crate) struct AliasBudget(usize, &'static str);

impl AliasBudget {
    pub(crate) fn for_input(text: &str) -> Self {
        Self(
            text.len().saturating_mul(100).saturating_add(32 << 20),
            "aliases expand to more than 32 MiB plus 100 times the input",
        )
    }

    fn copy(&mut self, node: &Node) -> Result<Node, String> {
        self.0 = self.0.checked_sub(node.bytes).ok_or(self.1)?;
        Ok(node.clone())
    }
}

/// Roughly what a value takes in memory, apart from its text.
const NODE_BYTES: usize = 64;

#[derive(Clone)]
struct Node {
    value: Value,
    bytes: usize,
    depth: usize,
}

enum Key {
    Named(String),
    Merge,
}

/// A list or mapping whose end has not been seen.
struct Open {
    node: Node,
    anchor: usize,
    key: Option<Key>,
}

struct Builder<'b> {
    dialect: Dialect,
    budget: &'b mut AliasBudget,
    anchors: HashMap<usize, Node>,
    open: Vec<Open>,
    root: Option<Value>,
}

/// YAML 1.2 forbids the bare dash in `[cat, -]`, which both dialects take. Each one costs another pass, to quote it.
const MOST_BARE_DASHES: usize = 32;

pub(crate) fn read(text: &str, dialect: Dialect, budget: &mut AliasBudget) -> Result<Value, Error> {
    let mut text = Cow::from(text);
    let mut passes = 0;
    loop {
        let mut builder = Builder { dialect, budget, anchors: HashMap::new(), open: Vec::new(), root: None };
        let mut failure = None;
        for (event, span) in
            crate::parser(&text, dialect).map_while(|event| event.map_err(|error| failure = Some(error)).ok())
        {
            builder.take(event).map_err(|cause| Error::at(span.start.line(), cause))?;
        }
        let Some(error) = failure else { return Ok(builder.root.unwrap_or_default()) };
        let is_dash =
            matches!(error.kind(), ErrorKind::PlainScalarStartsWithDashFlowIndicator) && passes < MOST_BARE_DASHES;
        match error.marker().byte_offset().filter(|at| is_dash && text.as_bytes().get(*at) == Some(&b'-')) {
            Some(at) => text.to_mut().replace_range(at..=at, "'-'"),
            None => return Err(Error::at(error.marker().line(), error.info())),
        }
        passes += 1;
    }
}

pub(crate) fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        if self.root.is_some() && event.is_node() {
            return Err("a second document starts here; put a line with only --- before it".into());
        }
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(Open { node: Node { value: Value::Object(_), .. }, key: key @ None, .. }) =
                    self.open.last_mut()
                    && value == "<<"
                    && matches!(style, ScalarStyle::Plain { .. })
                {
                    *key = Some(Key::Merge);
                    return Ok(());
                }
                let bytes = NODE_BYTES + value.len();
                let value = self.scalar(&value, style, tag.as_deref())?;
                self.finish(Node { value, bytes, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Value::Array(Vec::new()), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(Value::Object(Map::new()), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                self.open.pop().map_or(Ok(()), |closed| self.finish(closed.node, closed.anchor))
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).ok_or("an alias stands inside its own anchor")?;
                let copy = self.budget.copy(anchored)?;
                self.finish(copy, 0)
            }
            _ => Ok(()),
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
        let tag = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
        let resolved = || match scalar::resolve(text, self.dialect) {
            Plain::Text => Ok(Value::from(text)),
            Plain::Typed(value) => Ok(value),
            Plain::NotFinite => Err(format!("{text} is not a number that JSON can hold; quote it to mean the text")),
        };
        match tag.as_deref() {
            None if matches!(style, ScalarStyle::Plain { .. }) => resolved(),
            Some(wanted @ ("null" | "bool" | "int" | "float")) => match (wanted, resolved()?) {
                ("null", value @ Value::Null) | ("bool", value @ Value::Bool(_)) => Ok(value),
                ("int" | "float", value @ Value::Number(_)) => Ok(value),
                _ => Err(format!("{text:?} is not a !!{wanted}")),
            },
            Some("binary") => base64::engine::general_purpose::STANDARD
                .decode(text.replace(char::is_whitespace, ""))
                .map(|bytes| String::from_utf8_lossy(&bytes).into())
                .map_err(|error| format!("!!binary holds bad base64: {error}")),
            _ => Ok(text.into()),
        }
    }

    fn start(&mut self, value: Value, anchor: usize) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep());
        }
        self.open.push(Open { node: Node { value, bytes: NODE_BYTES, depth: 1 }, anchor, key: None });
        Ok(())
    }

    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
            self.anchors.insert(anchor, self.budget.copy(&node)?);
        }
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node.value);
            return Ok(());
        };
        parent.node.bytes += node.bytes;
        parent.node.depth = parent.node.depth.max(node.depth + 1);
        match (&mut parent.node.value, parent.key.take()) {
            (Value::Array(items), _) => items.push(node.value),
            (Value::Object(fields), Some(Key::Named(key))) => drop(fields.insert(key, node.value)),
            (Value::Object(fields), Some(Key::Merge)) => merge(fields, node.value, self.dialect)?,
            _ => parent.key = Some(Key::Named(key_text(node.value)?)),
        }
        Ok(())
    }
}

fn key_text(key: Value) -> Result<String, String> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        Value::Null => Err("a key is empty or null".into()),
        _ => Err("a key is a list or a mapping; is this a template that was not rendered?".into()),
    }
}

fn merge(fields: &mut Map<String, Value>, sources: Value, dialect: Dialect) -> Result<(), String> {
    let mut merged = Map::new();
    for source in if let Value::Array(list) = sources { list } else { vec![sources] } {
        let Value::Object(source) = source else {
            return Err("<< takes a mapping or a list of mappings".into());
        };
        for (key, value) in source {
            merged.entry(key).or_insert(value);
        }
    }
    for (key, value) in merged {
        if dialect == Dialect::Kubectl || !fields.contains_key(&key) {
            fields.insert(key, value);
        }
    }
    Ok(())
}
