//! Defaults for a collector's config: definitions for the components that lack one, and endpoints for their servers.

use std::collections::BTreeSet;

use binnacle_api::json::{Lenient, fill, pointer_segment, put};
use binnacle_api::resources::CollectorSpec;
use serde_json::{Value, json};

use super::config::{self, COMPONENT_SECTIONS, Component, Role};
use super::health;
use super::listeners::{DEFAULT_METRICS_PORT, JAEGER_QUERY_PORT, Listens, listens};
use super::ports::Ports;

/// Adds everything that a collector's workload adds to its stored config.
pub fn complete(config: &mut Value) {
    define_missing(config);
    fill_endpoints(config);
    open_health_servers(config);
}

/// Puts back the components and protocols that `kubectl apply` dropped because they were null.
///
/// `applied` is the config as it was given to kubectl.
pub fn restore_dropped(config: &mut Value, applied: &Value) {
    for section in COMPONENT_SECTIONS {
        for (id, settings) in applied[section].fields() {
            let component = format!("/{section}/{}", pointer_segment(id));
            for (name, _) in settings["protocols"].fields().filter(|(_, protocol)| protocol.is_null()) {
                define_if_absent(config, &format!("{component}/protocols/{name}"));
            }
            if settings.is_null() {
                define_if_absent(config, &component);
            }
        }
    }
}

fn define_if_absent(config: &mut Value, pointer: &str) {
    if config.pointer(pointer).is_none() {
        put(config, pointer, json!({}));
    }
}

