//! Conversion of OpenTelemetryCollector between v1alpha1 and v1beta1. It never fails and loses no meaning.
//!
//! What one version cannot say travels in an annotation under [`STASH_PREFIX`].

use binnacle_yaml::{Dialect, Style};
use serde_json::{Map, Value, json};

pub const STASH_PREFIX: &str = "conversion.binnacle.dev/";
/// On v1alpha1: a JSON object from paths in the spec to their v1beta1 values.
const STASHED_FIELDS: &str = "/metadata/annotations/conversion.binnacle.dev~1v1beta1-fields";
/// On v1beta1: config text that could not be read.
const STASHED_CONFIG: &str = "/metadata/annotations/conversion.binnacle.dev~1unreadable-config";
/// On v1beta1: why. The validating webhook refuses an object that has it.
const CONFIG_ERROR: &str = "/metadata/annotations/conversion.binnacle.dev~1config-error";
/// All annotations together may have 256 KiB.
const LONGEST_STASHED_CONFIG: usize = 100 << 10;

pub(crate) const V1BETA1_ONLY: &[&str] = &[
    "/command",
    "/configVersions",
    "/dnsPolicy",
    "/hostAliases",
    "/hostPID",
    "/hostUsers",
    "/httpRoute",
    "/ipFamilies",
    "/ipFamilyPolicy",
    "/networkPolicy",
    "/observability/metrics/extraLabels",
    "/persistentVolumeClaimRetentionPolicy",
    "/podDnsConfig",
    "/podManagementPolicy",
    "/readinessProbe",
    "/sessionAffinity",
    "/sessionAffinityConfig",
    "/startupProbe",
    "/targetAllocator/allowInsecureAuthSecrets",
    "/targetAllocator/collectorNotReadyGracePeriod",
    "/targetAllocator/collectorTargetReloadInterval",
    "/targetAllocator/mtls",
    "/targetAllocator/observability/metrics/extraLabels",
    "/targetAllocator/prometheusCR/allowNamespaces",
    "/targetAllocator/prometheusCR/denyNamespaces",
    "/targetAllocator/prometheusCR/evaluationInterval",
    "/targetAllocator/prometheusCR/podMonitorNamespaceSelector",
    "/targetAllocator/prometheusCR/probeNamespaceSelector",
    "/targetAllocator/prometheusCR/probeSelector",
    "/targetAllocator/prometheusCR/scrapeConfigNamespaceSelector",
    "/targetAllocator/prometheusCR/scrapeConfigSelector",
    "/targetAllocator/prometheusCR/scrapeProtocols",
    "/targetAllocator/prometheusCR/secretNamespaces",
    "/targetAllocator/prometheusCR/serviceMonitorNamespaceSelector",
];

/// The v1alpha1 path, then the v1beta1 one.
pub(crate) const RENAMED: [(&str, &str); 3] = [
    ("/updateStrategy", "/daemonSetUpdateStrategy"),
    ("/observability/metrics/DisablePrometheusAnnotations", "/observability/metrics/disablePrometheusAnnotations"),
    (
        "/targetAllocator/observability/metrics/DisablePrometheusAnnotations",
        "/targetAllocator/observability/metrics/disablePrometheusAnnotations",
    ),
];

/// Maps of labels in v1alpha1, where an absent one selects everything; label selectors in v1beta1, where it does not.
pub(crate) const SELECTORS: [&str; 2] =
    ["/targetAllocator/prometheusCR/podMonitorSelector", "/targetAllocator/prometheusCR/serviceMonitorSelector"];
const PROMETHEUS_CR: &str = "/targetAllocator/prometheusCR";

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

