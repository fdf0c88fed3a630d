//! Defines the components that a config enables and lacks, mostly because a tool dropped a bare key.

use binnacle_api::convert::put;
use binnacle_api::json::{Lenient, fill};
use serde_json::{Value, json};

use super::config::{self, Component, Role, SECTIONS};
use super::health;
use super::ports::{Listens, listens};

/// Everything that a collector's workload adds to its stored config.
pub fn complete(config: &mut Value) {
    define_missing(config);
    config::apply_defaults(config);
    open_health_servers(config);
}

/// Puts back the bare components and protocols of `applied`, the config as it was given to `kubectl apply`.
pub fn restore_dropped(config: &mut Value, applied: &Value) {
    let mut bare = Vec::new();
    for section in &SECTIONS[..5] {
        for (id, settings) in applied[section].fields() {
            let at = format!("/{section}/{}", id.replace('/', "~1"));
            let protocols = settings["protocols"].fields().filter(|(_, protocol)| protocol.is_null());
            bare.extend(protocols.map(|(name, _)| format!("{at}/protocols/{name}")));
            if settings.is_null() {
                bare.push(at);
            }
        }
    }
    for at in bare {
        if config.pointer(&at).is_none() {
            put(config, &at, json!({}));
        }
    }
}

/// Defines each known component that is enabled, and without which the collector would not start.
pub fn define_missing(config: &mut Value) {
    let mut missing = Vec::new();
    for component in Role::ALL.into_iter().flat_map(|role| config::enabled(config, role)) {
        let is_defined = config[component.role.section()].get(component.id).is_some();
        if !is_defined && (config["connectors"].get(component.id).is_some() || !is_known(&component)) {
            continue;
        }
        match listens(&component) {
            Listens::Protocols(known) if component.settings["protocols"].is_blank() => {
                missing.extend(known.iter().map(|each| format!("{}/protocols/{}", component.pointer(), each.name)));
            }
            _ if !is_defined => missing.push(component.pointer()),
            _ => {}
        }
    }
    for at in missing {
        put(config, &at, json!({}));
    }
}

/// Whether a component works with no settings but those that [`config::apply_defaults`] gives it.
fn is_known(component: &Component<'_>) -> bool {
    if component.id.contains("${") {
        return false;
    }
    match listens(component) {
        Listens::One(listener) => listener.port != 0,
        Listens::Protocols(_) => true,
        // These go by their whole ID: a second `batch/name` exists for its settings, so its absence is a slip.
        _ => matches!(
            (component.role, component.id),
            (Role::Receiver, "nop" | "otelarrow" | "k8s_cluster" | "k8s_events")
                | (Role::Processor, "batch" | "k8sattributes" | "k8s_attributes" | "cumulativetodelta")
                | (Role::Exporter, "debug" | "nop")
                | (Role::Extension, "healthcheckv2" | "pprof" | "zpages" | "k8s_observer")
        ),
    }
}

/// Lets the kubelet reach health servers that have no endpoint.
///
/// This is not written to the resource: any edit of one that runs without it would restart its pods.
fn open_health_servers(config: &mut Value) {
    let mut endpoints = Vec::new();
    for extension in config::enabled(config, Role::Extension) {
        if config["extensions"].get(extension.id).is_none() {
            continue;
        }
        // One that also serves the config, credentials included, stays on loopback.
        for server in health::servers(&extension).iter().filter(|each| each.settings["config"]["enabled"] != true) {
            let key = server.key.map(|key| format!("/{key}")).unwrap_or_default();
            endpoints.push((format!("{}{key}/endpoint", extension.pointer()), server.default_port));
        }
    }
    for (at, port) in endpoints {
        fill(config, &at, format!("0.0.0.0:{port}"));
    }
}
