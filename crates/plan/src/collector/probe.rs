//! The probes of a collector's container, which ask its health extension.

use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use super::config::{self, Role};
use super::correction::Correction;
use super::health::{self, Server, ServerKind};
use super::listeners::HEALTH_CHECK_PORT;
use super::ports::Ports;
use super::variables;

/// The collector's probe with these timings, if there is a server to ask.
pub fn probe(ports: Ports<'_>, timings: &Value) -> Option<Value> {
    let mut extensions = config::enabled(&ports.spec.config, Role::Extension);
    let mut probe = if ports.corrections.contains(Correction::HealthChecks) {
        extensions.flat_map(|extension| health::servers(&extension)).find_map(|server| handler(ports, &server))?
    } else {
        let health_check = extensions.find(|extension| extension.kind() == "health_check")?;
        uncorrected_handler(ports, health_check.settings)?
    };
    for (key, seconds) in timings.fields().filter(|(_, seconds)| **seconds != 0) {
        probe[key] = seconds.clone();
    }
    Some(probe)
}

/// How the kubelet asks a server, unless it could never get an answer.
fn handler(ports: Ports<'_>, server: &Server<'_>) -> Option<Value> {
    let settings = server.settings;
    let endpoint = settings["endpoint"].text();
    // A server without an endpoint listens on loopback.
    let is_unreachable = endpoint.is_empty() || is_loopback(&variables::expand_address(&ports.spec.common, endpoint));
    let needs_client_certificate = !settings["tls"]["client_ca_file"].is_blank();
    if is_unreachable || needs_client_certificate {
        return None;
    }
    let port = ports.number(endpoint)?;
    let has_tls = !settings["tls"].is_blank();
    match server.kind {
        // The kubelet's gRPC probe cannot speak TLS.
        ServerKind::Grpc if has_tls => None,
        ServerKind::Grpc => Some(json!({"grpc": {"port": port}})),
        ServerKind::Http if settings["status"]["enabled"] == false => None,
        ServerKind::Http => Some(http_get(&settings["status"]["path"], "/status", port, has_tls)),
        ServerKind::Legacy => Some(http_get(&settings["path"], "/", port, has_tls)),
    }
}

/// How the kubelet asks `health_check` in a template that lacks [`Correction::HealthChecks`].
fn uncorrected_handler(ports: Ports<'_>, settings: &Value) -> Option<Value> {
    let endpoint = settings["endpoint"].text();
    let is_corrected = ports.corrections.contains(Correction::Probes);
    if is_corrected && is_loopback(endpoint) {
        return None;
    }
    let port = ports.number(endpoint).unwrap_or(HEALTH_CHECK_PORT.into());
    let has_tls = is_corrected && !settings["tls"].is_blank();
    Some(http_get(&settings["path"], "/", port, has_tls))
}

fn http_get(path: &Value, default_path: &str, port: i32, has_tls: bool) -> Value {
    let path = if path.text().is_empty() { default_path } else { path.text() };
    let mut probe = json!({"httpGet": {"path": path, "port": port}});
    if has_tls {
        probe["httpGet"]["scheme"] = "HTTPS".into();
    }
    probe
}

/// Whether an endpoint is on loopback. The kubelet probes the pod's address, so it cannot reach such an endpoint.
fn is_loopback(endpoint: &str) -> bool {
    ["localhost:", "127.", "[::1]:"].iter().any(|host| endpoint.starts_with(host))
}

#[cfg(test)]
mod tests {
    use binnacle_api::resources::CollectorSpec;

    use super::*;

    #[test]
    fn only_a_server_that_can_answer_the_kubelet_is_probed() {
        let get = |path: &str| json!({"httpGet": {"path": path, "port": 9}, "periodSeconds": 5});
        let https = json!({"httpGet": {"path": "/", "port": 9, "scheme": "HTTPS"}, "periodSeconds": 5});
        for (settings, expected) in [
            (json!({"endpoint": ":9"}), Some(get("/"))),
            (json!({"endpoint": ":9", "path": "/up"}), Some(get("/up"))),
            (json!({"endpoint": ":9", "tls": {"cert_file": "c"}}), Some(https)),
            (json!({"endpoint": ":9", "tls": {"client_ca_file": "c"}}), None),
            (json!({"endpoint": "${env:HOST:-localhost}:9"}), None),
            (json!({}), None),
            (json!({"http": {"endpoint": ":9"}}), Some(get("/status"))),
            (json!({"http": {"endpoint": ":9", "status": {"enabled": false}}}), None),
            (json!({"grpc": {"endpoint": ":9"}}), Some(json!({"grpc": {"port": 9}, "periodSeconds": 5}))),
            (json!({"grpc": {"endpoint": ":9", "tls": {"cert_file": "c"}}}), None),
        ] {
            let config = json!({"extensions": {"health_check": settings}, "service": {"extensions": ["health_check"]}});
            let spec = CollectorSpec { config: config.into(), ..CollectorSpec::default() };
            let timings = json!({"periodSeconds": 5, "timeoutSeconds": 0});
            assert_eq!(probe(Ports::of(&spec), &timings), expected, "{settings}");
        }
    }
}
