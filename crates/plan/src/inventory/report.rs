//! Reads a NodeReport.

use binnacle_api::inventory::report::{Container, MAX_CONTAINERS};
use serde::Deserialize;
use serde_json::value::RawValue;

/// What one node says of the pods of one namespace. None of it has been checked.
#[derive(Debug, Default)]
pub struct Report {
    pub namespace: String,
    pub node: String,
    pub entries: Vec<Container>,
    /// The number of entries that cannot be read, such as those of a newer agent with a new language.
    pub unreadable: usize,
}

impl Report {
    /// Reads a report from its JSON. An entry that cannot be read spoils no other.
    pub fn read(text: &str) -> Self {
        let Object { metadata, spec } = serde_json::from_str(text).unwrap_or_default();
        let texts = spec.containers.iter().take(MAX_CONTAINERS);
        let entries = Vec::from_iter(texts.filter_map(|entry| serde_json::from_str(entry.get()).ok()));
        let unreadable = spec.containers.len() - entries.len();
        Self { namespace: metadata.namespace, node: metadata.name, entries, unreadable }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Spec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec<'a> {
    #[serde(borrow)]
    containers: Vec<&'a RawValue>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unreadable_entry_is_counted_and_spoils_no_other() {
        let entry =
            |state| json!({"pod": "a", "podUid": "1", "name": "app", "image": "i", "telemetry": {"state": state}});
        let spec = json!({"containers": [entry("shouting"), entry("sending"), 7]});
        let report = Report::read(&json!({"metadata": {"name": "n1"}, "spec": spec}).to_string());
        assert_eq!((report.node.as_str(), report.entries.len(), report.unreadable), ("n1", 1, 2));
    }
}
