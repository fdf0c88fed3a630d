//! How a collector is reached: Services, Ingress, Routes, HTTPRoutes, monitors and its NetworkPolicy.

use binnacle_api::json::compact;
use binnacle_api::keys;
use binnacle_api::resources::{Mode, Strings};
use serde_json::{Value, json};

use super::kinds::{HTTP_ROUTE, INGRESS, NETWORK_POLICY, POD_MONITOR, ROUTE, SERVICE};
use super::parent::{NAME_LABEL, Parent, instance_label};
use super::{Surroundings, network_policy, workload};
use crate::collector::config::Role;
use crate::collector::ports::{Port, Ports};
use crate::names::dns_label;

const SERVICE_TYPE: &str = "operator.opentelemetry.io/collector-service-type";

/// `template` is that of the pods that are reached.
pub fn objects(parent: &Parent<'_>, ports: Ports<'_>, template: &Value, surroundings: &Surroundings) -> Vec<Value> {
    let mut objects = services(parent, ports);
    if parent.common.network_policy.enabled == Some(true) {
        let mut reached = ports.inferred(&Role::ALL);
        reached.push(ports.metrics());
        reached.extend(parent.common.ports.iter().map(Port::from));
        let spec = json!({
            "podSelector": {"matchLabels": parent.selector()},
            "ingress": network_policy::ingress(template, &reached, surroundings.is_ambient),
            "policyTypes": ["Ingress"],
        });
        objects.push(parent.object(NETWORK_POLICY, &parent.name("{}-collector-networkpolicy"), json!({"spec": spec})));
    }
    let receivers = ports.after_declared(ports.inferred(&[Role::Receiver]));
    match ports.spec.ingress.kind.as_str() {
        "ingress" if !receivers.is_empty() => objects.push(ingress(parent, ports, &receivers)),
        "route" => objects.extend(receivers.iter().map(|port| route(parent, ports, port))),
        _ => {}
    }
    objects.extend(receivers.iter().filter_map(|port| http_route(parent, ports, port)));
    if parent.common.observability.metrics.enable_metrics {
        let exporters = exporter_ports(ports);
        let exporters: Vec<&str> = exporters.iter().map(String::as_str).collect();
        let own = dns_label("{}-collector", &[&format!("{}-monitoring", parent.metadata.name)]);
        // Shortening a long name can make the two equal.
        let own = if own == parent.main_name() && !exporters.is_empty() {
            parent.name("{}-monitoring-collector")
        } else {
            own
        };
        for (name, service, ports) in [(parent.main_name(), "base", exporters), (own, "monitoring", vec!["monitoring"])]
        {
            let mut selector = parent.selector();
            selector.insert(SERVICE_TYPE.into(), service.into());
            objects.extend(
                (!ports.is_empty())
                    .then(|| workload::service_monitor(parent, &name, Strings::new(), &selector, &ports)),
            );
        }
    }
    objects
}

/// The ports of the Prometheus exporters, under the names that they end up with.
fn exporter_ports(ports: Ports<'_>) -> Vec<String> {
    let all = ports.after_declared(ports.inferred(&[Role::Receiver, Role::Exporter]));
    let named = |exporter: Port| all.iter().find(|port| port.same_socket(&exporter)).map(|port| port.name.clone());
    ports.inferred(&[Role::Exporter]).into_iter().filter_map(named).collect()
}

fn services(parent: &Parent<'_>, ports: Ports<'_>) -> Vec<Value> {
    let main = parent.main_name();
    let mut inferred = ports.inferred(&[Role::Receiver, Role::Exporter]);
    // OpenShift's router knows gRPC as HTTP/2 without TLS.
    for port in inferred.iter_mut().filter(|port| ports.spec.ingress.kind == "route" && port.is_grpc()) {
        port.app_protocol = Some("h2c".into());
    }
    let base = ports.after_declared(inferred);
    let monitoring = vec![Port { name: "monitoring".into(), ..ports.metrics() }];
    let all = [
        ("base", base.clone()),
        ("headless", base),
        ("monitoring", monitoring),
        ("extension", ports.inferred(&[Role::Extension])),
    ];
    let service = |(kind, mut listed): (&str, Vec<Port>)| {
        // A Service cannot have a number twice, although two components can ask for it.
        let mut seen = std::collections::HashSet::new();
        listed.retain(|port| seen.insert((port.number, port.protocol.clone())));
        let name = if kind == "base" { main.clone() } else { dns_label(&format!("{{}}-{kind}"), &[&main]) };
        let mut labels = parent.labels(if kind == "headless" { &main } else { &name });
        let mut annotations = parent.annotations();
        let mut spec = workload::service_spec(parent, &listed);
        labels.insert(SERVICE_TYPE.into(), kind.into());
        if matches!(kind, "headless" | "monitoring") {
            labels.insert(format!("operator.opentelemetry.io/collector-{kind}-service"), "Exists".into());
        }
        if matches!(kind, "base" | "headless") {
            spec["internalTrafficPolicy"] = if ports.spec.mode == Mode::DaemonSet { "Local" } else { "Cluster" }.into();
        }
        if kind == "headless" {
            spec["clusterIP"] = "None".into();
            annotations
                .entry("service.beta.openshift.io/serving-cert-secret-name".into())
                .or_insert(format!("{name}-tls"));
        }
        parent.object_with(SERVICE, &name, labels, annotations, json!({"spec": spec}))
    };
    // A StatefulSet's pods get their DNS names from the headless Service, which needs no port for that.
    let governs = ports.spec.mode == Mode::StatefulSet
        && [String::new(), dns_label("{}-headless", &[&main])].contains(&ports.spec.service_name);
    all.into_iter().filter(|(kind, listed)| !listed.is_empty() || governs && *kind == "headless").map(service).collect()
}

