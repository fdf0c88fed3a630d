//! Applying a schema to an object, as the API server does.

use serde_json::{Map, Value};

use super::findings::{Finding, Findings};
use crate::json::Lenient;

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
/// The Jaro-Winkler similarity above which a known field is suggested for an unknown one.
const SIMILAR_ENOUGH: f64 = 0.85;

/// Drops nulls and unknown fields, fills in defaults, and checks the rest. Unknown fields are warnings.
pub fn conform(value: &mut Value, schema: &Value) -> Findings {
    let mut walk = Walk::default();
    walk.conform(value, schema);
    walk.findings
}

/// Checks only that the fields which the schema knows have the right types.
pub fn check_types(value: &Value, schema: &Value) -> Vec<Finding> {
    let mut walk = Walk::default();
    walk.check_types(value, schema);
    walk.findings.errors
}

/// A walk over a value and its schema, side by side.
#[derive(Default)]
struct Walk {
    path: Vec<String>,
    findings: Findings,
}

fn field_schema<'s>(schema: &'s Value, key: &str) -> Option<&'s Value> {
    schema["properties"].get(key).or_else(|| schema.get("additionalProperties"))
}

impl Walk {
    /// Visits a field or an item, with its key or index added to the path.
    fn at(&mut self, step: impl ToString, visit: impl FnOnce(&mut Self)) {
        self.path.push(step.to_string());
        visit(self);
        self.path.pop();
    }

    fn error(&mut self, problem: String) {
        self.findings.errors.push(Finding { path: self.path.clone(), problem });
    }

    fn warn(&mut self, problem: String) {
        self.findings.warnings.push(Finding { path: self.path.clone(), problem });
    }

    fn check_types(&mut self, value: &Value, schema: &Value) {
        if value.is_null() {
            return;
        }
        if let Some(problem) = type_error(value, schema) {
            return self.error(problem);
        }
        for (index, item) in value.items().iter().enumerate() {
            self.at(index, |walk| match item {
                Value::Null if schema["items"]["type"] == "object" => walk.error("is an empty list item".into()),
                _ => walk.check_types(item, &schema["items"]),
            });
        }
        for (key, field) in value.fields() {
            if let Some(schema) = field_schema(schema, key) {
                self.at(key, |walk| walk.check_types(field, schema));
            }
        }
    }

    fn conform(&mut self, value: &mut Value, schema: &Value) {
        if let Some(problem) = type_error(value, schema) {
            return self.error(problem);
        }
        self.check_limits(value, schema);
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.at(index, |walk| walk.conform(item, &schema["items"]));
                }
            }
            Value::Object(fields) => self.conform_fields(fields, schema),
            _ => {}
        }
    }

    fn conform_fields(&mut self, fields: &mut Map<String, Value>, schema: &Value) {
        self.prune(fields, schema);
        for (key, field_schema) in schema["properties"].fields() {
            if let Some(default) = field_schema.get("default") {
                fields.entry(key).or_insert_with(|| default.clone());
            }
        }
        for key in schema["required"].texts() {
            if !fields.contains_key(key) {
                self.at(key, |walk| walk.error("is required".into()));
            }
        }
        for (key, field) in fields {
            if let Some(schema) = field_schema(schema, key) {
                self.at(key, |walk| walk.conform(field, schema));
            }
        }
    }

    /// Drops null fields, and with a warning those that the schema does not allow.
    fn prune(&mut self, fields: &mut Map<String, Value>, schema: &Value) {
        fields.retain(|key, field| match field_schema(schema, key) {
            Some(_) => !field.is_null(),
            None if schema[KEEP_UNKNOWN] == true => true,
            None => {
                self.at(key, |walk| walk.warn(unknown_field(key, schema)));
                false
            }
        });
    }

    fn check_limits(&mut self, value: &Value, schema: &Value) {
        if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            self.error(format!("is {value}, but must be one of {}", schema["enum"]));
        }
        let (size, subject) = match value {
            Value::String(text) => (i64::try_from(text.len()).ok(), "its length "),
            Value::Array(items) => (i64::try_from(items.len()).ok(), "its length "),
            _ => (value.as_i64(), ""),
        };
        let Some(size) = size else { return };
        let bound = |keywords: [&str; 3]| keywords.into_iter().find_map(|keyword| schema[keyword].as_i64());
        if let Some(least) = bound(["minimum", "minLength", "minItems"])
            && size < least
        {
            self.error(format!("{subject}must be at least {least}"));
        } else if let Some(most) = bound(["maximum", "maxLength", "maxItems"])
            && size > most
        {
            self.error(format!("{subject}must be at most {most}"));
        }
    }
}

