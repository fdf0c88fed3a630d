use binnacle_api::convert::config_error;
use binnacle_api::json::{Lenient, fill, read};
use binnacle_api::resources::{Allocation, Collector, CollectorSpec, Mode};
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::Settings;
use crate::collector::config::{self, Role, SECTIONS};
use crate::collector::ports::{Listens, Port, Ports, listens};
use crate::collector::variables::Expander;
use crate::collector::{defaults, rights, upgrade};
use crate::render::ALLOCATOR_LABEL;

pub fn apply_defaults(object: &mut Value, old: Option<&Value>, settings: &Settings) {
    let applied = applied_config(object);
    // Other writes carry the annotation along, and it says nothing of what they meant.
    let is_config_applied = old.is_none_or(|old| applied_config(old) != applied);
    let (spec, old_spec) = (&mut object["spec"], old.map(|old| &old["spec"]));
    fill(spec, "/mode", "deployment");
    fill(spec, "/upgradeStrategy", "automatic");
    fill(spec, "/managementState", "managed");
    fill(spec, "/replicas", 1);
    // A policy can cut off traffic that flows today, so a collector that has run without one does not gain it.
    let had_policy = old_spec.is_none_or(|old| old["networkPolicy"]["enabled"] == true);
    if settings.operand_network_policy && had_policy {
        fill(spec, "/networkPolicy/enabled", true);
    }
    if spec.pointer("/targetAllocator/enabled") == Some(&Value::Bool(true)) {
        fill(spec, "/targetAllocator/replicas", 1);
    }
    super::autoscaler::apply_defaults(spec, old_spec);
    match spec.pointer("/ingress/type").and_then(Value::as_str) {
        Some("route") => fill(spec, "/ingress/route/termination", "edge"),
        Some("ingress") => fill(spec, "/ingress/ruleType", "path"),
        _ => {}
    }
    // A sidecar's further configs can supply what this one lacks.
    let is_whole = spec["mode"] != "sidecar" || spec["args"].get("config").is_none();
    if let Some(config) = spec.get_mut("config") {
        if is_config_applied {
            defaults::restore_dropped(config, &applied);
        }
        if is_whole {
            defaults::define_missing(config);
        }
        config::apply_defaults(config);
    }
}

pub fn validate_raw(object: &Value, old: Option<&Value>, settings: &Settings, findings: &mut Findings) {
    for component in Role::ALL.into_iter().flat_map(|role| config::enabled(&object["spec"]["config"], role)) {
        let name = format!("{}.{}", component.role.section().trim_end_matches('s'), component.kind());
        if settings.banned_components.contains(&name) {
            findings.error("spec.config", format!("uses {name}, which is disabled because this host is in FIPS mode"));
        }
    }
    if upgrade::is_too_old(object) {
        findings
            .warn("spec.upgradeStrategy", "has no effect on a collector from before 0.61; update its config by hand");
    }
    crate::pod::check_sidecar(object, settings, findings);
    check_dropped_nulls(object, findings);
    if let Some(error) = config_error(object) {
        findings.error("spec.config", error);
    }
    let mode = |object: &Value| read::<Mode>(&object["spec"]["mode"]).unwrap_or_default();
    if let Some(old) = old.map(mode).filter(|old| *old != mode(object)) {
        findings.error("spec.mode", format!("is {old} and cannot be changed; create another collector instead"));
    }
}

pub fn validate(collector: &Collector, findings: &mut Findings) {
    let spec = &collector.spec;
    check_mode(spec, findings);
    super::check_ports(&spec.common, findings);
    check_listeners(spec, findings);
    check_pipelines(&spec.config, findings);
    for resource in rights::without_group(&spec.config) {
        findings.warn(
            "spec.config",
            format!("reads {resource} without a group, so its rights are not known; name the group"),
        );
    }
    if spec.target_allocator["enabled"] == true || collector.metadata.labels.contains_key(ALLOCATOR_LABEL) {
        check_job_variables(spec, findings);
    }
    if spec.ingress.rule_type == "subdomain" && matches!(spec.ingress.hostname.as_str(), "" | "*") {
        findings.error("spec.ingress.hostname", "must be a host name when ruleType is subdomain");
    }
    if spec.target_allocator["enabled"] == true {
        check_allocator(spec, findings);
    }
}

