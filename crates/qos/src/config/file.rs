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
    let syntax_error = |error: binnacle_yaml::Error| format!("{name}:{}: {}", error.line, error.cause);
    let text = binnacle_yaml::decode(bytes).map_err(syntax_error)?;
    let documents = binnacle_yaml::documents(&text).map_err(syntax_error)?;

    let mut policies = BTreeMap::new();
    for document in documents.iter().filter(|document| !document.value.is_null()) {
        if let Some(error) = document.repeated_key() {
            return Err(syntax_error(error));
        }
        for Item { object, path } in items(document) {
            let with_line = |invalid: Invalid| {
                let line = document.line_of(&[path.as_slice(), &invalid.finding.path].concat());
                format!("{name}:{line}: {invalid}")
            };
            let policy = of_written(object, labels).map_err(with_line)?;
            if policies.contains_key(&policy.source) {
                return Err(with_line(Invalid { object: policy.source, finding: about_whole("is in the file twice") }));
            }
            policies.insert(policy.source.clone(), policy);
        }
    }
    // An editor leaves a file empty for a moment, which must not lift the limit.
    if policies.is_empty() {
        return Err(format!("{name}:1: it is empty; to remove the policy, delete the file"));
    }
    Ok(choose(policies.into_values(), labels))
}

/// The objects of a document. `kubectl get` wraps what it prints in a List.
fn items<'a>(document: &'a Document<'_>) -> Vec<Item<'a>> {
    if document.value["kind"] != "List" {
        return vec![Item { object: &document.value, path: Vec::new() }];
    }
    let objects = document.value["items"].items().iter().enumerate();
    objects.map(|(index, object)| Item { object, path: vec!["items".into(), index.to_string()] }).collect()
}
