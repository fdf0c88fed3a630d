//! A real collector that prints the spans it gets.

use std::collections::BTreeMap;

use crate::cluster::*;

/// The collector `gateway` of one namespace.
pub struct Gateway {
    namespace: &'static str,
    /// Its Service's IP address. The node has no DNS.
    pub address: String,
}

impl Gateway {
    /// Starts it in a namespace that exists, and waits until it is ready.
    pub fn start(namespace: &'static str) -> Self {
        apply(&collector(namespace, "gateway", ""));
        let address =
            until_sh(&format!("kubectl -n {namespace} get service gateway-collector -o jsonpath={{.spec.clusterIP}}"));
        await_deployments(namespace);
        Self { namespace, address }
    }

    /// The resource attributes of the first batch of spans from a service, if one has come.
    pub fn resource_of(&self, service: &str) -> Option<BTreeMap<String, String>> {
        let log = sh(&format!("kubectl -n {} logs deployment/gateway-collector", self.namespace));
        let batches = log.split("ResourceSpans #").skip(1).filter(|batch| batch.contains("Span #0"));
        batches.map(resource_attributes).find(|each| each.get("service.name").is_some_and(|name| name == service))
    }
}
