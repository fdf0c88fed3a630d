//! The two sides of target allocation: the allocator's own file, and the collector's config that points at it.

use binnacle_api::crds::Kind;
use binnacle_api::duration;
use binnacle_api::json::{Lenient, compact, into_map, put, take};
use binnacle_api::resources::{Allocator, Collector, CollectorSpec, PrometheusCr};
use binnacle_yaml::{Style, sort_naturally};
use serde_json::{Value, json};

use super::parent::Parent;
use super::{labels, mtls};
use crate::collector::config;
use crate::collector::correction::Correction;
use crate::collector::variables::Expander;
use crate::collector::view::AllocatorView;
use crate::names::dns_label;

const RECEIVER: &str = "/receivers/prometheus";
const DEFAULT_STRATEGY: &str = "consistent-hashing";

/// The Prometheus receiver of a collector's config.
fn receiver(config: &Value) -> Result<&Value, String> {
    let found = config.pointer(RECEIVER).filter(|receiver| receiver.is_object());
    found.ok_or_else(|| "a collector with a target allocator needs a receiver named exactly prometheus".into())
}

/// A duration as Go writes it. `field` is for the error.
fn duration(field: &str, text: &str) -> Result<String, String> {
    duration::normalized(text).ok_or_else(|| format!("{field}: {text:?} is not a duration such as 30s or 1m30s"))
}

fn optional_duration(field: &str, text: &Option<String>) -> Result<Option<String>, String> {
    text.as_deref().map(|text| duration(field, text)).transpose()
}

fn reload_interval(spec: &CollectorSpec) -> &str {
    AllocatorView::of(spec).reload_interval().unwrap_or("30s")
}

/// The collector's config, with its scrape jobs replaced by the allocator's address.
pub fn for_collector(spec: &CollectorSpec, allocator: &Allocator) -> Result<String, String> {
    let mut config = config::canonical(&spec.config);
    receiver(&config)?;
    take(&mut config, &format!("{RECEIVER}/config/scrape_configs"));
    let service = dns_label("{}-targetallocator", &[&allocator.metadata.name]);
    let interval = reload_interval(spec);
    let mut set =
        |field: &str, value: &str| put(&mut config, &format!("{RECEIVER}/target_allocator/{field}"), value.into());
    set("endpoint", &format!("http://{service}:80"));
    set("interval", &duration("collectorTargetReloadInterval", interval)?);
    set("collector_id", "${POD_NAME}");
    if mtls::is_enabled(allocator) {
        set("endpoint", &format!("https://{service}:443"));
        set("tls/ca_file", mtls::CA_FILE);
        set("tls/cert_file", mtls::CERTIFICATE_FILE);
        set("tls/key_file", mtls::KEY_FILE);
        set("tls/reload_interval", "5m");
    }
    config.sort_all_objects();
    Ok(binnacle_yaml::write(&config, Style { indent: 4, ..Style::COLLECTOR }))
}

/// A digest of what [`for_collector`] adds.
pub fn link_digest(spec: &CollectorSpec, allocator: &Allocator) -> String {
    let interval = reload_interval(spec);
    let link = json!([allocator.metadata.name, duration::normalized(interval), mtls::is_enabled(allocator)]);
    binnacle_api::json::sha256(&link.to_string())[..16].into()
}

/// A section of the collector's Prometheus config, with its variables expanded as the collector would have.
fn inherited(parent: &Parent<'_>, collector: Option<&Collector>, section: &str) -> Result<Value, String> {
    let Some(Collector { spec, .. }) = collector else { return Ok(Value::Null) };
    let mut section = receiver(&spec.config)?["config"][section].clone();
    if parent.corrections.contains(Correction::JobVariables) {
        let mut expander = Expander::new(&spec.common);
        expander.expand(&mut section);
        if expander.is_too_large() {
            return Err("the scrape jobs grow by over 1 MiB when their variables are expanded".into());
        }
    }
    Ok(section)
}

/// The allocator's jobs, then its collector's.
pub fn scrape_jobs(
    parent: &Parent<'_>,
    allocator: &Allocator,
    collector: Option<&Collector>,
) -> Result<Vec<Value>, String> {
    let mut from_collector = inherited(parent, collector, "scrape_configs")?.items().to_vec();
    from_collector.iter_mut().for_each(unescape_replacements);
    Ok(allocator.spec.scrape_configs.iter().map(|job| job.0.clone()).chain(from_collector).collect())
}

