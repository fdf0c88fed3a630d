//! The collector's own config, which is YAML text in v1alpha1 and a mapping in v1beta1.

use binnacle_yaml::Dialect;
use serde_json::{Value, json};

use crate::json::put;

/// The least config that the v1beta1 schema accepts.
pub(super) fn empty_config() -> Value {
    json!({"receivers": {}, "exporters": {}, "service": {"pipelines": {}}})
}

/// Reads v1alpha1 config text as the collector would, and adds the sections that v1beta1 requires.
pub fn read_config(text: &str) -> Result<Value, String> {
    let mut config =
        binnacle_yaml::parse_untrusted(text, Dialect::Collector).map_err(|error| format!("is not YAML: {error}"))?;
    match &mut config {
        Value::Null => return Ok(empty_config()),
        Value::Object(sections) => sections.retain(|_, section| !section.is_null()),
        _ => return Err("is not a YAML mapping".into()),
    }
    for path in ["/receivers", "/exporters", "/service/pipelines"] {
        if config.pointer(path).is_none_or(Value::is_null) {
            put(&mut config, path, json!({}));
        }
    }
    Ok(config)
}

/// The config with its keys in the order that the OpenTelemetry Operator writes and hashes them.
pub fn ordered(config: &Value) -> Value {
    fn move_to_front(mapping: Option<&mut Value>, keys: &[&str]) {
        let Some(Value::Object(fields)) = mapping else { return };
        for key in keys.iter().rev() {
            if let Some(value) = fields.shift_remove(*key) {
                fields.shift_insert(0, key.to_string(), value);
            }
        }
    }
    let mut config = config.clone();
    config.sort_all_objects();
    move_to_front(Some(&mut config), &["receivers", "exporters", "processors", "connectors", "extensions", "service"]);
    move_to_front(config.get_mut("service"), &["extensions", "telemetry", "pipelines"]);
    config
}