fn ingress(parent: &Parent<'_>, ports: Ports<'_>, receivers: &[Port]) -> Value {
    let settings = &ports.spec.ingress;
    let path = |path: &str, port: &Port| json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": parent.main_name(), "port": {"name": port.name}}}});
    let rules: Value = if settings.rule_type == "subdomain" {
        let rule = |port: &Port| json!({"host": format!("{}.{}", port.name, settings.hostname), "http": {"paths": [path("/", port)]}});
        receivers.iter().map(rule).collect()
    } else {
        let paths: Value = receivers.iter().map(|port| path(&format!("/{}", port.name), port)).collect();
        json!([compact(json!({"host": settings.hostname, "http": {"paths": paths}}))])
    };
    let name = parent.name("{}-ingress");
    let spec = json!({"ingressClassName": settings.ingress_class_name, "tls": settings.tls, "rules": rules});
    parent.object_with(INGRESS, &name, parent.labels(&name), settings.annotations.clone(), json!({"spec": spec}))
}

fn route(parent: &Parent<'_>, ports: Ports<'_>, port: &Port) -> Value {
    let settings = &ports.spec.ingress;
    let name = dns_label("{}-{}-route", &[&port.name, &parent.metadata.name]);
    let mut labels = parent.selector();
    labels.remove("app.kubernetes.io/part-of");
    labels.insert(NAME_LABEL.into(), name.clone());
    let termination = &settings.route.termination;
    let spec = json!({
        "host": (!settings.hostname.is_empty()).then(|| format!("{}.{}", port.name, settings.hostname)),
        "to": {"kind": "Service", "name": parent.main_name()},
        "port": {"targetPort": port.name},
        "wildcardPolicy": "None",
        "tls": (!matches!(termination.as_str(), "" | "insecure")).then(|| json!({"termination": termination})),
    });
    parent.object_with(ROUTE, &name, labels, settings.annotations.clone(), json!({"spec": spec}))
}

fn http_route(parent: &Parent<'_>, ports: Ports<'_>, port: &Port) -> Option<Value> {
    let settings =
        ports.spec.http_route.as_ref().filter(|route| route.enabled && !route.gateway.is_empty() && !port.is_grpc())?;
    let namespace =
        if settings.gateway_namespace.is_empty() { &parent.metadata.namespace } else { &settings.gateway_namespace };
    let spec = json!({
        "parentRefs": [{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": settings.gateway, "namespace": namespace}],
        "hostnames": settings.hostnames,
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": format!("/{}", port.name)}}],
            "filters": [{"type": "URLRewrite", "urlRewrite": {"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"}}}],
            "backendRefs": [{"group": "", "kind": "Service", "name": parent.main_name(), "port": port.number, "weight": 1}],
        }],
    });
    let name = dns_label("{}-{}-httproute", &[&parent.metadata.name, &port.name]);
    Some(parent.object_with(HTTP_ROUTE, &name, parent.labels(&name), Strings::new(), json!({"spec": spec})))
}

pub fn pod_monitor(parent: &Parent<'_>, ports: Ports<'_>) -> Option<Value> {
    parent.common.observability.metrics.enable_metrics.then_some(())?;
    let namespace = &parent.metadata.namespace;
    let selector = json!({keys::SIDECAR_INJECTED: instance_label(namespace, &parent.metadata.name)});
    let endpoints =
        ["metrics".into()].into_iter().chain(exporter_ports(ports)).map(|port: String| json!({"port": port}));
    let spec = json!({
        "jobLabel": "app.kubernetes.io/instance",
        "podTargetLabels": [NAME_LABEL, "app.kubernetes.io/instance", "app.kubernetes.io/managed-by"],
        "namespaceSelector": {"any": true},
        "selector": {"matchLabels": selector},
        "podMetricsEndpoints": endpoints.collect::<Value>(),
    });
    let name = parent.main_name();
    Some(parent.object_with(
        POD_MONITOR,
        &name,
        workload::monitor_labels(parent, &name),
        Strings::new(),
        json!({"spec": spec}),
    ))
}
