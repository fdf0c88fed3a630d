//! Reads a file of policies, and gives each error its line.

use std::collections::BTreeMap;

use binnacle_api::json::Lenient;
use binnacle_yaml::Document;
use serde_json::Value;

use super::object::of_written;
use super::policy::{Invalid, Labels, Policy, choose};
use super::validate::about_whole;

/// One object of a file, and the path to it within its document.
struct Item<'a> {
    object: &'a Value,
    path: Vec<String>,
}

/// The policy that a file has for a node with these labels, if it has one. An error starts with `name:line`.
pub fn of_file(name: &str, bytes: Vec<u8>, labels: &Labels) -> Result<Option<Policy>, String> {
    let mut policies = BTreeMap::new();
    for_each_object(name, bytes, |object| {
        let policy = of_written(object, labels)?;
        if policies.contains_key(&policy.source) {
            return Err(Invalid { object: policy.source, finding: about_whole("is in the file twice") });
        }
        policies.insert(policy.source.clone(), policy);
        Ok(())
    })?;
    // An editor leaves a file empty for a moment, which must not lift the limit.
    if policies.is_empty() {
        return Err(format!("{name}:1: it is empty; to remove the policy, delete the file"));
    }
    Ok(choose(policies.into_values(), labels))
}

/// Visits each object of a file, and gives the number of its documents that are not empty.
pub(super) fn for_each_object(
    name: &str,
    bytes: Vec<u8>,
    mut visit: impl FnMut(&Value) -> Result<(), Invalid>,
) -> Result<usize, String> {
    let syntax_error = |error: binnacle_yaml::Error| format!("{name}:{}: {}", error.line, error.cause);
    let text = binnacle_yaml::decode(bytes).map_err(syntax_error)?;
    let mut documents = binnacle_yaml::documents(&text).map_err(syntax_error)?;
    documents.retain(|document| !document.value.is_null());
    for document in &documents {
        if let Some(error) = document.repeated_key() {
            return Err(syntax_error(error));
        }
        for Item { object, path } in items(document) {
            visit(object).map_err(|invalid| {
                let line = document.line_of(&[path.as_slice(), &invalid.finding.path].concat());
                format!("{name}:{line}: {invalid}")
            })?;
        }
    }
    Ok(documents.len())
}

/// The objects of a document. `kubectl get` wraps what it prints in a List.
fn items<'a>(document: &'a Document<'_>) -> Vec<Item<'a>> {
    if !matches!(document.value["kind"].text(), "List" | "PodList") {
        return vec![Item { object: &document.value, path: Vec::new() }];
    }
    let objects = document.value["items"].items().iter().enumerate();
    objects.map(|(index, object)| Item { object, path: vec!["items".into(), index.to_string()] }).collect()
}
