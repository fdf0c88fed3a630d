//! A collector's Services.

use std::collections::HashSet;

use binnacle_api::resources::{CollectorSpec, Mode};
use serde_json::{Value, json};

use crate::collector::config::Role;
use crate::collector::ports::{Port, Ports};
use crate::collector::view::IngressType;
use crate::names::dns_label;
use crate::render::kinds::SERVICE;
use crate::render::parent::Parent;
use crate::render::shared;

/// The label that tells a collector's Services apart.
pub const TYPE_LABEL: &str = "operator.opentelemetry.io/collector-service-type";
/// The annotation that asks OpenShift for a serving certificate, in the Secret that it names.
const SERVING_CERT_ANNOTATION: &str = "service.beta.openshift.io/serving-cert-secret-name";

/// The Services that a collector can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServiceType {
    /// Leads to its receivers and exporters.
    Base,
    /// Has the same ports, and resolves to each pod.
    Headless,
    /// Leads to its own metrics.
    Monitoring,
    /// Leads to its extensions.
    Extension,
}

impl ServiceType {
    /// Its value for [`TYPE_LABEL`].
    pub fn label(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Headless => "headless",
            Self::Monitoring => "monitoring",
            Self::Extension => "extension",
        }
    }

    fn service_name(self, parent: &Parent<'_>) -> String {
        match self {
            Self::Base => parent.main_name(),
            _ => dns_label(&format!("{{}}-{}", self.label()), &[&parent.main_name()]),
        }
    }
}

/// The Services that have a port, or that a StatefulSet needs.
pub fn objects(parent: &Parent<'_>, spec: &CollectorSpec) -> Vec<Value> {
    let ports = Ports::of(spec);
    let base = base_ports(spec);
    let mut objects = Vec::new();
    for (service_type, ports) in [
        (ServiceType::Base, base.clone()),
        (ServiceType::Headless, base),
        (ServiceType::Monitoring, vec![Port { name: "monitoring".into(), ..ports.metrics() }]),
        (ServiceType::Extension, ports.inferred(&[Role::Extension])),
    ] {
        if !ports.is_empty() || (service_type == ServiceType::Headless && is_governed_by_headless(parent, spec)) {
            objects.push(service(parent, spec, service_type, ports));
        }
    }
    objects
}

/// Whether the pods get their DNS names from the headless Service, which needs no port for that.
fn is_governed_by_headless(parent: &Parent<'_>, spec: &CollectorSpec) -> bool {
    spec.mode == Mode::StatefulSet
        && (spec.service_name.is_empty() || spec.service_name == ServiceType::Headless.service_name(parent))
}

fn base_ports(spec: &CollectorSpec) -> Vec<Port> {
    let ports = Ports::of(spec);
    let mut inferred = ports.inferred(&[Role::Receiver, Role::Exporter]);
    if IngressType::of(spec) == Some(IngressType::Route) {
        // OpenShift's router knows gRPC as HTTP/2 without TLS.
        for port in inferred.iter_mut().filter(|port| port.is_grpc()) {
            port.app_protocol = Some("h2c".into());
        }
    }
    ports.after_declared(inferred)
}

fn service(parent: &Parent<'_>, collector: &CollectorSpec, service_type: ServiceType, mut ports: Vec<Port>) -> Value {
    // A Service cannot have a number twice, although two components can ask for it.
    let mut sockets = HashSet::new();
    ports.retain(|port| sockets.insert((port.number, port.protocol.clone())));

    let name = service_type.service_name(parent);
    let is_headless = service_type == ServiceType::Headless;
    let mut labels = if is_headless { parent.labels(&parent.main_name()) } else { parent.labels(&name) };
    let mut annotations = parent.annotations();
    let mut spec = shared::service_spec(parent, &ports);
    let traffic_policy = if collector.mode == Mode::DaemonSet { "Local" } else { "Cluster" };
    labels.insert(TYPE_LABEL.into(), service_type.label().into());
    match service_type {
        ServiceType::Base => spec["internalTrafficPolicy"] = traffic_policy.into(),
        ServiceType::Headless => {
            labels.insert("operator.opentelemetry.io/collector-headless-service".into(), "Exists".into());
            annotations.entry(SERVING_CERT_ANNOTATION.into()).or_insert(format!("{name}-tls"));
            spec["internalTrafficPolicy"] = traffic_policy.into();
            spec["clusterIP"] = "None".into();
        }
        ServiceType::Monitoring => {
            labels.insert("operator.opentelemetry.io/collector-monitoring-service".into(), "Exists".into());
        }
        ServiceType::Extension => {}
    }
    parent.object_with(SERVICE, &name, labels, annotations, json!({"spec": spec}))
}
