//! The ports of the node, each of which a pod may declare only once.

use std::collections::HashSet;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::surroundings::Surroundings;
use crate::pod::model::{Container, Refusal, refuse};
use crate::pod::validity::HostPort;

/// Checks the ports of one added container. On the node's network, each of them is a port of the node.
pub fn check_within_container(surroundings: &Surroundings<'_>, container: &Container<'_>) -> Result<(), Refusal> {
    if surroundings.pod.spec.host_network != Some(true) {
        return Ok(());
    }
    check_unique(surroundings, container.ports.items().iter())
}

/// Checks a regular container against the others, which run together with it.
pub fn check_between_containers(surroundings: &Surroundings<'_>, regular: &Container<'_>) -> Result<(), Refusal> {
    if !regular.is_added() || regular.ports.is_blank() {
        return Ok(());
    }
    check_unique(surroundings, surroundings.draft.containers.iter().flat_map(|each| each.ports.items()))
}

fn check_unique<'p>(surroundings: &Surroundings<'_>, ports: impl Iterator<Item = &'p Value>) -> Result<(), Refusal> {
    let host_network = surroundings.pod.spec.host_network == Some(true);
    let mut taken = HashSet::new();
    for port in ports.filter_map(|port| HostPort::of(port, host_network)) {
        let number = port.number;
        let is_new = taken.insert(port);
        if !is_new {
            return refuse(Reason::PortConflict, format!("port {number} of the node would be declared twice"));
        }
    }
    Ok(())
}
