//! The ingress rule of a NetworkPolicy. It never blocks a port that a Service leads to or a container declares.

use std::collections::HashSet;

use binnacle_api::json::Lenient;
use serde::Serialize;
use serde_json::{Value, json};

use super::labels;
use crate::collector::ports::{Port, is_port_number};

/// The port on which all traffic within Istio's ambient mesh arrives, whichever port it is meant for.
const AMBIENT_TUNNEL: Socket<'_> = Socket { port: 15008, protocol: "TCP" };

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Socket<'a> {
    port: i64,
    protocol: &'a str,
}

/// The rules for pods of this template. `reached` are the ports that they open, or that Services lead to.
pub fn ingress(template: &Value, reached: &[Port], namespace_is_ambient: bool) -> Value {
    let mut sockets = declared_sockets(&template["spec"]);
    // A target that is a name is one of the containers' ports.
    for port in reached.iter().filter(|port| port.target.text().is_empty()) {
        let target = port.target.as_i64().filter(|target| *target != 0);
        sockets.push(Socket { port: target.unwrap_or(port.number.into()), protocol: &port.protocol });
    }
    if namespace_is_ambient || labels::is_ambient(&template["metadata"]["labels"]) {
        sockets.push(AMBIENT_TUNNEL);
    }
    sockets.retain(|socket| is_port_number(socket.port));
    let mut seen = HashSet::new();
    sockets.retain(|socket| seen.insert(*socket));
    json!([{"ports": sockets}])
}

/// The ports that a pod's containers and native sidecars declare.
fn declared_sockets(pod_spec: &Value) -> Vec<Socket<'_>> {
    let sidecars = pod_spec["initContainers"].items().iter().filter(|each| each["restartPolicy"] == "Always");
    let containers = pod_spec["containers"].items().iter().chain(sidecars);
    let mut sockets = Vec::new();
    for declared in containers.flat_map(|container| container["ports"].items()) {
        if let Some(port) = declared["containerPort"].as_i64() {
            sockets.push(Socket { port, protocol: declared["protocol"].as_str().unwrap_or("TCP") });
        }
    }
    sockets
}
