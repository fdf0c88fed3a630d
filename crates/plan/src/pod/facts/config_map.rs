//! What injection reads of a ConfigMap. Its values are not kept.

use std::collections::BTreeMap;

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::pod::model::attribute_text;

/// A longer value is not taken for a list of resource attributes.
const MAX_ATTRIBUTE_LIST_BYTES: usize = 4096;

/// A ConfigMap, trimmed to its keys.
#[derive(Debug)]
pub struct ConfigMap {
    /// The keys of `data`, each with what is known of its value.
    pub(crate) data: BTreeMap<String, ConfigMapValue>,
    /// The keys of `binaryData`.
    pub(crate) binary_keys: Vec<String>,
}

impl ConfigMap {
    /// Trims a ConfigMap.
    pub(super) fn new(json: &Value) -> Self {
        Self {
            data: json["data"].fields().map(|(key, value)| (key.clone(), ConfigMapValue::of(value.text()))).collect(),
            binary_keys: json["binaryData"].fields().map(|(key, _)| key.clone()).collect(),
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        const OVERHEAD_OF_A_NAME: usize = 64;
        let names = self.data.iter().flat_map(|(key, value)| value.attributes.iter().chain([key]));
        names.chain(&self.binary_keys).map(|name| name.len() + OVERHEAD_OF_A_NAME).sum()
    }
}

/// What is known of one value of a ConfigMap.
#[derive(Debug)]
pub struct ConfigMapValue {
    /// Whether it has nothing but white space.
    pub is_empty: bool,
    /// The keys of the resource attributes that it names, if it is read as `OTEL_RESOURCE_ATTRIBUTES`.
    pub attributes: Vec<String>,
}

impl ConfigMapValue {
    fn of(value: &str) -> Self {
        let mut attributes = Vec::new();
        if value.len() <= MAX_ATTRIBUTE_LIST_BYTES && !value.trim().contains('\n') {
            attributes.extend(attribute_text::pairs(value).map(|(key, _)| key.to_owned()));
        }
        Self { is_empty: value.trim().is_empty(), attributes }
    }
}
