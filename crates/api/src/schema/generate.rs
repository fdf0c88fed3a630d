//! From a Rust type to the schema in a CustomResourceDefinition, which may have no references and no choices.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

/// The pattern of a Kubernetes quantity.
const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";

/// The schema of `T` in the form that a CustomResourceDefinition takes. Doc comments become its descriptions.
pub fn of<T: JsonSchema>() -> Value {
    let mut generator = schemars::SchemaGenerator::default();
    let root = generator.subschema_for::<T>().to_value();
    structural(&root, generator.definitions(), true).into()
}

/// Inlines a schema's references, and drops the keywords that Kubernetes refuses.
fn structural(schema: &Value, definitions: &Map<String, Value>, keep_descriptions: bool) -> Map<String, Value> {
    let mut out = Map::new();
    // `Option<T>` is a choice of T and null. The API server drops nulls before it validates.
    if let Some(inner) = schema["anyOf"].get(0) {
        out = structural(inner, definitions, keep_descriptions);
    }
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
        // Kubernetes's own descriptions would make the CRDs megabytes long.
        let is_builtin = name.starts_with("io.k8s.");
        let definition = definitions.get(name).unwrap_or(&Value::Null);
        out = structural(definition, definitions, keep_descriptions && !is_builtin);
        adjust_builtin(name, &mut out);
    }
    let nested = |schema: &Value| Value::Object(structural(schema, definitions, keep_descriptions));
    for (key, value) in schema.as_object().into_iter().flatten() {
        let (key, value) = match (key.as_str(), value) {
            ("$ref" | "anyOf" | "default" | "title", _) => continue,
            ("description", _) if !keep_descriptions => continue,
            ("x-default", _) => ("default", value.clone()),
            ("type", Value::Array(types)) => ("type", types.first().cloned().unwrap_or_default()),
            ("properties", Value::Object(fields)) => {
                ("properties", fields.iter().map(|(name, field)| (name.clone(), nested(field))).collect())
            }
            (key @ ("items" | "additionalProperties"), _) => (key, nested(value)),
            (key, _) => (key, value.clone()),
        };
        out.insert(key.into(), value);
    }
    out
}

/// Corrects the schema of a Kubernetes type where its Rust type differs from what the API server takes.
fn adjust_builtin(name: &str, schema: &mut Map<String, Value>) {
    match name.rsplit('.').next() {
        Some("Quantity") => {
            schema.insert("anyOf".into(), json!([{"type": "integer"}, {"type": "string"}]));
            schema.insert("pattern".into(), QUANTITY.into());
        }
        // Only what a claim template can carry.
        Some("ObjectMeta") => {
            if let Some(Value::Object(fields)) = schema.get_mut("properties") {
                fields
                    .retain(|key, _| matches!(&**key, "name" | "namespace" | "labels" | "annotations" | "finalizers"));
            }
        }
        // The Rust types require what Kubernetes merely defaults.
        Some(
            "LocalObjectReference"
            | "ConfigMapKeySelector"
            | "SecretKeySelector"
            | "ConfigMapEnvSource"
            | "SecretEnvSource"
            | "ConfigMapVolumeSource"
            | "ConfigMapProjection"
            | "SecretProjection",
        ) => {
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|field| field != "name");
            }
        }
        Some("PersistentVolumeClaim") => drop(schema.shift_remove("required")),
        _ => {}
    }
    if schema.get("required").is_some_and(|required| required == &json!([])) {
        schema.shift_remove("required");
    }
}
