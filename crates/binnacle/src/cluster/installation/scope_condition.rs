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
    let (_, list) = condition["expression"].text().split_once(" in ")?;
    serde_json::from_str(list).ok()
}

/// Whether a webhook's condition lets a namespace through. One without the condition lets all through.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_charts_condition_confines_a_webhook_and_outdates_its_selector() {
        let webhook = |condition: &str| {
            json!({
                "matchConditions": [{"name": condition, "expression": r#"request.namespace in ["a","b"]"#}],
                "namespaceSelector": {"matchExpressions": [
                    {"key": "kubernetes.io/metadata.name", "operator": "NotIn"},
                    {"key": "kubernetes.io/metadata.name", "operator": "In"},
                ]},
            })
        };
        let (confined, other) = (webhook(NAME), webhook("other"));
        assert!(admits(&confined, "b") && !admits(&confined, "c") && admits(&other, "c"));
        assert_eq!(leftover_selector(&confined).unwrap(), "/namespaceSelector/matchExpressions/1");
        assert_eq!(leftover_selector(&other), None);
    }
}
