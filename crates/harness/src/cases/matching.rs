//! Whether a stored object matches an assert: maps as subsets, lists by position, scalars exactly.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::expression::{self, Bindings};

/// Removes what only running pods could satisfy.
pub fn remove_runtime_status(expected: &mut Value) {
    let is_ours = expected["apiVersion"].as_str().is_some_and(|version| version.starts_with("opentelemetry.io/"));
    let (parent, key) = if is_ours { ("/status/scale", "statusReplicas") } else { ("", "status") };
    if let Some(Value::Object(fields)) = expected.pointer_mut(parent) {
        fields.shift_remove(key);
    }
}

/// Removes a field in which binnacle departs from the cases: where a resource names no image, its version label is
/// the default image's tag and not `latest`.
pub fn remove_departures(expected: &mut Value) {
    for pointer in ["/metadata/labels", "/spec/template/metadata/labels"] {
        if let Some(Value::Object(labels)) = expected.pointer_mut(pointer) {
            labels.retain(|key, value| key != "app.kubernetes.io/version" || value != "latest");
        }
    }
}

/// Removes the variable that the cases do not expect in a pod: they give agents that speak HTTP an endpoint for gRPC, and
/// binnacle makes the protocol follow it.
pub fn remove_followed_protocol(actual: &mut Value) {
    let containers = actual.pointer_mut("/spec/containers").and_then(Value::as_array_mut);
    for env in containers.into_iter().flatten().filter_map(|container| container.get_mut("env")?.as_array_mut()) {
        env.retain(|variable| variable["name"] != "OTEL_EXPORTER_OTLP_PROTOCOL" || variable["value"] != "grpc");
    }
}

/// Fails at the first difference, which it names by its place below `path`.
///
/// A key in parentheses is an expression, whose result on the actual value must match.
pub fn check(expected: &Value, actual: &Value, path: &str, bindings: &Bindings) -> Result<()> {
    match (expected, actual) {
        (Value::Object(fields), _) => {
            ensure!(!fields.is_empty() || actual.is_object(), "{path}: expected a mapping, found {actual}");
            for (key, expected) in fields {
                let path = format!("{path}.{key}");
                match expression::inside(key) {
                    Some(code) => check(expected, &expression::evaluate(code, actual, bindings)?, &path, bindings)?,
                    None => check(expected, &actual[key], &path, bindings)?,
                }
            }
        }
        (Value::Array(expected), Value::Array(items)) if expected.len() == items.len() => {
            for (index, (expected, item)) in expected.iter().zip(items).enumerate() {
                check(expected, item, &format!("{path}[{index}]"), bindings)?;
            }
        }
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => {}
        _ if expected == actual => {}
        _ => bail!("{path}: expected {expected}, found {actual}"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_difference_is_seen() {
        let actual = json!({"env": [{"name": "A", "value": "in shop"}, {"name": "B"}], "n": 1});
        let bindings = Bindings::from_iter([("namespace".into(), "shop".into())]);
        for (expected, matches) in [
            (json!({"env": [{"name": "A"}, {}]}), true),
            (json!({"env": [{"name": "A"}]}), false),
            (json!({"env": [{"name": "B"}, {"name": "A"}]}), false),
            (json!({"n": "1"}), false),
            (json!({"absent": {}}), false),
            (json!({"(env[?name == 'A'])": [{"value": {"(contains(@, concat('in ', $namespace)))": true}}]}), true),
            (json!({"(length(env) > `2`)": true}), false),
        ] {
            assert_eq!(check(&expected, &actual, "", &bindings).is_ok(), matches, "{expected}");
        }
    }
}
