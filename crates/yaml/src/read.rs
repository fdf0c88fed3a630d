//! One YAML document to a value.

use std::collections::HashMap;

use base64::Engine;
use libyaml_safer::EventData;
use serde_json::{Map, Value};

use crate::alias::AliasBudget;
use crate::scalar::{self, Plain};
use crate::{BYTE_ORDER_MARK, Dialect, Error, MAX_DEPTH, go, outline, syntax, too_deep};

/// Reads text that holds at most one document. An empty one is null.
pub fn parse(text: &str, dialect: Dialect) -> Result<Value, Error> {
    parse_within(text, dialect, AliasBudget::for_input(text))
}

/// Reads text as [`parse`] does, but aliases may take only 4 MiB, however long the text is.
pub fn parse_untrusted(text: &str, dialect: Dialect) -> Result<Value, Error> {
    parse_within(text, dialect, AliasBudget::untrusted())
}

fn parse_within(text: &str, dialect: Dialect, mut budget: AliasBudget) -> Result<Value, Error> {
    // Text from a string field was never decoded, so it may still have the mark of the file that it was pasted from.
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut builder = Builder::new(dialect, &mut budget);
    syntax::for_each_event(text, dialect, |event, _| builder.add_event(event))?;
    Ok(builder.root.unwrap_or_default())
}

/// The value of a document, with what it takes to edit its text.
#[derive(Default)]
pub(crate) struct Outlined {
    pub(crate) value: Value,
    /// Its outermost node, which an empty document lacks.
    pub(crate) root: Option<outline::Node>,
    /// The value of each definition of an anchor.
    pub(crate) anchored: Vec<Value>,
}

/// Reads one document as kubectl does. It must not start with a byte-order mark.
pub(crate) fn read_outlined(text: &str, budget: &mut AliasBudget) -> Result<Outlined, Error> {
    let mut builder = Builder::new(Dialect::Kubectl, budget);
    let mut outline = outline::Builder::new(text);
    syntax::for_each_event(text, Dialect::Kubectl, |event, span| {
        outline.add_event(&event, span);
        builder.add_event(event)
    })?;
    let anchored = builder.anchored.into_iter().map(|node| node.map(|node| node.value).unwrap_or_default()).collect();
    Ok(Outlined { value: builder.root.unwrap_or_default(), root: outline.into_root(), anchored })
}

/// Roughly what a value takes in memory, apart from its text.
const NODE_BYTES: usize = 64;

/// A value, with what the limits need to know of it.
#[derive(Clone)]
struct Node {
    value: Value,
    /// Roughly what it takes in memory, with all that it contains.
    bytes: usize,
    /// How many levels of lists and mappings it has.
    depth: usize,
    /// For a scalar that was written as a float, which as a key has a spelling of its own. It may be infinite.
    float: Option<f64>,
}

enum Key {
    Named(String),
    /// The key `<<`.
    Merge,
}

/// A list or mapping whose end has not been seen.
struct Open {
    node: Node,
    anchor: Option<Anchor>,
    /// The key that waits for its value.
    key: Option<Key>,
}

impl Open {
    fn expects_key(&self) -> bool {
        self.node.value.is_object() && self.key.is_none()
    }
}

/// One definition of an anchor. A name can be defined again, even inside its own node, and the later start wins.
#[derive(Clone, Copy)]
struct Anchor {
    /// Its place in [`Builder::anchored`].
    index: usize,
}

/// Builds a value from the parser's events.
struct Builder<'b> {
    dialect: Dialect,
    budget: &'b mut AliasBudget,
    /// The latest definition of each name.
    anchors: HashMap<String, Anchor>,
    /// The node of each definition, which is `None` until that node has ended.
    anchored: Vec<Option<Node>>,
    /// The lists and mappings around the next event, outermost first.
    open: Vec<Open>,
    /// The document's value, once it has ended.
    root: Option<Value>,
}

impl<'b> Builder<'b> {
    fn new(dialect: Dialect, budget: &'b mut AliasBudget) -> Self {
        Self { dialect, budget, anchors: HashMap::new(), anchored: Vec::new(), open: Vec::new(), root: None }
    }

    fn add_event(&mut self, event: EventData) -> Result<(), String> {
        let has_ended = self.root.is_some();
        match event {
            // A `---` with nothing after it is harmless, as at the end of a collector's config.
            EventData::Scalar { value, plain_implicit: true, .. } if has_ended && value.is_empty() => Ok(()),
            EventData::Scalar { .. } | EventData::SequenceStart { .. } | EventData::MappingStart { .. }
                if has_ended =>
            {
                Err(syntax::SECOND_DOCUMENT.into())
            }
            EventData::Scalar { value, anchor, tag, plain_implicit, .. } => {
                self.add_scalar(value, plain_implicit, tag.as_deref(), anchor)
            }
            EventData::SequenceStart { anchor, .. } => self.start(Value::Array(Vec::new()), anchor),
            EventData::MappingStart { anchor, .. } => self.start(Value::Object(Map::new()), anchor),
            EventData::SequenceEnd | EventData::MappingEnd => match self.open.pop() {
                Some(closed) => self.finish(closed.node, closed.anchor),
                None => Ok(()),
            },
            EventData::Alias { anchor } => self.add_alias(&anchor),
            _ => Ok(()),
        }
    }

