//! Null values in a collector's config, such as a bare `grpc:`.
//!
//! The collector reads one as "on, with default settings", but `kubectl apply` and kustomize drop it.

use binnacle_api::json::{Lenient, pointer_segment};
use binnacle_api::keys;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::collector::config::COMPONENT_SECTIONS;
use crate::collector::view::ResourceView;

const MAX_REPORTED_PATHS: usize = 20;

/// The config as client-side `kubectl apply` was given it, which alone still shows the nulls that it dropped.
pub fn applied_config(collector: ResourceView<'_>) -> Value {
    let applied = collector.annotation(keys::LAST_APPLIED).unwrap_or_default();
    let applied: Value = serde_json::from_str(applied).unwrap_or_default();
    ResourceView(&applied).config().clone()
}

/// Advises against the nulls that a config still has.
pub fn check_present(config: &Value, findings: &mut Findings) {
    let nulls = null_paths(config);
    if !nulls.is_empty() {
        let paths = nulls.join(", ");
        findings.advise(
            "spec.config",
            format!("has null values, which kubectl apply and kustomize drop; write {{}} at {paths}"),
        );
    }
}

/// Reports the nulls that `kubectl apply` has dropped, and whether defaulting put them back.
pub fn check_dropped(collector: ResourceView<'_>, findings: &mut Findings) {
    let is_missing = |path: &String| {
        let pointer = format!("/{}", pointer_segment(path).replace('.', "/"));
        collector.config().pointer(&pointer).is_none()
    };
    let nulls = null_paths(&applied_config(collector));
    let (dropped, restored): (Vec<String>, Vec<String>) =
        nulls.into_iter().take(MAX_REPORTED_PATHS).partition(is_missing);
    if !dropped.is_empty() {
        findings.warn(
            "spec.config",
            format!("kubectl apply dropped the null values; write {{}} at {}", dropped.join(", ")),
        );
    }
    if !restored.is_empty() {
        let paths = restored.join(", ");
        findings.advise(
            "spec.config",
            format!("kubectl apply drops null values, which were put back; write {{}} at {paths}"),
        );
    }
}

/// The paths of the nulls in a config's components, with dots between the keys.
fn null_paths(config: &Value) -> Vec<String> {
    let mut nulls = Vec::new();
    for section in COMPONENT_SECTIONS {
        find_nulls(&config[section], section, &mut nulls);
    }
    nulls
}

fn find_nulls(mapping: &Value, path: &str, found: &mut Vec<String>) {
    for (key, value) in mapping.fields() {
        let path = format!("{path}.{key}");
        if value.is_null() { found.push(path) } else { find_nulls(value, &path, found) }
    }
}
