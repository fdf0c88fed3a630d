//! Defaults and checks for an OpenTelemetryCollector.

use binnacle_api::convert::config_error;
use binnacle_api::json::{Lenient, fill, read};
use binnacle_api::resources::{Allocation, Collector, CollectorSpec, Mode};
use binnacle_api::schema::Findings;
use serde_json::Value;

use super::{allocator, autoscaler, collector_config, common, nulls};
use crate::Settings;
use crate::collector::view::{ALLOCATOR_LABEL, AllocatorView, IngressRule, IngressType, ResourceView, Strategy};
use crate::collector::{defaults, upgrade};

/// Writes the defaults of a collector that may replace an `old` one.
pub fn apply_defaults(object: &mut Value, old: Option<&Value>, settings: &Settings) {
    let old = old.map(ResourceView);
    apply_spec_defaults(&mut object["spec"], old.map(ResourceView::spec), settings);

    let collector = ResourceView(object);
    let applied = nulls::applied_config(collector);
    // Other writes carry kubectl's annotation along, and it says nothing of what they meant.
    let is_config_applied = old.is_none_or(|old| nulls::applied_config(old) != applied);
    // A sidecar's further configs can supply what this one lacks.
    let has_further_configs = collector.is_sidecar() && collector.spec()["args"].get("config").is_some();
    let Some(config) = object["spec"].get_mut("config") else { return };
    if is_config_applied {
        defaults::restore_dropped(config, &applied);
    }
    if !has_further_configs {
        defaults::define_missing(config);
    }
    defaults::fill_endpoints(config);
}

fn apply_spec_defaults(spec: &mut Value, old_spec: Option<&Value>, settings: &Settings) {
    fill(spec, "/mode", "deployment");
    fill(spec, "/upgradeStrategy", "automatic");
    fill(spec, "/managementState", "managed");
    fill(spec, "/replicas", 1);
    // A policy can cut off traffic that flows today, so a collector that has run without one does not gain it.
    let had_policy = old_spec.is_none_or(|old| old["networkPolicy"]["enabled"] == true);
    if settings.operand_network_policy && had_policy {
        fill(spec, "/networkPolicy/enabled", true);
    }
    if AllocatorView(&spec["targetAllocator"]).is_enabled() {
        fill(spec, "/targetAllocator/replicas", 1);
    }
    autoscaler::apply_defaults(spec, old_spec);
    match IngressType::named(spec["ingress"]["type"].text()) {
        Some(IngressType::Route) => fill(spec, "/ingress/route/termination", "edge"),
        Some(IngressType::Ingress) => fill(spec, "/ingress/ruleType", "path"),
        None => {}
    }
}

/// Runs the checks that work on the JSON, and so also on a collector that cannot be read as its Rust type.
pub fn validate_raw(object: &Value, old: Option<&Value>, settings: &Settings, findings: &mut Findings) {
    let collector = ResourceView(object);
    collector_config::check_banned_components(collector.config(), settings, findings);
    if upgrade::is_too_old(object) {
        findings
            .warn("spec.upgradeStrategy", "has no effect on a collector from before 0.61; update its config by hand");
    }
    crate::pod::check_sidecar(object, settings, findings);
    nulls::check_dropped(collector, findings);
    if let Some(error) = config_error(object) {
        findings.error("spec.config", error);
    }
    if let Some(old_mode) = old.map(|old| ResourceView(old).mode())
        && old_mode != collector.mode()
    {
        findings.error("spec.mode", format!("is {old_mode} and cannot be changed; create another collector instead"));
    }
}

/// Checks a collector. `old_spec` is the spec that it replaces.
pub fn validate(collector: &Collector, old_spec: Option<&Value>, findings: &mut Findings) {
    let spec = &collector.spec;
    let has_own_allocator = AllocatorView::of(spec).is_enabled();
    check_mode(spec, findings);
    common::check_ports(&spec.common, findings);
    collector_config::check(spec, findings);
    if has_own_allocator || collector.metadata.labels.contains_key(ALLOCATOR_LABEL) {
        collector_config::check_job_variables(spec, findings);
    }
    if IngressRule::of(spec) == IngressRule::Subdomain && matches!(spec.ingress.hostname.as_str(), "" | "*") {
        findings.error("spec.ingress.hostname", "must be a host name when ruleType is subdomain");
    }
    if has_own_allocator {
        check_own_allocator(spec, findings);
    }
    autoscaler::validate(spec, old_spec, findings);
}

/// Refuses the fields that the collector's mode does not support.
fn check_mode(spec: &CollectorSpec, findings: &mut Findings) {
    let mode = spec.mode;
    let common = &spec.common;
    let sidecar = mode == Mode::Sidecar;
    let stateful = mode == Mode::StatefulSet;
    let retention = &spec.persistent_volume_claim_retention_policy;
    for (field, unsupported) in [
        ("tolerations", sidecar && !common.tolerations.is_empty()),
        ("priorityClassName", sidecar && !common.priority_class_name.is_empty()),
        ("affinity", sidecar && !common.affinity.is_null()),
        ("additionalContainers", sidecar && !common.additional_containers.is_empty()),
        ("ingress", sidecar && IngressType::of(spec) == Some(IngressType::Ingress)),
        ("volumeClaimTemplates", !stateful && !spec.volume_claim_templates.is_empty()),
        ("persistentVolumeClaimRetentionPolicy", !stateful && !retention.is_null()),
        ("daemonSetUpdateStrategy", mode != Mode::DaemonSet && !spec.daemon_set_update_strategy["type"].is_blank()),
        ("deploymentUpdateStrategy", mode != Mode::Deployment && !spec.deployment_update_strategy["type"].is_blank()),
    ] {
        if unsupported {
            findings.error(&format!("spec.{field}"), format!("is not supported in {mode} mode"));
        }
    }
}

fn check_own_allocator(spec: &CollectorSpec, findings: &mut Findings) {
    const PATH: &str = "spec.targetAllocator";
    let allocation: Allocation = match read(&spec.target_allocator) {
        Ok(allocation) => allocation,
        Err(error) => return findings.error(PATH, error),
    };
    let is_per_node = Strategy::of(&allocation) == Strategy::PerNode;
    match spec.mode {
        Mode::StatefulSet if !is_per_node => {}
        Mode::DaemonSet if is_per_node => {}
        Mode::StatefulSet | Mode::DaemonSet => {
            findings.error(&format!("{PATH}.allocationStrategy"), "must be per-node in daemonset mode, and only there");
        }
        mode => findings.error(PATH, format!("needs statefulset or daemonset mode, not {mode}")),
    }
    allocator::check_allocation(&allocation, PATH, findings);
    if let Some(text) = AllocatorView::of(spec).reload_interval() {
        allocator::check_duration(&format!("{PATH}.collectorTargetReloadInterval"), text, findings);
    }
    let receiver = &spec.config["receivers"]["prometheus"];
    if !receiver.is_object() {
        findings.error("spec.config.receivers.prometheus", "is required with a target allocator");
    } else if !allocation.prometheus_cr.enabled
        && receiver.get("config").is_some_and(|config| config["scrape_configs"].is_blank())
    {
        findings.error(
            "spec.config.receivers.prometheus.config",
            "has no scrape_configs, and targetAllocator.prometheusCR is not enabled",
        );
    }
}
