//! Objects as they come from a list or a watch, before their keeper has seen them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::keeper::Keeper;
use crate::heavy;

/// An object of any kind, as unparsed text.
///
/// Reading one cannot fail for its content, so a malformed object never stops the watch of the others. It stays text
/// until its turn, since a page of parsed objects would take ten times the memory.
#[derive(Clone, Debug)]
pub struct Raw {
    pub namespace: String,
    pub name: String,
    pub resource_version: Option<String>,
    pub json: Unparsed,
}

/// The text of a whole object.
#[derive(Clone, Debug)]
pub struct Unparsed(Box<RawValue>);

/// The fields of a JSON object, whose values are still text.
type Fields<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

/// An object that is parsed down to the fields of its metadata.
struct Outline<'a> {
    metadata: Fields<'a>,
    other_fields: Fields<'a>,
}

impl<'a> Outline<'a> {
    fn of(object: &'a RawValue) -> Self {
        let fields_of = |object: &'a RawValue| serde_json::from_str::<Fields<'a>>(object.get()).unwrap_or_default();
        let mut other_fields = fields_of(object);
        let metadata = other_fields.remove("metadata").map(fields_of).unwrap_or_default();
        Self { metadata, other_fields }
    }

    fn metadata_text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.metadata.get(key)?.get()).ok()
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let outline = Outline::of(&text);
        let namespace = outline.metadata_text("namespace").unwrap_or_default();
        let name = outline.metadata_text("name").unwrap_or_default();
        let resource_version = outline.metadata_text("resourceVersion");
        Ok(Self { namespace, name, resource_version, json: Unparsed(text) })
    }
}

impl Unparsed {
    /// Parses the object, and returns what the keeper keeps of it.
    pub async fn trim<K: Keeper>(self, keeper: K) -> K::Kept {
        let bytes = self.0.get().len();
        let trim = move || keeper.trim_text(self.0.get()).unwrap_or_else(|| keeper.trim(self.parse()));
        heavy::run_if_large(bytes, trim).await
    }

    fn parse(&self) -> Value {
        let Outline { mut metadata, other_fields } = Outline::of(&self.0);
        metadata.remove("managedFields");
        let mut object = parse_fields(other_fields);
        object["metadata"] = parse_fields(metadata);
        object
    }
}

/// A field that cannot be parsed, as when it is nested too deeply, becomes a string that says so.
fn parse_fields(fields: Fields<'_>) -> Value {
    let parse = |text: &RawValue| {
        serde_json::from_str(text.get()).unwrap_or_else(|error| Value::from(format!("unreadable: {error}")))
    };
    fields.into_iter().map(|(key, text)| (key, parse(text))).collect()
}
