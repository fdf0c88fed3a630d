//! The health extensions: where they listen, and the probes that ask them.

use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use super::config::{self, Component, Role};
use super::correction::Correction;
use super::ports::{HEALTH_CHECK, Ports};

const GRPC_PORT: u16 = 13132;

/// One server of a health extension.
pub struct Server<'a> {
    /// The key under which it is configured, or none if that is the extension itself.
    pub key: Option<&'static str>,
    pub settings: &'a Value,
    pub default_port: u16,
}

impl Server<'_> {
    pub fn is_grpc(&self) -> bool {
        self.key == Some("grpc")
    }
}

/// The servers of a component, which are none unless it is a health extension.
pub fn servers<'a>(component: &Component<'a>) -> Vec<Server<'a>> {
    let settings = component.settings;
    let nested = [("http", HEALTH_CHECK.port), ("grpc", GRPC_PORT)]
        .into_iter()
        .filter_map(|(key, default_port)| Some(Server { key: Some(key), settings: settings.get(key)?, default_port }));
    let nested: Vec<Server<'a>> = nested.collect();
    match (component.role, component.kind()) {
        (Role::Extension, "healthcheckv2") if settings["use_v2"] == true => nested,
        (Role::Extension, "health_check") if !nested.is_empty() => nested,
        (Role::Extension, "health_check" | "healthcheckv2") => {
            vec![Server { key: None, settings, default_port: HEALTH_CHECK.port }]
        }
        _ => Vec::new(),
    }
}

/// The collector's probe with these timings, if there is something to ask.
pub fn probe(ports: Ports<'_>, timings: &Value) -> Option<Value> {
    let mut extensions = config::enabled(&ports.spec.config, Role::Extension);
    let mut probe = if ports.deferred.applies(Correction::HealthChecks) {
        extensions.flat_map(|extension| servers(&extension)).find_map(|server| ask(ports, &server))?
    } else {
        ask_health_check(ports, extensions.find(|each| each.kind() == "health_check")?.settings)?
    };
    for (key, seconds) in timings.fields().filter(|(_, seconds)| **seconds != 0) {
        probe[key] = seconds.clone();
    }
    Some(probe)
}

/// How the kubelet asks a server, unless it could never get an answer.
fn ask(ports: Ports<'_>, server: &Server<'_>) -> Option<Value> {
    let settings = server.settings;
    let endpoint = settings["endpoint"].text();
    // Without an endpoint it listens on loopback, and the kubelet has no client certificate.
    if endpoint.is_empty() || is_loopback(&ports.expand(endpoint)) || !settings["tls"]["client_ca_file"].is_blank() {
        return None;
    }
    let port = ports.number(endpoint)?;
    let has_tls = !settings["tls"].is_blank();
    match server.key {
        Some("grpc") if has_tls => None,
        Some("grpc") => Some(json!({"grpc": {"port": port}})),
        Some(_) if settings["status"]["enabled"] == false => None,
        Some(_) => Some(http_get(&settings["status"]["path"], "/status", port, has_tls)),
        None => Some(http_get(&settings["path"], "/", port, has_tls)),
    }
}

/// The probe of a template that goes without [`Correction::HealthChecks`].
fn ask_health_check(ports: Ports<'_>, settings: &Value) -> Option<Value> {
    let endpoint = settings["endpoint"].text();
    let is_corrected = ports.deferred.applies(Correction::Probes);
    if is_corrected && is_loopback(endpoint) {
        return None;
    }
    let port = ports.number(endpoint).unwrap_or(HEALTH_CHECK.port.into());
    Some(http_get(&settings["path"], "/", port, is_corrected && !settings["tls"].is_blank()))
}

fn http_get(path: &Value, default_path: &str, port: i32, has_tls: bool) -> Value {
    let path = if path.text().is_empty() { default_path } else { path.text() };
    let mut probe = json!({"httpGet": {"path": path, "port": port}});
    if has_tls {
        probe["httpGet"]["scheme"] = "HTTPS".into();
    }
    probe
}

/// The kubelet probes the pod's address, so it cannot reach these.
fn is_loopback(endpoint: &str) -> bool {
    ["localhost:", "127.", "[::1]:"].iter().any(|host| endpoint.starts_with(host))
}
