//! How a collector is reached: Services, Ingress, Routes, HTTPRoutes, monitors and its NetworkPolicy.
//!
//! The pods open what their config says, whichever ports their template declares. So these objects go by the ports
//! with every correction, even while the template waits for some.

mod monitors;
mod routes;
mod services;

use binnacle_api::resources::CollectorSpec;
use serde_json::{Value, json};

pub use self::monitors::pod_monitor;
use super::context::Surroundings;
use super::kinds::NETWORK_POLICY;
use super::network_policy;
use super::parent::Parent;
use crate::collector::config::Role;
use crate::collector::ports::{Port, Ports};

/// The objects through which pods of this template are reached.
pub fn objects(parent: &Parent<'_>, spec: &CollectorSpec, template: &Value, surroundings: &Surroundings) -> Vec<Value> {
    let mut objects = services::objects(parent, spec);
    if parent.common.network_policy.enabled == Some(true) {
        objects.push(policy(parent, spec, template, surroundings));
    }
    objects.extend(routes::objects(parent, spec));
    if parent.common.observability.metrics.enable_metrics {
        objects.extend(monitors::service_monitors(parent, spec));
    }
    objects
}

fn policy(parent: &Parent<'_>, spec: &CollectorSpec, template: &Value, surroundings: &Surroundings) -> Value {
    let ports = Ports::of(spec);
    let mut reached = ports.inferred(&Role::ALL);
    reached.push(ports.metrics());
    reached.extend(parent.common.ports.iter().map(Port::from));
    let spec = json!({
        "podSelector": {"matchLabels": parent.selector()},
        "ingress": network_policy::ingress(template, &reached, surroundings.is_ambient),
        "policyTypes": ["Ingress"],
    });
    parent.object(NETWORK_POLICY, &parent.name("{}-collector-networkpolicy"), json!({"spec": spec}))
}