/// Turns `$$` into `$` in a job's relabelling. The collector would have done so, and the allocator does not.
fn unescape_replacements(job: &mut Value) {
    for list in ["relabel_configs", "metric_relabel_configs"] {
        let Some(Value::Array(rules)) = job.get_mut(list) else { continue };
        for rule in rules {
            if let Some(Value::String(replacement)) = rule.get_mut("replacement") {
                *replacement = replacement.replace("$$", "$");
            }
        }
    }
}

/// The text of the allocator's own config file.
pub fn for_allocator(
    parent: &Parent<'_>,
    allocator: &Allocator,
    collector: Option<&Collector>,
) -> Result<String, String> {
    let allocation = &allocator.spec.allocation;
    let own_global = &allocator.spec.global.0;
    let global = if own_global.is_blank() { inherited(parent, collector, "global")? } else { own_global.clone() };
    let https = mtls::is_enabled(allocator).then(|| {
        json!({
            "enabled": true,
            "listen_addr": ":8443",
            "ca_file_path": mtls::CA_FILE,
            "tls_cert_file_path": mtls::CERTIFICATE_FILE,
            "tls_key_file_path": mtls::KEY_FILE,
        })
    });
    let jobs = scrape_jobs(parent, allocator, collector)?;
    let prometheus_cr =
        if allocation.prometheus_cr.enabled { Some(discovery(&allocation.prometheus_cr)?) } else { None };
    let grace_period = optional_duration("collectorNotReadyGracePeriod", &allocation.collector_not_ready_grace_period)?;
    let strategy = match allocation.allocation_strategy.as_str() {
        "" => DEFAULT_STRATEGY,
        named => named,
    };
    let mut file = compact(json!({
        "config": compact(json!({"global": global, "scrape_configs": jobs})),
        "allocation_strategy": strategy,
        "allocation_fallback_strategy": parent.settings.allocator_fallback.then_some(DEFAULT_STRATEGY),
        "prometheus_cr": prometheus_cr,
        "https": https,
        "allow_insecure_auth_secrets": allocation.allow_insecure_auth_secrets.then_some(true),
        "collector_not_ready_grace_period": grace_period,
    }));
    // These two are written even when they are blank.
    file["filter_strategy"] = allocation.filter_strategy.as_str().into();
    file["collector_selector"] = match collector {
        Some(collector) => json!({"matchLabels": labels::selector(Kind::Collector, &collector.metadata)}),
        None => Value::Null,
    };
    sort_naturally(&mut file);
    respell_selectors(&mut file);
    if let Some(section) = file.get_mut("prometheus_cr") {
        respell_selectors(section);
    }
    Ok(binnacle_yaml::write(&file, Style::GO))
}

/// The file's `prometheus_cr` section.
fn discovery(settings: &PrometheusCr) -> Result<Value, String> {
    let mut section = into_map(json!({
        "enabled": true,
        "scrape_interval": optional_duration("scrapeInterval", &settings.scrape_interval)?,
        "evaluation_interval": optional_duration("evaluationInterval", &settings.evaluation_interval)?,
        "scrape_protocols": settings.scrape_protocols,
        "scrape_classes": settings.scrape_classes,
        "allow_namespaces": settings.allow_namespaces,
        "deny_namespaces": settings.deny_namespaces,
        "secret_namespaces": settings.secret_namespaces,
        "deny_fs_access_through_sms": settings.deny_file_access.then_some(true),
    }));
    section.retain(|_, value| !value.is_null());
    for (kind, objects, namespaces) in [
        ("service_monitor", &settings.service_monitor_selector, &settings.service_monitor_namespace_selector),
        ("pod_monitor", &settings.pod_monitor_selector, &settings.pod_monitor_namespace_selector),
        ("scrape_config", &settings.scrape_config_selector, &settings.scrape_config_namespace_selector),
        ("probe", &settings.probe_selector, &settings.probe_namespace_selector),
    ] {
        section.insert(format!("{kind}_selector"), objects.0.clone());
        section.insert(format!("{kind}_namespace_selector"), namespaces.0.clone());
    }
    Ok(section.into())
}

/// Gives a section's selectors the lower-case keys that the allocator reads. Null selects nothing, so it stays.
fn respell_selectors(section: &mut Value) {
    let fields = section.as_object_mut().into_iter().flatten();
    for (_, selector) in fields.filter(|(key, selector)| key.ends_with("_selector") && !selector.is_null()) {
        let expression =
            |each: &Value| json!({"key": each["key"], "operator": each["operator"], "values": each["values"].items()});
        let expressions: Value = selector["matchExpressions"].items().iter().map(expression).collect();
        *selector = json!({"matchlabels": into_map(selector["matchLabels"].take()), "matchexpressions": expressions});
    }
}
