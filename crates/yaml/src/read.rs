//! One YAML document to a value.

use std::collections::HashMap;

use base64::Engine;
use libyaml_safer::EventData;
use serde_json::{Map, Value};

use crate::scalar::{self, Plain};
use crate::{Dialect, Error, MAX_DEPTH, go, syntax};

/// Reads text that holds at most one document. An empty one is null.
pub fn parse(text: &str, dialect: Dialect) -> Result<Value, Error> {
    read(text, dialect, &mut AliasBudget::for_input(text))
}

/// As [`parse`], for text from someone who may not take much memory: aliases get 4 MiB, whatever its length.
pub fn parse_modest(text: &str, dialect: Dialect) -> Result<Value, Error> {
    read(text, dialect, &mut AliasBudget(4 << 20, "aliases expand to more than 4 MiB"))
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
    /// For a scalar that was written as a float, which as a key has a spelling of its own. It may be infinite.
    float: Option<f64>,
}

enum Key {
    Named(String),
    Merge,
}

/// A list or mapping whose end has not been seen.
struct Open {
    node: Node,
    anchor: Option<Anchor>,
    key: Option<Key>,
}

/// One definition of an anchor. A name can be defined again, even inside its own node, and the later start wins.
struct Anchor(usize);

struct Builder<'b> {
    dialect: Dialect,
    budget: &'b mut AliasBudget,
    /// For each name, its latest definition, as an index into `anchored`.
    anchors: HashMap<String, usize>,
    /// `None` until the node has ended.
    anchored: Vec<Option<Node>>,
    open: Vec<Open>,
    root: Option<Value>,
}

pub(crate) fn read(text: &str, dialect: Dialect, budget: &mut AliasBudget) -> Result<Value, Error> {
    let mut builder =
        Builder { dialect, budget, anchors: HashMap::new(), anchored: Vec::new(), open: Vec::new(), root: None };
    syntax::events(text, dialect, |event, _| builder.take(event))?;
    Ok(builder.root.unwrap_or_default())
}

pub(crate) fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

impl Builder<'_> {
    fn take(&mut self, event: EventData) -> Result<(), String> {
        match event {
            // A `---` with nothing after it is harmless, as at the end of a collector's config.
            EventData::Scalar { value, plain_implicit: true, .. } if self.root.is_some() && value.is_empty() => Ok(()),
            EventData::Scalar { .. } | EventData::SequenceStart { .. } | EventData::MappingStart { .. }
                if self.root.is_some() =>
            {
                Err(syntax::SECOND_DOCUMENT.into())
            }
            EventData::Scalar { value, anchor, tag, plain_implicit, .. } => {
                // All tags but YAML's own leave a scalar as text.
                let tag = tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default());
                if let Some(Open { node: Node { value: Value::Object(_), .. }, key: key @ None, .. }) =
                    self.open.last_mut()
                    && value == "<<"
                    && (plain_implicit || tag == Some("merge"))
                {
                    *key = Some(Key::Merge);
                    return Ok(());
                }
                let node = self.scalar(value, plain_implicit, tag)?;
                let anchor = self.define(anchor);
                self.finish(node, anchor)
            }
            EventData::SequenceStart { anchor, .. } => self.start(Value::Array(Vec::new()), anchor),
            EventData::MappingStart { anchor, .. } => self.start(Value::Object(Map::new()), anchor),
            EventData::SequenceEnd | EventData::MappingEnd => {
                self.open.pop().map_or(Ok(()), |closed| self.finish(closed.node, closed.anchor))
            }
            EventData::Alias { anchor } => {
                let index =
                    self.anchors.get(&anchor).ok_or_else(|| format!("no anchor &{anchor} comes before *{anchor}"))?;
                let anchored = self.anchored[*index].as_ref().ok_or("an alias stands inside its own anchor")?;
                let copy = self.budget.copy(anchored)?;
                self.finish(copy, None)
            }
            _ => Ok(()),
        }
    }

    fn define(&mut self, name: Option<String>) -> Option<Anchor> {
        let index = self.anchored.len();
        self.anchors.insert(name?, index);
        self.anchored.push(None);
        Some(Anchor(index))
    }

    fn scalar(&self, text: String, is_plain: bool, tag: Option<&str>) -> Result<Node, String> {
        let meaning = match tag {
            None if is_plain => scalar::resolve(&text, self.dialect),
            Some(wanted @ ("null" | "bool" | "int" | "float")) => {
                match (wanted, scalar::resolve(&text, self.dialect)) {
                    ("null", meaning @ Plain::Typed(Value::Null))
                    | ("bool", meaning @ Plain::Typed(Value::Bool(_)))
                    | ("int", meaning @ Plain::Typed(Value::Number(_)))
                    | ("float", meaning @ Plain::Float(_)) => meaning,
                    ("float", Plain::Typed(Value::Number(whole))) => Plain::Float(whole.as_f64().unwrap_or_default()),
                    _ => return Err(format!("{text:?} is not a !!{wanted}")),
                }
            }
            Some("binary") => {
                let bytes = base64::engine::general_purpose::STANDARD
                    .decode(text.replace(char::is_whitespace, ""))
                    .map_err(|error| format!("!!binary holds bad base64: {error}"))?;
                Plain::Typed(String::from_utf8_lossy(&bytes).into())
            }
            _ => Plain::Text,
        };
        let node = Node { value: Value::Null, bytes: NODE_BYTES + text.len(), depth: 0, float: None };
        Ok(match meaning {
            Plain::Text => Node { value: text.into(), ..node },
            Plain::Typed(value) => Node { value, ..node },
            Plain::Float(float) => Node { value: scalar::float_value(float), float: Some(float), ..node },
        })
    }

    fn start(&mut self, value: Value, anchor: Option<String>) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep());
        }
        let anchor = self.define(anchor);
        self.open.push(Open { node: Node { value, bytes: NODE_BYTES, depth: 1, float: None }, anchor, key: None });
        Ok(())
    }

    fn finish(&mut self, node: Node, anchor: Option<Anchor>) -> Result<(), String> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some(Anchor(index)) = anchor {
            self.anchored[index] = Some(self.budget.copy(&node)?);
        }
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node.into_value()?);
            return Ok(());
        };
        parent.node.bytes += node.bytes;
        parent.node.depth = parent.node.depth.max(node.depth + 1);
        match (&mut parent.node.value, parent.key.take()) {
            (Value::Array(items), _) => items.push(node.into_value()?),
            (Value::Object(fields), Some(Key::Named(key))) => drop(fields.insert(key, node.into_value()?)),
            (Value::Object(fields), Some(Key::Merge)) => merge(fields, node.value, self.dialect)?,
            _ => parent.key = Some(Key::Named(node.into_key()?)),
        }
        Ok(())
    }
}

impl Node {
    fn into_value(self) -> Result<Value, String> {
        match self.float {
            Some(float) if !float.is_finite() => {
                Err(format!("{} is not a number that JSON can hold; quote it to mean the text", go::float_key(float)))
            }
            _ => Ok(self.value),
        }
    }

    fn into_key(self) -> Result<String, String> {
        if let Some(float) = self.float {
            return Ok(go::float_key(float));
        }
        match self.value {
            Value::String(text) => Ok(text),
            Value::Bool(_) | Value::Number(_) => Ok(self.value.to_string()),
            Value::Null => Err("a key is empty or null".into()),
            _ => Err("a key is a list or a mapping; is this a template that was not rendered?".into()),
        }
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