    /// Adds a scalar. A plain one has neither quotes nor a tag.
    fn add_scalar(
        &mut self,
        text: String,
        is_plain: bool,
        tag: Option<&str>,
        anchor: Option<String>,
    ) -> Result<(), String> {
        // All tags but YAML's own leave a scalar as text.
        let tag = tag.map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or_default());
        let may_be_merge_key = text == "<<" && (is_plain || tag == Some("merge"));
        if may_be_merge_key
            && let Some(parent) = self.open.last_mut()
            && parent.expects_key()
        {
            parent.key = Some(Key::Merge);
            return Ok(());
        }
        let meaning = match tag {
            Some(tag) => resolve_tagged(&text, tag, self.dialect)?,
            None if is_plain => scalar::resolve(&text, self.dialect),
            None => Plain::Text,
        };
        let anchor = self.define_anchor(anchor);
        self.finish(Node::scalar(text, meaning), anchor)
    }

    fn add_alias(&mut self, name: &str) -> Result<(), String> {
        let anchor = self.anchors.get(name).ok_or_else(|| format!("no anchor &{name} comes before *{name}"))?;
        let anchored = self.anchored[anchor.index].as_ref().ok_or("an alias stands inside its own anchor")?;
        self.budget.spend(anchored.bytes)?;
        let copy = anchored.clone();
        self.finish(copy, None)
    }

    fn define_anchor(&mut self, name: Option<String>) -> Option<Anchor> {
        let name = name?;
        let anchor = Anchor { index: self.anchored.len() };
        self.anchors.insert(name, anchor);
        self.anchored.push(None);
        Some(anchor)
    }

    /// Opens a list or a mapping.
    fn start(&mut self, value: Value, anchor: Option<String>) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(too_deep());
        }
        let anchor = self.define_anchor(anchor);
        self.open.push(Open { node: Node { value, bytes: NODE_BYTES, depth: 1, float: None }, anchor, key: None });
        Ok(())
    }

    /// Adds a complete node to its parent, as an item, a key or a value.
    fn finish(&mut self, node: Node, anchor: Option<Anchor>) -> Result<(), String> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some(anchor) = anchor {
            self.budget.spend(node.bytes)?;
            self.anchored[anchor.index] = Some(node.clone());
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

/// What a scalar with one of YAML's own tags, such as `!!int`, means.
fn resolve_tagged(text: &str, tag: &str, dialect: Dialect) -> Result<Plain, String> {
    match tag {
        "null" | "bool" | "int" | "float" => match (tag, scalar::resolve(text, dialect)) {
            ("null", meaning @ Plain::Typed(Value::Null))
            | ("bool", meaning @ Plain::Typed(Value::Bool(_)))
            | ("int", meaning @ Plain::Typed(Value::Number(_)))
            | ("float", meaning @ Plain::Float(_)) => Ok(meaning),
            ("float", Plain::Typed(Value::Number(whole))) => Ok(Plain::Float(whole.as_f64().unwrap_or_default())),
            _ => Err(format!("{text:?} is not a !!{tag}")),
        },
        "binary" => {
            let bytes = base64::engine::general_purpose::STANDARD
                .decode(text.replace(char::is_whitespace, ""))
                .map_err(|error| format!("!!binary holds bad base64: {error}"))?;
            Ok(Plain::Typed(String::from_utf8_lossy(&bytes).into()))
        }
        _ => Ok(Plain::Text),
    }
}

impl Node {
    fn scalar(text: String, meaning: Plain) -> Self {
        let bytes = NODE_BYTES + text.len();
        let (value, float) = match meaning {
            Plain::Text => (text.into(), None),
            Plain::Typed(value) => (value, None),
            Plain::Float(float) => (scalar::float_value(float), Some(float)),
        };
        Self { value, bytes, depth: 0, float }
    }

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

/// Adds the fields of a `<<` key's value to a mapping. Of several sources, the first that has a key wins.
fn merge(fields: &mut Map<String, Value>, sources: Value, dialect: Dialect) -> Result<(), String> {
    let sources = match sources {
        Value::Array(list) => list,
        single => vec![single],
    };
    let mut merged = Map::new();
    for source in sources {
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
