//! Conversion of OpenTelemetryCollector between v1alpha1 and v1beta1. It never fails and loses no meaning.
//!
//! What one version cannot say travels in an annotation under [`STASH_PREFIX`].

mod config;
pub(crate) mod fields;

use binnacle_yaml::Style;
use serde_json::{Map, Value, json};

use self::config::empty_config;
pub use self::config::{ordered, read_config};
use self::fields::{PROMETHEUS_CR, RENAMED, SELECTORS, V1BETA1_ONLY};
use crate::json::{put, take};

/// The prefix of the annotations that the conversion keeps for itself.
pub const STASH_PREFIX: &str = "conversion.binnacle.dev/";
/// On v1alpha1: a JSON object from paths in the spec to their v1beta1 values.
const STASHED_FIELDS: &str = "/metadata/annotations/conversion.binnacle.dev~1v1beta1-fields";
/// On v1beta1: config text that could not be read.
const STASHED_CONFIG: &str = "/metadata/annotations/conversion.binnacle.dev~1unreadable-config";
/// On v1beta1: why the config text could not be read. The validating webhook refuses an object that has it.
const CONFIG_ERROR: &str = "/metadata/annotations/conversion.binnacle.dev~1config-error";
/// All annotations together may have 256 KiB.
const MAX_STASHED_CONFIG_BYTES: usize = 100 << 10;

/// Converts a collector in place. Any `api_version` but v1alpha1 means v1beta1.
pub fn convert(collector: &mut Value, api_version: &str) {
    if !collector.is_object() || collector["apiVersion"] == api_version {
        return;
    }
    collector["apiVersion"] = api_version.into();
    if !collector["spec"].is_object() {
        return;
    }
    if api_version.ends_with("/v1alpha1") {
        to_v1alpha1(collector)
    } else {
        to_v1beta1(collector)
    }
    if collector.pointer("/metadata/annotations") == Some(&json!({})) {
        take(collector, "/metadata/annotations");
    }
}

/// The v1beta1 values that v1alpha1 cannot hold, by their paths in the spec.
type Stash = Map<String, Value>;

fn to_v1beta1(collector: &mut Value) {
    let stash = take_stash(collector);
    parse_config_text(collector);
    let spec = &mut collector["spec"];
    for field in RENAMED {
        move_field(spec, field.v1alpha1, field.v1beta1);
    }
    move_replica_bounds_to_autoscaler(spec);
    if spec.pointer(PROMETHEUS_CR).is_some() {
        for path in SELECTORS {
            labels_to_selector(spec, path, stash.get(path));
        }
    }
    for (path, value) in stash {
        // A section that was deleted through v1alpha1 takes its hidden fields with it.
        let parent_remains = path.rsplit_once('/').is_some_and(|(parent, _)| spec.pointer(parent).is_some());
        if V1BETA1_ONLY.contains(&path.as_str()) && parent_remains {
            put(spec, &path, value);
        }
    }
}

/// Removes the stash from the annotations. One that cannot be read counts as empty.
fn take_stash(collector: &mut Value) -> Stash {
    match take(collector, STASHED_FIELDS) {
        Some(Value::String(text)) => serde_json::from_str(&text).unwrap_or_default(),
        _ => Stash::new(),
    }
}

/// Turns the config's text into a mapping. Text that cannot be read goes into annotations, with the reason.
fn parse_config_text(collector: &mut Value) {
    let text = collector["spec"]["config"].as_str().unwrap_or_default().to_owned();
    let config = match read_config(&text) {
        Ok(config) => config,
        Err(error) => {
            put(collector, CONFIG_ERROR, error.into());
            if text.len() <= MAX_STASHED_CONFIG_BYTES {
                put(collector, STASHED_CONFIG, text.into());
            }
            empty_config()
        }
    };
    collector["spec"]["config"] = config;
}

/// v1alpha1 has the bounds both in the spec and in the autoscaler. The autoscaler's own win.
fn move_replica_bounds_to_autoscaler(spec: &mut Value) {
    for field in ["minReplicas", "maxReplicas"] {
        let Some(bound) = take(spec, &format!("/{field}")) else { continue };
        if spec["autoscaler"][field].is_null() {
            put(spec, &format!("/autoscaler/{field}"), bound);
        }
    }
}

/// Turns a map of labels into a selector. The stashed selector comes back unless its labels were edited meanwhile.
fn labels_to_selector(spec: &mut Value, path: &str, stashed: Option<&Value>) {
    let labels = take(spec, path);
    let unedited = stashed.filter(|selector| selector.get("matchLabels") == labels.as_ref());
    match (unedited, labels) {
        (Some(Value::Null), _) => {}
        (Some(selector), _) => put(spec, path, selector.clone()),
        (None, Some(labels)) => put(spec, path, json!({"matchLabels": labels})),
        (None, None) => put(spec, path, json!({})),
    }
}

fn to_v1alpha1(collector: &mut Value) {
    write_config_text(collector);
    let spec = &mut collector["spec"];
    let mut stash = Stash::new();
    for path in V1BETA1_ONLY {
        if let Some(value) = take(spec, path) {
            stash.insert((*path).into(), value);
        }
    }
    for field in RENAMED {
        move_field(spec, field.v1beta1, field.v1alpha1);
    }
    if spec.pointer(PROMETHEUS_CR).is_some() {
        for path in SELECTORS {
            selector_to_labels(spec, path, &mut stash);
        }
    }
    if !stash.is_empty() {
        put(collector, STASHED_FIELDS, Value::from(stash).to_string().into());
    }
}

/// Turns the config into text, or brings back the text that could not be read.
fn write_config_text(collector: &mut Value) {
    let is_unreadable = config_error(collector).is_some();
    let stashed_text = take(collector, STASHED_CONFIG);
    take(collector, CONFIG_ERROR);
    let config = &mut collector["spec"]["config"];
    *config = match stashed_text {
        Some(text) if is_unreadable => text,
        _ => binnacle_yaml::write(&ordered(config), Style::COLLECTOR).into(),
    };
}

/// Turns a selector into a map of labels, and stashes it if the map alone would lose its meaning.
fn selector_to_labels(spec: &mut Value, path: &str, stash: &mut Stash) {
    let selector = take(spec, path).unwrap_or_default();
    if let Some(labels) = selector.get("matchLabels") {
        put(spec, path, labels.clone());
    }
    if selector.is_null() || selector.get("matchExpressions").is_some() {
        stash.insert(path.into(), selector);
    }
}

fn move_field(spec: &mut Value, from: &str, to: &str) {
    if let Some(value) = take(spec, from) {
        put(spec, to, value);
    }
}

/// Why the v1alpha1 text of this v1beta1 collector could not be read, unless it has been given a config since.
pub fn config_error(collector: &Value) -> Option<&str> {
    let pipelines = collector.pointer("/spec/config/service/pipelines").and_then(Value::as_object);
    let has_config = pipelines.is_some_and(|pipelines| !pipelines.is_empty());
    if has_config { None } else { collector.pointer(CONFIG_ERROR)?.as_str() }
}
