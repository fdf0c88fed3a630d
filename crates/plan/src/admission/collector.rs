use binnacle_api::convert::config_error;
use binnacle_api::resources::{Allocation, Autoscaler, Collector, CollectorSpec, Mode};
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::collector::config::{self, Role, SECTIONS};
use crate::collector::ports::{Listens, Ports, listens};
use crate::collector::upgrade;
use crate::json::{Lenient, fill, read};
use crate::{Settings, quantity};

pub fn apply_defaults(spec: &mut Value, settings: &Settings) {
    fill(spec, "/mode", "deployment");
    fill(spec, "/upgradeStrategy", "automatic");
    fill(spec, "/managementState", "managed");
    fill(spec, "/replicas", 1);
    if settings.operand_network_policy {
        fill(spec, "/networkPolicy/enabled", true);
    }
    if spec.pointer("/targetAllocator/enabled") == Some(&Value::Bool(true)) {
        fill(spec, "/targetAllocator/replicas", 1);
    }
    if spec.pointer("/autoscaler/maxReplicas").is_some() {
        let replicas = spec["replicas"].clone();
        fill(spec, "/autoscaler/minReplicas", replicas);
        if spec.pointer("/autoscaler/targetMemoryUtilization").is_none() {
            fill(spec, "/autoscaler/targetCPUUtilization", 90);
        }
    }
    match spec.pointer("/ingress/type").and_then(Value::as_str) {
        Some("route") => fill(spec, "/ingress/route/termination", "edge"),
        Some("ingress") => fill(spec, "/ingress/ruleType", "path"),
        _ => {}
    }
    if let Some(config) = spec.get_mut("config") {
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
    if let Some(autoscaler) = &spec.autoscaler {
        check_autoscaler(autoscaler, spec.common.replicas, findings);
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
    for port in (Ports { spec, exact: true }).inferred(&Role::ALL).iter().filter(|port| port.number > 65535) {
        findings.error("spec.config", format!("port {} ({}) is above 65535", port.number, port.name));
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

/// Client-side `kubectl apply` leaves out a bare `grpc:`, and only its own annotation still shows it.
fn check_dropped_nulls(object: &Value, findings: &mut Findings) {
    let applied = object["metadata"]["annotations"][binnacle_api::keys::LAST_APPLIED].text();
    let applied: Value = serde_json::from_str(applied).unwrap_or_default();
    let written = nulls_in(&applied["spec"]["config"]);
    let is_missing = |path: &String| {
        object["spec"]["config"].pointer(&format!("/{}", path.replace('/', "~1").replace('.', "/"))).is_none()
    };
    let dropped: Vec<String> = written.into_iter().filter(is_missing).take(20).collect();
    if !dropped.is_empty() {
        findings.warn(
            "spec.config",
            format!("kubectl apply dropped the null values; write {{}} at {}", dropped.join(", ")),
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

fn check_autoscaler(autoscaler: &Autoscaler, replicas: Option<i32>, findings: &mut Findings) {
    let Some(most) = autoscaler.max_replicas else {
        if autoscaler.min_replicas.is_some() {
            findings.error("spec.autoscaler.maxReplicas", "is required with minReplicas");
        }
        return;
    };
    for (field, count) in [("spec.replicas", replicas), ("spec.autoscaler.minReplicas", autoscaler.min_replicas)] {
        if count.is_some_and(|count| count > most) {
            findings.error(field, format!("must not be greater than maxReplicas, which is {most}"));
        }
    }
    for direction in ["scaleUp", "scaleDown"] {
        let window = autoscaler.behavior[direction]["stabilizationWindowSeconds"].as_i64();
        if window.is_some_and(|seconds| !(0..=3600).contains(&seconds)) {
            let at = format!("spec.autoscaler.behavior.{direction}.stabilizationWindowSeconds");
            findings.error(&at, "must be between 0 and 3600");
        }
    }
    for (index, metric) in autoscaler.metrics.iter().enumerate() {
        let (at, target) = (format!("spec.autoscaler.metrics.{index}"), &metric["pods"]["target"]);
        let value = match (metric["type"].text(), target["type"].text()) {
            ("Pods", "AverageValue") => &target["averageValue"],
            ("Pods", "Value") => &target["value"],
            _ => return findings.error(&at, "must be of type Pods, with a target of type Value or AverageValue"),
        };
        if quantity::millis(value).is_none_or(|millis| millis < 1000) {
            findings.error(&at, "needs a target of at least 1");
        }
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
