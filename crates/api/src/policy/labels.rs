//! Kubernetes's label selector.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::resources::Strings;

// A label selector. All of its parts must match, so an empty one matches everything.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Labels {
    pub match_labels: Strings,
    pub match_expressions: Vec<Expression>,
}

// A requirement on one label.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Expression {
    pub key: String,
    pub operator: Operator,
    #[serde(default)]
    pub values: Vec<String>,
}

// How an expression relates a label to its values.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Labels {
    /// Whether an object is selected. `label` gives the value of the object's label with a key.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|expression| expression.holds_for(label(&expression.key)))
    }
}

impl Expression {
    fn holds_for(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.iter().any(|each| each == value));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_matches_as_in_kubernetes() {
        let expression =
            |operator| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": ["a"]}]});
        let values = [Some("a"), Some("b"), None];
        let cases = [
            (json!({}), [true, true, true]),
            (json!({"matchLabels": {"app": "a"}}), [true, false, false]),
            (expression("In"), [true, false, false]),
            (expression("NotIn"), [false, true, true]),
            (expression("Exists"), [true, true, false]),
            (expression("DoesNotExist"), [false, false, true]),
        ];
        for (selector, expected) in cases {
            let labels = Labels::deserialize(&selector).unwrap();
            assert_eq!(values.map(|value| labels.matches(|_| value)), expected, "{selector}");
        }
    }
}
