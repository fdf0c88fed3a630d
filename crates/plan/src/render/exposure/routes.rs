//! The ways into a collector from outside the cluster: an Ingress, OpenShift Routes and the Gateway API's HTTPRoutes.

use binnacle_api::json::compact;
use binnacle_api::resources::{CollectorSpec, HttpRoute, Ingress, Strings};
use serde_json::{Value, json};

use crate::collector::config::Role;
use crate::collector::ports::{Port, Ports};
use crate::collector::view::{IngressRule, IngressType};
use crate::names::dns_label;
use crate::render::kinds::{HTTP_ROUTE, INGRESS, ROUTE};
use crate::render::labels;
use crate::render::parent::Parent;

/// The objects that the spec asks for, which lead to the receivers' ports.
pub fn objects(parent: &Parent<'_>, spec: &CollectorSpec) -> Vec<Value> {
    let ports = Ports::of(spec);
    let receivers = ports.after_declared(ports.inferred(&[Role::Receiver]));
    let mut objects = match IngressType::of(spec) {
        Some(IngressType::Ingress) if !receivers.is_empty() => vec![ingress(parent, spec, &receivers)],
        Some(IngressType::Route) => receivers.iter().map(|port| route(parent, &spec.ingress, port)).collect(),
        _ => Vec::new(),
    };
    if let Some(settings) = &spec.http_route
        && settings.enabled
        && !settings.gateway.is_empty()
    {
        let http_ports = receivers.iter().filter(|port| !port.is_grpc());
        objects.extend(http_ports.map(|port| http_route(parent, settings, port)));
    }
    objects
}

fn ingress(parent: &Parent<'_>, collector: &CollectorSpec, receivers: &[Port]) -> Value {
    let settings = &collector.ingress;
    let path = |path: &str, port: &Port| {
        let service = json!({"name": parent.main_name(), "port": {"name": port.name}});
        json!({"path": path, "pathType": "Prefix", "backend": {"service": service}})
    };
    let rules: Value = match IngressRule::of(collector) {
        IngressRule::Subdomain => {
            let rule = |port: &Port| json!({"host": subdomain(settings, port), "http": {"paths": [path("/", port)]}});
            receivers.iter().map(rule).collect()
        }
        IngressRule::Path => {
            let paths: Value = receivers.iter().map(|port| path(&format!("/{}", port.name), port)).collect();
            json!([compact(json!({"host": settings.hostname, "http": {"paths": paths}}))])
        }
    };
    let name = parent.name("{}-ingress");
    let spec = json!({"ingressClassName": settings.ingress_class_name, "tls": settings.tls, "rules": rules});
    parent.object_with(INGRESS, &name, parent.labels(&name), settings.annotations.clone(), json!({"spec": spec}))
}

fn subdomain(settings: &Ingress, port: &Port) -> String {
    format!("{}.{}", port.name, settings.hostname)
}

fn route(parent: &Parent<'_>, settings: &Ingress, port: &Port) -> Value {
    let name = dns_label("{}-{}-route", &[&port.name, &parent.metadata.name]);
    let mut route_labels = parent.selector();
    route_labels.remove(labels::PART_OF);
    route_labels.insert(labels::NAME.into(), name.clone());
    let termination = &settings.route.termination;
    let has_tls = !matches!(termination.as_str(), "" | "insecure");
    let spec = json!({
        "host": (!settings.hostname.is_empty()).then(|| subdomain(settings, port)),
        "to": {"kind": "Service", "name": parent.main_name()},
        "port": {"targetPort": port.name},
        "wildcardPolicy": "None",
        "tls": has_tls.then(|| json!({"termination": termination})),
    });
    parent.object_with(ROUTE, &name, route_labels, settings.annotations.clone(), json!({"spec": spec}))
}

fn http_route(parent: &Parent<'_>, settings: &HttpRoute, port: &Port) -> Value {
    let namespace =
        if settings.gateway_namespace.is_empty() { &parent.metadata.namespace } else { &settings.gateway_namespace };
    let gateway = json!({
        "group": "gateway.networking.k8s.io",
        "kind": "Gateway",
        "name": settings.gateway,
        "namespace": namespace,
    });
    let strip_prefix = json!({"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"}});
    let backend = json!({"group": "", "kind": "Service", "name": parent.main_name(), "port": port.number, "weight": 1});
    let spec = json!({
        "parentRefs": [gateway],
        "hostnames": settings.hostnames,
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": format!("/{}", port.name)}}],
            "filters": [{"type": "URLRewrite", "urlRewrite": strip_prefix}],
            "backendRefs": [backend],
        }],
    });
    let name = dns_label("{}-{}-httproute", &[&parent.metadata.name, &port.name]);
    parent.object_with(HTTP_ROUTE, &name, parent.labels(&name), Strings::new(), json!({"spec": spec}))
}
