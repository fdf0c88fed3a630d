//! Structural schemas: made from Rust types, and applied to files as the API server applies them to requests.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";
const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// The schema of `T` in the form that a CustomResourceDefinition takes.
pub fn of<T: JsonSchema>() -> Value {
    let mut generator = schemars::SchemaGenerator::default();
    let root = generator.subschema_for::<T>().to_value();
    structural(&root, generator.definitions(), true)
}

fn structural(schema: &Value, definitions: &Map<String, Value>, described: bool) -> Value {
    let mut out = Map::new();
    // `Option<T>` is a choice of T and null. The API server drops nulls before it validates.
    if let Some(inner) = schema["anyOf"].get(0) {
        out = structural(inner, definitions, described).as_object().cloned().unwrap_or_default();
    }
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
        // Kubernetes's own descriptions would make the CRDs megabytes long.
        let described = described && !name.starts_with("io.k8s.");
        let definition = definitions.get(name).unwrap_or(&Value::Null);
        out = structural(definition, definitions, described).as_object().cloned().unwrap_or_default();
        adjust_builtin(name, &mut out);
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        let nested = |schema| structural(schema, definitions, described);
        let (key, value) = match (key.as_str(), value) {
            ("$ref" | "anyOf" | "default" | "title", _) => continue,
            ("description", _) if !described => continue,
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
    out.into()
}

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

/// A field that does not fit its schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Keys and list indexes.
    pub path: Vec<String>,
    pub problem: String,
}

impl Finding {
    pub fn new(path: &str, problem: impl Into<String>) -> Self {
        Self { path: path.split('.').map(Into::into).collect(), problem: problem.into() }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, step) in self.path.iter().enumerate() {
            match index {
                0 => write!(f, "{step}")?,
                _ if step.parse::<usize>().is_ok() => write!(f, "[{step}]")?,
                _ if step.contains(['.', '/']) => write!(f, "[{step:?}]")?,
                _ => write!(f, ".{step}")?,
            }
        }
        write!(f, "{}{}", if self.path.is_empty() { "" } else { ": " }, self.problem)
    }
}

/// What is wrong with an object. Errors make the API server refuse it.
#[derive(Debug, Default)]
pub struct Findings {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// Worth a word when the object is applied, but not each time that a file is read.
    pub advice: Vec<Finding>,
}

impl Findings {
    pub fn advise(&mut self, path: &str, problem: impl Into<String>) {
        self.advice.push(Finding::new(path, problem));
    }

    pub fn error(&mut self, path: &str, problem: impl Into<String>) {
        self.errors.push(Finding::new(path, problem));
    }

    pub fn warn(&mut self, path: &str, problem: impl Into<String>) {
        self.warnings.push(Finding::new(path, problem));
    }
}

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

#[derive(Default)]
struct Walk {
    path: Vec<String>,
    findings: Findings,
}

fn field_schema<'s>(schema: &'s Value, key: &str) -> Option<&'s Value> {
    schema["properties"].get(key).or_else(|| schema.get("additionalProperties"))
}

impl Walk {
    fn at(&mut self, step: impl ToString, visit: impl FnOnce(&mut Self)) {
        self.path.push(step.to_string());
        visit(self);
        self.path.pop();
    }

    fn error(&mut self, problem: String) {
        self.findings.errors.push(Finding { path: self.path.clone(), problem });
    }

    fn check_types(&mut self, value: &Value, schema: &Value) {
        if value.is_null() || !self.has_type(value, schema) {
            return;
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.at(index, |walk| match item {
                Value::Null if schema["items"]["type"] == "object" => walk.error("is an empty list item".into()),
                _ => walk.check_types(item, &schema["items"]),
            });
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            if let Some(schema) = field_schema(schema, key) {
                self.at(key, |walk| walk.check_types(field, schema));
            }
        }
    }

    fn conform(&mut self, value: &mut Value, schema: &Value) {
        if !self.has_type(value, schema) {
            return;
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
        let known = || schema["properties"].as_object().into_iter().flatten();
        fields.retain(|key, field| match field_schema(schema, key) {
            Some(_) => !field.is_null(),
            None if schema[KEEP_UNKNOWN] == true => true,
            None => {
                let near =
                    known().map(|(name, _)| (strsim::jaro_winkler(key, name), name)).filter(|near| near.0 > 0.85);
                let hint = near.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| format!("; did you mean {name}?"));
                let problem = format!("is not a field of this resource and has no effect{}", hint.unwrap_or_default());
                self.findings
                    .warnings
                    .push(Finding { path: [&self.path[..], std::slice::from_ref(key)].concat(), problem });
                false
            }
        });
        for (key, default) in known().filter_map(|(key, field)| Some((key, field.get("default")?))) {
            fields.entry(key).or_insert_with(|| default.clone());
        }
        for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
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

    fn has_type(&mut self, value: &Value, schema: &Value) -> bool {
        let (fits, wanted) = match schema["type"].as_str() {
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
            _ => return true,
        };
        if !fits {
            let found = match value {
                Value::Bool(_) | Value::Number(_) if wanted == "a string" => {
                    format!("YAML reads it as {value}; quote it")
                }
                Value::Null => "it is empty".into(),
                Value::Array(_) => "it is a list".into(),
                Value::Object(_) => "it is a mapping".into(),
                Value::String(_) => "it is a string".into(),
                _ => format!("it is {value}"),
            };
            self.error(format!("must be {wanted}, but {found}"));
        }
        fits
    }

    fn check_limits(&mut self, value: &Value, schema: &Value) {
        if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            self.error(format!("is {value}, but must be one of {}", schema["enum"]));
        }
        let length = value.as_str().map(str::len).or(value.as_array().map(Vec::len));
        let size = value.as_i64().or(length.and_then(|length| i64::try_from(length).ok()));
        let bound = |keys: [&str; 3]| keys.into_iter().find_map(|key| schema[key].as_i64());
        let what = if length.is_some() { "its length " } else { "" };
        match (size, bound(["minimum", "minLength", "minItems"]), bound(["maximum", "maxLength", "maxItems"])) {
            (Some(size), Some(least), _) if size < least => self.error(format!("{what}must be at least {least}")),
            (Some(size), _, Some(most)) if size > most => self.error(format!("{what}must be at most {most}")),
            _ => {}
        }
    }
}
