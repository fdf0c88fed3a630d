//! Custom resources for the tests of admission and rendering.

use binnacle_api::json::{Lenient, put};
use binnacle_yaml::Dialect;
use serde_json::{Value, json};

/// Reads YAML as kubectl does.
pub fn yaml(text: &str) -> Value {
    binnacle_yaml::parse(text, Dialect::Kubectl).unwrap()
}

/// The resource `shop/main` with this spec, changed by `edits`: YAML that maps paths in the spec to their new values.
pub fn edited_resource(spec: &str, edits: &str) -> Value {
    let mut spec = yaml(spec);
    for (path, value) in yaml(&format!("{{{edits}}}")).fields() {
        put(&mut spec, &format!("/{path}"), value.clone());
    }
    json!({"metadata": {"name": "main", "namespace": "shop"}, "spec": spec})
}