fn to_v1beta1(collector: &mut Value) {
    let stashed = take(collector, STASHED_FIELDS);
    let stashed: Map<String, Value> =
        stashed.and_then(|text| serde_json::from_str(text.as_str()?).ok()).unwrap_or_default();
    let text = collector["spec"]["config"].as_str().unwrap_or_default().to_owned();
    let config = read_config(&text).unwrap_or_else(|error| {
        put(collector, CONFIG_ERROR, error.into());
        if text.len() <= LONGEST_STASHED_CONFIG {
            put(collector, STASHED_CONFIG, text.into());
        }
        empty_config()
    });
    let spec = &mut collector["spec"];
    spec["config"] = config;
    for (old, new) in RENAMED {
        if let Some(value) = take(spec, old) {
            put(spec, new, value);
        }
    }
    for field in ["minReplicas", "maxReplicas"] {
        if let Some(value) = take(spec, &format!("/{field}")).filter(|_| spec["autoscaler"][field].is_null()) {
            put(spec, &format!("/autoscaler/{field}"), value);
        }
    }
    for path in SELECTORS.into_iter().filter(|_| spec.pointer(PROMETHEUS_CR).is_some()).collect::<Vec<_>>() {
        let labels = take(spec, path);
        let unedited = stashed.get(path).filter(|selector| selector.get("matchLabels") == labels.as_ref());
        match (unedited, labels) {
            (Some(Value::Null), _) => {}
            (Some(selector), _) => put(spec, path, selector.clone()),
            (None, Some(labels)) => put(spec, path, json!({"matchLabels": labels})),
            (None, None) => put(spec, path, json!({})),
        }
    }
    for (path, value) in stashed {
        // A section that was deleted through v1alpha1 takes its hidden fields with it.
        let parent_remains = path.rsplit_once('/').is_some_and(|(parent, _)| spec.pointer(parent).is_some());
        if V1BETA1_ONLY.contains(&path.as_str()) && parent_remains {
            put(spec, &path, value);
        }
    }
}

fn to_v1alpha1(collector: &mut Value) {
    let unreadable = config_error(collector).and(collector.pointer(STASHED_CONFIG)).cloned();
    take(collector, STASHED_CONFIG);
    take(collector, CONFIG_ERROR);
    let spec = &mut collector["spec"];
    let config = spec["config"].take();
    spec["config"] = unreadable.unwrap_or_else(|| binnacle_yaml::write(&ordered(&config), Style::COLLECTOR).into());
    let mut stashed: Map<String, Value> =
        V1BETA1_ONLY.iter().filter_map(|path| Some((path.to_string(), take(spec, path)?))).collect();
    for (old, new) in RENAMED {
        if let Some(value) = take(spec, new) {
            put(spec, old, value);
        }
    }
    for path in SELECTORS.into_iter().filter(|_| spec.pointer(PROMETHEUS_CR).is_some()).collect::<Vec<_>>() {
        let selector = take(spec, path).unwrap_or_default();
        if let Some(labels) = selector.get("matchLabels") {
            put(spec, path, labels.clone());
        }
        if selector.is_null() || selector.get("matchExpressions").is_some() {
            stashed.insert(path.into(), selector);
        }
    }
    if !stashed.is_empty() {
        put(collector, STASHED_FIELDS, Value::from(stashed).to_string().into());
    }
}

/// Why the v1alpha1 text of this v1beta1 collector could not be read, unless it has been given a config since.
pub fn config_error(collector: &Value) -> Option<&str> {
    let pipelines = collector.pointer("/spec/config/service/pipelines").and_then(Value::as_object);
    collector.pointer(CONFIG_ERROR)?.as_str().filter(|_| pipelines.is_none_or(Map::is_empty))
}

fn empty_config() -> Value {
    json!({"receivers": {}, "exporters": {}, "service": {"pipelines": {}}})
}

/// Reads v1alpha1 config text as the collector would.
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

/// Removes and returns what a JSON pointer points to.
pub fn take(root: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    root.pointer_mut(parent)?.as_object_mut()?.shift_remove(&key.replace("~1", "/"))
}

/// Sets what a JSON pointer points to, making mappings on the way. It never overwrites a list or scalar on the way.
pub fn put(root: &mut Value, pointer: &str, value: Value) {
    let mut at = root;
    for key in pointer.split('/').skip(1) {
        if !at.is_null() && !at.is_object() {
            return;
        }
        at = &mut at[key.replace("~1", "/")];
    }
    *at = value;
}
