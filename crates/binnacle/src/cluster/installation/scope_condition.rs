//! The match condition by which the chart confines a webhook to the scope.
//!
//! The chart leaves `namespaceSelector` alone. That field has one owner as a whole, and platforms such as AKS add to it,
//! after which no server-side apply of the chart can go through.

use binnacle_api::json::Lenient;
use serde_json::Value;

const NAME: &str = "binnacle.dev/scope";

/// The namespaces of a condition that ends as `in ["a","b"]`. `None` if the webhook has no such condition.
fn namespaces(webhook: &Value) -> Option<Vec<String>> {
    let condition = webhook["matchConditions"].items().iter().find(|condition| condition["name"] == NAME)?;
    serde_json::from_str(condition["expression"].text().split_once(" in ")?.1).ok()
}

pub fn admits(webhook: &Value, namespace: &str) -> bool {
    namespaces(webhook).is_none_or(|names| names.iter().any(|name| name == namespace))
}

/// Where a webhook that has the condition also lists its namespaces in its selector, as a JSON pointer from the webhook.
///
/// An upgrade cannot take that list out of a selector that a platform has edited, and it would hide every namespace that
/// is added to the scope.
pub fn leftover_selector(webhook: &Value) -> Option<String> {
    namespaces(webhook)?;
    let lists_names = |rule: &Value| rule["key"] == "kubernetes.io/metadata.name" && rule["operator"] == "In";
    let index = webhook["namespaceSelector"]["matchExpressions"].items().iter().position(lists_names)?;
    Some(format!("/namespaceSelector/matchExpressions/{index}"))
}
