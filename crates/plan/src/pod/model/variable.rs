//! One entry of a container's `env`, and the kubelet's `$(VAR)` syntax.

use std::ops::Range;

use binnacle_api::json::Lenient;
use serde::ser::{Error as _, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::names::PodField;
use super::text::Text;

/// An environment variable of a container.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// The variable's name.
    pub name: Text<'a>,
    /// Where its value comes from.
    pub source: Source<'a>,
    /// The entry as the pod has it. It is written back as it is unless `edited`.
    original: Option<&'a RawValue>,
    edited: bool,
    /// Whether its references must mean what they meant in the pod's own order.
    /// If so, reordering resolves no more of them.
    pub keeps_references: bool,
}

/// Where a variable's value comes from.
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// A `value`, which may have `$(VAR)` references.
    Text(Text<'a>),
    /// A path of the downward API.
    Field(&'static str),
    /// Any `valueFrom`.
    From(Box<Value>),
}

impl<'a> Variable<'a> {
    /// Makes a variable to add.
    pub fn new(name: impl Into<Text<'a>>, source: Source<'a>) -> Self {
        Self { name: name.into(), source, original: None, edited: false, keeps_references: false }
    }

    /// Makes a variable with its value written out.
    pub fn text(name: impl Into<Text<'a>>, value: impl Into<Text<'a>>) -> Self {
        Self::new(name, Source::Text(value.into()))
    }

    /// Makes a variable that holds a field of the pod, such as `metadata.name`.
    pub fn field(field: PodField) -> Self {
        Self::new(field.variable, Source::Field(field.path))
    }

    /// Makes a variable to add from an entry of a resource's `env`.
    pub fn from_json(json: &Value) -> Self {
        let source = match json.get("valueFrom") {
            Some(from) => Source::From(from.clone().into()),
            None => Source::Text(json["value"].text().to_owned().into()),
        };
        Self::new(json["name"].text().to_owned(), source)
    }

    /// Whether the pod came with this entry.
    pub fn is_own(&self) -> bool {
        self.original.is_some()
    }

    /// Whether the pod came with this entry, and no injection has changed it.
    pub fn is_untouched(&self) -> bool {
        self.is_own() && !self.edited
    }

    /// The value, if it is written out.
    pub fn value(&self) -> Option<&str> {
        if let Source::Text(text) = &self.source { Some(text) } else { None }
    }

    /// The `valueFrom` of an entry that was read from JSON.
    pub fn value_from(&self) -> Option<&Value> {
        if let Source::From(from) = &self.source { Some(from) } else { None }
    }

    /// The entry without its text, which may be long and to which no rule applies.
    pub fn without_value(&self) -> Value {
        serde_json::json!({"name": self.name, "valueFrom": self.value_from()})
    }

    /// Replaces the value, and any `valueFrom`, with this text.
    pub fn set(&mut self, value: String) {
        self.set_source(Source::Text(value.into()));
    }

    /// Replaces the value or the `valueFrom`.
    pub fn set_source(&mut self, source: Source<'a>) {
        self.source = source;
        self.edited = true;
    }

    /// The names in its `$(NAME)` references.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        references(self.value().unwrap_or_default())
    }

    /// Its source, with `prefix` before the name in each reference for which `is_renamed` holds.
    pub fn source_with_prefixed_references(&self, prefix: &str, is_renamed: impl Fn(&str) -> bool) -> Source<'a> {
        let Some(text) = self.value() else { return self.source.clone() };
        let mut renamed = String::with_capacity(text.len());
        let mut copied = 0;
        for name in reference_spans(text).filter(|name| is_renamed(&text[name.clone()])) {
            renamed.push_str(&text[copied..name.start]);
            renamed.push_str(prefix);
            copied = name.start;
        }
        renamed.push_str(&text[copied..]);
        Source::Text(renamed.into())
    }
}

/// The names in the `$(NAME)` references of a value, a command or an argument.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    reference_spans(text).map(|name| &text[name])
}

/// Where each of those names stands in the text.
fn reference_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find('$')? + 1..];
            if let Some(escaped) = rest.strip_prefix('$') {
                rest = escaped;
            } else if let Some(opened) = rest.strip_prefix('(') {
                let start = text.len() - opened.len();
                let name;
                (name, rest) = opened.split_once(')')?;
                return Some(start..start + name.len());
            }
        }
    })
}

/// Makes text come out of the kubelet's expansion unchanged. `${` needs no escape, and reads better without.
pub fn escape(text: &str) -> String {
    let mut parts = text.split('$');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        out.push_str(if part.starts_with('{') { "$" } else { "$$" });
        out.push_str(part);
    }
    out
}

impl<'de: 'a, 'a> Deserialize<'de> for Variable<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Fields<'a> {
            #[serde(borrow)]
            name: Text<'a>,
            #[serde(borrow)]
            value: Text<'a>,
            value_from: Option<Box<Value>>,
        }
        let original = <&RawValue>::deserialize(deserializer)?;
        let Fields { name, value, value_from } =
            serde_json::from_str(original.get()).map_err(serde::de::Error::custom)?;
        let source = value_from.map_or(Source::Text(value), Source::From);
        Ok(Self { name, source, original: Some(original), edited: false, keeps_references: true })
    }
}

impl Serialize for Variable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        enum Downward {
            #[serde(rename_all = "camelCase")]
            FieldRef { field_path: &'static str },
        }
        let original_fields: serde_json::Map<String, Value> = match self.original {
            Some(original) if !self.edited => return original.serialize(serializer),
            Some(original) => serde_json::from_str(original.get()).map_err(S::Error::custom)?,
            None => serde_json::Map::new(),
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        match &self.source {
            Source::Text(text) => map.serialize_entry("value", text)?,
            Source::Field(field_path) => map.serialize_entry("valueFrom", &Downward::FieldRef { field_path })?,
            Source::From(from) => map.serialize_entry("valueFrom", from)?,
        }
        // Fields of newer Kubernetes releases survive an edit.
        let is_unknown = |key: &str| !matches!(key, "name" | "value" | "valueFrom");
        for (key, value) in original_fields.iter().filter(|(key, _)| is_unknown(key)) {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_those_that_the_kubelet_expands() {
        for (text, names) in
            [("$(A)-$(B)", &["A", "B"][..]), ("$$(A)", &[]), ("$$$(A)", &["A"]), ("$A ${B} $(open", &[]), ("$", &[])]
        {
            assert_eq!(Variable::text("X", text).references().collect::<Vec<_>>(), names, "{text}");
        }
    }

    #[test]
    fn escaping_doubles_each_dollar_but_one_before_a_brace() {
        for (text, escaped) in [("a", "a"), ("$(A)", "$$(A)"), ("${env:A}", "${env:A}"), ("$$1", "$$$$1")] {
            assert_eq!(escape(text), escaped);
        }
    }

    #[test]
    fn an_edit_keeps_unknown_fields() {
        let mut variable: Variable<'_> = serde_json::from_str(r#"{"future":1,"name":"A","valueFrom":{}}"#).unwrap();
        variable.set("b".into());
        assert_eq!(serde_json::to_string(&variable).unwrap(), r#"{"name":"A","value":"b","future":1}"#);
    }
}