/// The warning for a field that the schema lacks, with the most similar one that it has.
fn unknown_field(key: &str, schema: &Value) -> String {
    const PROBLEM: &str = "is not a field of this resource and has no effect";
    let similarities = schema["properties"].fields().map(|(name, _)| (name, strsim::jaro_winkler(key, name)));
    match similarities.max_by(|(_, a), (_, b)| a.total_cmp(b)) {
        Some((name, similarity)) if similarity > SIMILAR_ENOUGH => format!("{PROBLEM}; did you mean {name}?"),
        _ => PROBLEM.into(),
    }
}

/// The error for a value that does not have its schema's type.
fn type_error(value: &Value, schema: &Value) -> Option<String> {
    let (fits, expected) = match schema["type"].as_str() {
        Some("string") => (value.is_string(), "a string"),
        Some("boolean") => (value.is_boolean(), "true or false, without quotes"),
        Some("integer") if schema["format"] == "int32" => {
            (value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()), "a 32-bit whole number")
        }
        Some("integer") => (value.is_i64(), "a whole number"),
        Some("array") => (value.is_array(), "a list"),
        Some("object") => (value.is_object(), "a mapping"),
        None if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_string() || value.is_number(), "a number or a string")
        }
        _ => return None,
    };
    if fits {
        return None;
    }
    let found = match value {
        Value::Bool(_) | Value::Number(_) if schema["type"] == "string" => {
            format!("YAML reads it as {value}; quote it")
        }
        Value::Null => "it is empty".into(),
        Value::Array(_) => "it is a list".into(),
        Value::Object(_) => "it is a mapping".into(),
        Value::String(_) => "it is a string".into(),
        _ => format!("it is {value}"),
    };
    Some(format!("must be {expected}, but {found}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        json!({"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string", "maxLength": 3},
            "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "replicas": {"type": "integer", "format": "int32", "minimum": 1},
            "ports": {"type": "array", "items": {"type": "object"}},
            "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        }})
    }

    fn messages(findings: &[Finding]) -> Vec<String> {
        findings.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn each_error_names_its_field() {
        for (mut value, expected) in [
            (json!([]), "must be a mapping, but it is a list"),
            (json!({"name": null}), "name: is required"),
            (json!({"name": "long"}), "name: its length must be at most 3"),
            (json!({"name": "n", "mode": "c"}), r#"mode: is "c", but must be one of ["a","b"]"#),
            (json!({"name": "n", "replicas": 0}), "replicas: must be at least 1"),
            (json!({"name": "n", "replicas": 1.5}), "replicas: must be a 32-bit whole number, but it is 1.5"),
            (json!({"name": "n", "ports": [null]}), "ports[0]: must be a mapping, but it is empty"),
            (
                json!({"name": "n", "labels": {"a/b": 1}}),
                r#"labels["a/b"]: must be a string, but YAML reads it as 1; quote it"#,
            ),
        ] {
            assert_eq!(messages(&conform(&mut value, &schema()).errors), [expected]);
        }
    }

    #[test]
    fn unknown_fields_are_dropped_with_a_warning_and_defaults_are_filled() {
        let mut value = json!({"name": "n", "replica": 2, "zzz": 1, "ports": null});
        assert_eq!(
            messages(&conform(&mut value, &schema()).warnings),
            [
                "replica: is not a field of this resource and has no effect; did you mean replicas?",
                "zzz: is not a field of this resource and has no effect",
            ]
        );
        assert_eq!(value, json!({"name": "n", "mode": "a"}));
    }

    #[test]
    fn a_check_of_types_ignores_limits_and_unknown_fields() {
        let value = json!({"replicas": 0, "zzz": 1, "name": null, "ports": [null]});
        assert_eq!(messages(&check_types(&value, &schema())), ["ports[0]: is an empty list item"]);
    }
}