/// Defines each known component that is enabled, and without which the collector would not start.
pub fn define_missing(config: &mut Value) {
    let mut missing = Vec::new();
    for component in config::all_enabled(config) {
        let is_defined = component.is_defined_in(config);
        let is_connector = config["connectors"].get(component.id).is_some();
        if !is_defined && (is_connector || !works_without_settings(&component)) {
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
    for pointer in missing {
        put(config, &pointer, json!({}));
    }
}

/// Whether a component is known to work with no settings but those that [`fill_endpoints`] gives it.
fn works_without_settings(component: &Component<'_>) -> bool {
    if component.has_variable_id() {
        return false;
    }
    match listens(component) {
        Listens::One(listener) => listener.default_port.is_some(),
        Listens::Protocols(_) => true,
        // These go by their whole ID: a second `batch/name` exists for its settings, so its absence is a mistake.
        _ => matches!(
            (component.role, component.id),
            (Role::Receiver, "nop" | "otelarrow" | "k8s_cluster" | "k8s_events")
                | (Role::Processor, "batch" | "k8sattributes" | "k8s_attributes" | "cumulativetodelta")
                | (Role::Exporter, "debug" | "nop")
                | (Role::Extension, "healthcheckv2" | "pprof" | "zpages" | "k8s_observer")
        ),
    }
}

/// The `endpoint` field of a known server.
struct EndpointField {
    pointer: String,
    /// The port to use if the field is empty. Without one, an empty field stays empty.
    default_port: Option<u16>,
}

impl EndpointField {
    /// The port to listen on, if the field has no host yet.
    fn port_without_host(&self, config: &Value) -> Option<String> {
        let endpoint = match config.pointer(&self.pointer) {
            None | Some(Value::Null) => "",
            Some(found) => found.as_str()?,
        };
        if endpoint.is_empty() {
            self.default_port.map(|port| port.to_string())
        } else if endpoint.bytes().all(|byte| byte.is_ascii_digit()) {
            Some(endpoint.into())
        } else {
            endpoint.strip_prefix(':').map(Into::into)
        }
    }
}

/// Makes known servers reachable from other pods, and the collector's own metrics too.
pub fn fill_endpoints(config: &mut Value) {
    let mut endpoints = Vec::new();
    let mut health_check_paths = Vec::new();
    for component in config::all_enabled(config).filter(|component| component.is_defined_in(config)) {
        endpoints.extend(endpoint_fields(&component));
        if component.role == Role::Extension && component.kind() == "health_check" {
            health_check_paths.push(format!("{}/path", component.pointer()));
        }
    }
    for endpoint in endpoints {
        if let Some(port) = endpoint.port_without_host(config) {
            put(config, &endpoint.pointer, format!("0.0.0.0:{port}").into());
        }
    }
    for pointer in health_check_paths {
        fill(config, &pointer, "/");
    }
    assign_metrics_ports(config);
}

fn endpoint_fields(component: &Component<'_>) -> Vec<EndpointField> {
    let field = |server: &str, default_port| EndpointField {
        pointer: format!("{}{server}/endpoint", component.pointer()),
        default_port,
    };
    match listens(component) {
        Listens::Protocols(known) => {
            let used = known.iter().filter(|each| component.settings["protocols"].get(each.name).is_some());
            used.map(|each| field(&format!("/protocols/{}", each.name), each.listener.default_port)).collect()
        }
        // An exporter gets its port from `assign_metrics_ports`, once the other ports are known.
        Listens::One(_) if component.role == Role::Exporter => vec![field("", None)],
        Listens::One(listener) if listener.default_port.is_some() => vec![field("", listener.default_port)],
        Listens::JaegerQuery => vec![field("/http", Some(JAEGER_QUERY_PORT)), field("/grpc", None)],
        _ => Vec::new(),
    }
}

/// Gives the collector's own metrics, and then each Prometheus exporter, the first free port from their shared default.
fn assign_metrics_ports(config: &mut Value) {
    let spec = CollectorSpec { config: config.clone().into(), ..CollectorSpec::default() };
    let ports = Ports::of(&spec);
    let servers = ports.inferred(&[Role::Receiver, Role::Extension]);
    let mut taken: BTreeSet<i32> = servers.iter().filter(|port| port.certain).map(|port| port.number).collect();

    let mut exporters_without_port = Vec::new();
    for exporter in config::enabled(&spec.config, Role::Exporter).filter(|each| each.kind() == "prometheus") {
        let endpoint = &exporter.settings["endpoint"];
        if !endpoint.is_blank() {
            taken.extend(ports.number(endpoint.text()));
        } else if exporter.is_defined_in(&spec.config) {
            exporters_without_port.push(exporter.pointer());
        }
    }
    let metrics = &spec.config["service"]["telemetry"]["metrics"];
    let needs_reader = metrics["address"].is_blank() && metrics["readers"].is_blank();
    let own = ports.metrics();
    if own.certain && !needs_reader {
        taken.insert(own.number);
    }

    let mut free = (i32::from(DEFAULT_METRICS_PORT)..).filter(|port| !taken.contains(port));
    if needs_reader {
        let port = if own.certain { free.next() } else { Some(own.number) };
        let prometheus = json!({"host": "0.0.0.0", "port": port});
        put(config, "/service/telemetry/metrics/readers", json!([{"pull": {"exporter": {"prometheus": prometheus}}}]));
    }
    for (exporter, port) in exporters_without_port.into_iter().zip(free) {
        put(config, &format!("{exporter}/endpoint"), format!("0.0.0.0:{port}").into());
    }
}

/// Lets the kubelet reach health servers that have no endpoint.
///
/// This is not written to the resource: any edit of one that runs without it would restart its pods.
fn open_health_servers(config: &mut Value) {
    let mut endpoints = Vec::new();
    for extension in config::enabled(config, Role::Extension).filter(|extension| extension.is_defined_in(config)) {
        for server in health::servers(&extension) {
            // A server that also shows the config, credentials included, stays on loopback.
            if server.settings["config"]["enabled"] != true {
                let pointer = format!("{}{}/endpoint", extension.pointer(), server.kind.pointer());
                endpoints.push((pointer, server.kind.default_port()));
            }
        }
    }
    for (pointer, port) in endpoints {
        fill(config, &pointer, format!("0.0.0.0:{port}"));
    }
}

#[cfg(test)]
mod tests;