fn check_mode(spec: &CollectorSpec, findings: &mut Findings) {
    let (mode, common) = (spec.mode, &spec.common);
    let (sidecar, stateful) = (mode == Mode::Sidecar, mode == Mode::StatefulSet);
    let retention = &spec.persistent_volume_claim_retention_policy;
    for (field, unsupported) in [
        ("tolerations", sidecar && !common.tolerations.is_empty()),
        ("priorityClassName", sidecar && !common.priority_class_name.is_empty()),
        ("affinity", sidecar && !common.affinity.is_null()),
        ("additionalContainers", sidecar && !common.additional_containers.is_empty()),
        ("ingress", sidecar && spec.ingress.kind == "ingress"),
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

fn check_listeners(spec: &CollectorSpec, findings: &mut Findings) {
    for component in config::enabled(&spec.config, Role::Receiver) {
        let Listens::Protocols(known) = listens(&component) else { continue };
        let names: Vec<&str> = known.iter().map(|listener| listener.name).collect();
        for (name, _) in component.settings["protocols"].fields().filter(|(name, _)| !names.contains(&name.as_str())) {
            let at = format!("spec.config.receivers.{}.protocols.{name}", component.id);
            findings.error(&at, format!("is an unknown protocol; this receiver has {}", names.join(", ")));
        }
    }
    let ports = Ports::of(spec);
    let mut names = std::collections::HashMap::new();
    for port in ports.inferred(&Role::ALL).into_iter().chain([ports.metrics()]) {
        let Port { number, name, protocol, certain, .. } = port;
        if number > 65535 {
            findings.error("spec.config", format!("port {number} ({name}) is above 65535"));
        }
        if certain && let Some(other) = names.insert((number, protocol), name.clone()) {
            let problem =
                format!("gives port {number} to both {other} and {name}; on one address, the collector will not start");
            findings.warn("spec.config", problem);
        }
    }
}

/// What would stop the collector as it starts. These are warnings, since such objects may be stored already.
fn check_pipelines(config: &Value, findings: &mut Findings) {
    for (section, _) in config.fields().filter(|(section, _)| !SECTIONS.contains(&section.as_str())) {
        findings.warn(&format!("spec.config.{section}"), "is not a section of a collector's config and is left out");
    }
    for (at, fault) in config::faults(config) {
        findings.warn(&format!("spec.config.{at}"), format!("{fault}; the collector will not start"));
    }
    if config["service"]["pipelines"].is_blank() {
        findings.warn("spec.config.service.pipelines", "is empty, which a collector refuses by default");
    }
    let nulls = nulls_in(config);
    if !nulls.is_empty() {
        let paths = nulls.join(", ");
        findings.advise(
            "spec.config",
            format!("has null values, which kubectl apply and kustomize drop; write {{}} at {paths}"),
        );
    }
}

/// The config as client-side `kubectl apply` was given it. That leaves out a bare `grpc:`, which only this still shows.
fn applied_config(object: &Value) -> Value {
    let applied = object["metadata"]["annotations"][binnacle_api::keys::LAST_APPLIED].text();
    serde_json::from_str::<Value>(applied).unwrap_or_default()["spec"]["config"].clone()
}

fn check_dropped_nulls(object: &Value, findings: &mut Findings) {
    let is_missing = |path: &String| {
        object["spec"]["config"].pointer(&format!("/{}", path.replace('/', "~1").replace('.', "/"))).is_none()
    };
    let (dropped, restored): (Vec<String>, Vec<String>) =
        nulls_in(&applied_config(object)).into_iter().take(20).partition(is_missing);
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

fn nulls_in(config: &Value) -> Vec<String> {
    let mut nulls = Vec::new();
    for section in &SECTIONS[..5] {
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

/// Scrape jobs move to the allocator, where only the plain values of `spec.env` can follow them.
fn check_job_variables(spec: &CollectorSpec, findings: &mut Findings) {
    let mut expander = Expander::new(&spec.common);
    expander.expand(&mut spec.config["receivers"]["prometheus"]["config"].clone());
    if expander.is_too_large() {
        findings
            .error("spec.config.receivers.prometheus.config", "grows by over 1 MiB when its variables are expanded");
    }
    if !expander.unknown.is_empty() {
        let names = Vec::from_iter(expander.unknown).join(", ");
        findings.warn(
            "spec.config.receivers.prometheus.config",
            format!("refers to {names}, which the target allocator leaves unexpanded; set a plain value in spec.env"),
        );
    }
}

fn check_allocator(spec: &CollectorSpec, findings: &mut Findings) {
    const AT: &str = "spec.targetAllocator";
    let allocation: Allocation = match read(&spec.target_allocator) {
        Ok(allocation) => allocation,
        Err(error) => return findings.error(AT, error),
    };
    match (spec.mode, allocation.allocation_strategy == "per-node") {
        (Mode::StatefulSet, false) | (Mode::DaemonSet, true) => {}
        (Mode::StatefulSet | Mode::DaemonSet, _) => {
            findings.error(&format!("{AT}.allocationStrategy"), "must be per-node in daemonset mode, and only there");
        }
        (mode, _) => findings.error(AT, format!("needs statefulset or daemonset mode, not {mode}")),
    }
    super::allocator::check_allocation(&allocation, AT, findings);
    if let Some(text) = spec.target_allocator["collectorTargetReloadInterval"].as_str() {
        super::allocator::check_duration(&format!("{AT}.collectorTargetReloadInterval"), text, findings);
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
