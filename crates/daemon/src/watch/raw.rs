//! Objects as they come from a list or a watch, before their keeper has seen them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use kube::core::{DynamicResourceScope, ObjectMeta};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Keeper;
use crate::api::Resource;
use crate::heavy;

/// Any object. Reading one cannot fail for its content, so a malformed object never stops the watch of the others.
/// It stays text until its turn, since a page of trees would take ten times the memory.
#[derive(Clone, Debug)]
pub struct Raw<const METADATA: bool> {
    meta: ObjectMeta,
    text: Box<RawValue>,
}

type Fields<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

/// The fields of the metadata, and the others.
fn split(object: &RawValue) -> [Fields<'_>; 2] {
    let mut fields: Fields<'_> = serde_json::from_str(object.get()).unwrap_or_default();
    [fields.remove("metadata").and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default(), fields]
}

impl<const METADATA: bool> Raw<METADATA> {
    pub fn key(&self) -> (String, String) {
        (self.meta.namespace.clone().unwrap_or_default(), self.meta.name.clone().unwrap_or_default())
    }

    /// What a keeper keeps of it.
    pub async fn trimmed<K: Keeper>(self, keeper: K) -> K::Kept {
        heavy::run_if_large(self.text.get().len(), move || keeper.trim(self.json())).await
    }

    fn json(&self) -> Value {
        let parse = |raw: &RawValue| {
            serde_json::from_str(raw.get()).unwrap_or_else(|error| json!(format!("unreadable: {error}")))
        };
        let parse_all = |fields: Fields<'_>| fields.into_iter().map(|(key, raw)| (key, parse(raw))).collect::<Value>();
        let [mut metadata, others] = split(&self.text);
        metadata.remove("managedFields");
        let mut json = parse_all(others);
        json["metadata"] = parse_all(metadata);
        json
    }
}

impl<'de, const METADATA: bool> Deserialize<'de> for Raw<METADATA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let [metadata, _] = split(&text);
        let [name, namespace, resource_version] =
            ["name", "namespace", "resourceVersion"].map(|key| serde_json::from_str(metadata.get(key)?.get()).ok());
        Ok(Self { meta: ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }, text })
    }
}

impl<const METADATA: bool> kube::Resource for Raw<METADATA> {
    type DynamicType = Resource<'static>;
    type Scope = DynamicResourceScope;

    fn kind<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.1.into()
    }

    fn group<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.0.split_once('/').map_or("", |(group, _)| group).into()
    }

    fn version<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.0.split_once('/').map_or(resource.0, |(_, version)| version).into()
    }

    fn plural<'r>(resource: &'r Resource<'static>) -> Cow<'r, str> {
        resource.1.into()
    }

    fn metadata_api() -> bool {
        METADATA
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
