//! Objects as they come from a list or a watch, before their keeper has seen them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::keeper::Keeper;
use crate::api::metadata_of;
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

/// The fields of `metadata` that a watch needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: Option<String>,
    name: Option<String>,
    resource_version: Option<String>,
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let Identity { namespace, name, resource_version } = metadata_of(text.get()).unwrap_or_default();
        let (namespace, name) = (namespace.unwrap_or_default(), name.unwrap_or_default());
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
        let mut other_fields = fields_of(&self.0);
        let mut metadata = other_fields.remove("metadata").map(fields_of).unwrap_or_default();
        metadata.remove("managedFields");
        let mut object = parse_fields(other_fields);
        object["metadata"] = parse_fields(metadata);
        object
    }
}

fn fields_of(object: &RawValue) -> Fields<'_> {
    serde_json::from_str(object.get()).unwrap_or_default()
}

/// A field that cannot be parsed, as when it is nested too deeply, becomes a string that says so.
fn parse_fields(fields: Fields<'_>) -> Value {
    let parse = |text: &RawValue| {
        serde_json::from_str(text.get()).unwrap_or_else(|error| Value::from(format!("unreadable: {error}")))
    };
    fields.into_iter().map(|(key, text)| (key, parse(text))).collect()
}
