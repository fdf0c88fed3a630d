//! The ingress rule of a NetworkPolicy. It never blocks a port that a Service leads to or a container declares.

use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use crate::collector::ports::Port;

/// The label, and its value, that put a namespace or a pod into Istio's ambient mesh.
pub const AMBIENT: [&str; 2] = ["istio.io/dataplane-mode", "ambient"];
/// All traffic within that mesh arrives here, whichever port it is meant for.
const AMBIENT_TUNNEL: i64 = 15008;

/// The rules for pods of this template. `reached` are the ports that they open, or that Services lead to.
pub fn ingress(template: &Value, reached: &[Port], namespace_is_ambient: bool) -> Value {
    let spec = &template["spec"];
    let sidecars = spec["initContainers"].items().iter().filter(|each| each["restartPolicy"] == "Always");
    let declared = spec["containers"].items().iter().chain(sidecars).flat_map(|each| each["ports"].items());
    let mut sockets: Vec<(i64, &str)> = declared
        .filter_map(|port| Some((port["containerPort"].as_i64()?, port["protocol"].as_str().unwrap_or("TCP"))))
        .collect();
    // A target that is a name is one of the containers' ports.
    for port in reached.iter().filter(|port| port.target.text().is_empty()) {
        let target = port.target.as_i64().filter(|target| *target != 0);
        sockets.push((target.unwrap_or(port.number.into()), &port.protocol));
    }
    let [label, value] = AMBIENT;
    if namespace_is_ambient || template["metadata"]["labels"][label] == value {
        sockets.push((AMBIENT_TUNNEL, "TCP"));
    }
    let mut seen = std::collections::HashSet::new();
    sockets.retain(|socket| (1..=65535).contains(&socket.0) && seen.insert(*socket));
    let ports: Value = sockets.iter().map(|(port, protocol)| json!({"port": port, "protocol": protocol})).collect();
    json!([{"ports": ports}])
}
