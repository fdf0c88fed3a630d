//! Checks of a collector's `spec.config`.

use std::collections::HashMap;

use binnacle_api::json::Lenient;
use binnacle_api::resources::CollectorSpec;
use binnacle_api::schema::Findings;
use serde_json::Value;

use super::nulls;
use crate::Settings;
use crate::collector::config::{self, Role, StartupError};
use crate::collector::listeners::{Listens, listens};
use crate::collector::ports::{Port, Ports};
use crate::collector::rights;
use crate::collector::variables::Expander;

/// Checks the config's servers, pipelines and rights.
pub fn check(spec: &CollectorSpec, findings: &mut Findings) {
    check_protocols(spec, findings);
    check_port_numbers(spec, findings);
    check_pipelines(&spec.config, findings);
    nulls::check_present(&spec.config, findings);
    for resource in rights::without_group(&spec.config) {
        findings.warn(
            "spec.config",
            format!("reads {resource} without a group, so its rights are not known; name the group"),
        );
    }
}

/// Refuses the components that the operator's settings ban.
pub fn check_banned_components(config: &Value, settings: &Settings, findings: &mut Findings) {
    for component in config::all_enabled(config) {
        let name = format!("{}.{}", component.role.section().trim_end_matches('s'), component.kind());
        if settings.banned_components.contains(&name) {
            findings.error("spec.config", format!("uses {name}, which is disabled because this host is in FIPS mode"));
        }
    }
}

fn check_protocols(spec: &CollectorSpec, findings: &mut Findings) {
    for component in config::enabled(&spec.config, Role::Receiver) {
        let Listens::Protocols(known) = listens(&component) else { continue };
        let names: Vec<&str> = known.iter().map(|protocol| protocol.name).collect();
        for (name, _) in component.settings["protocols"].fields().filter(|(name, _)| !names.contains(&name.as_str())) {
            let at = format!("spec.config.receivers.{}.protocols.{name}", component.id);
            findings.error(&at, format!("is an unknown protocol; this receiver has {}", names.join(", ")));
        }
    }
}

fn check_port_numbers(spec: &CollectorSpec, findings: &mut Findings) {
    let ports = Ports::of(spec);
    let mut names_by_socket = HashMap::new();
    for port in ports.inferred(&Role::ALL).into_iter().chain([ports.metrics()]) {
        let Port { number, name, protocol, certain, .. } = port;
        if number > 65535 {
            findings.error("spec.config", format!("port {number} ({name}) is above 65535"));
        }
        if !certain {
            continue;
        }
        let earlier = names_by_socket.insert((number, protocol), name.clone());
        if let Some(other) = earlier {
            let problem =
                format!("gives port {number} to both {other} and {name}; on one address, the collector will not start");
            findings.warn("spec.config", problem);
        }
    }
}

/// Finds what would stop the collector as it starts. These are warnings, since such objects may be stored already.
fn check_pipelines(config: &Value, findings: &mut Findings) {
    for (section, _) in config.fields().filter(|(section, _)| !config::is_section(section)) {
        findings.warn(&format!("spec.config.{section}"), "is not a section of a collector's config and is left out");
    }
    for StartupError { path, problem } in config::startup_errors(config) {
        findings.warn(&format!("spec.config.{path}"), format!("{problem}; the collector will not start"));
    }
    if config["service"]["pipelines"].is_blank() {
        findings.warn("spec.config.service.pipelines", "is empty, which a collector refuses by default");
    }
}

/// Checks the variables in scrape jobs that move to an allocator, where only the plain values of `spec.env` can follow.
pub fn check_job_variables(spec: &CollectorSpec, findings: &mut Findings) {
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
