//! The ports that a collector opens, inferred from its config.

use std::collections::HashSet;

use binnacle_api::json::Lenient;
use binnacle_api::resources::{self, CollectorSpec};
use serde_json::Value;

use super::config::{self, Component, Role};
use super::correction::{Correction, CorrectionSet};
use super::listeners::{DEFAULT_METRICS_PORT, JAEGER_QUERY_PORT, Listener, Listens, Transport, listens};
use super::{health, variables};
use crate::names::is_port_name;

/// Whether a number can be a port's.
pub fn is_port_number(number: impl Into<i64>) -> bool {
    (1..=65535).contains(&number.into())
}

/// A port of a container or a Service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// Its name in the container or Service.
    pub name: String,
    /// Its number, which may be out of range if the config is wrong.
    pub number: i32,
    /// `TCP`, `UDP`, or whatever `spec.ports` says.
    pub protocol: String,
    /// A Service's `appProtocol`.
    pub app_protocol: Option<String>,
    /// A container's `hostPort`, or 0 for none.
    pub host_port: i32,
    /// A Service's `targetPort`, or null for the same number.
    pub target: Value,
    /// Whether the collector is certain to open it.
    pub certain: bool,
}

impl Port {
    /// A plain TCP port.
    pub fn tcp(name: &str, number: i32) -> Self {
        Self {
            name: name.into(),
            number,
            protocol: "TCP".into(),
            app_protocol: None,
            host_port: 0,
            target: Value::Null,
            certain: true,
        }
    }

    /// Whether both have the same number and protocol.
    pub fn same_socket(&self, other: &Self) -> bool {
        self.number == other.number && self.protocol == other.protocol
    }

    /// Whether it serves gRPC.
    pub fn is_grpc(&self) -> bool {
        matches!(self.app_protocol.as_deref(), Some("grpc" | "h2c"))
    }
}

impl From<&resources::Port> for Port {
    fn from(port: &resources::Port) -> Self {
        Self {
            protocol: if port.protocol.is_empty() { "TCP" } else { &port.protocol }.into(),
            app_protocol: port.app_protocol.clone(),
            host_port: port.host_port,
            target: port.target_port.0.clone(),
            ..Self::tcp(&port.name, port.port)
        }
    }
}

/// A reader of the ports in one collector's config.
#[derive(Clone, Copy)]
pub struct Ports<'a> {
    /// The collector.
    pub spec: &'a CollectorSpec,
    /// The corrections to read with. With none, the ports are those that the OpenTelemetry Operator infers.
    pub corrections: CorrectionSet<'a>,
}

impl<'a> Ports<'a> {
    /// Reads the ports as the collector opens them.
    pub fn of(spec: &'a CollectorSpec) -> Self {
        Self { spec, corrections: CorrectionSet::FULL }
    }

    /// The container's ports, sorted by name.
    pub fn of_container(&self) -> Vec<Port> {
        let mut inferred = self.inferred(&[Role::Receiver, Role::Exporter, Role::Extension]);
        inferred.push(self.metrics());
        let mut ports = self.after_declared(inferred);
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        ports
    }

    /// The ports of the components in these roles, sorted by name.
    pub fn inferred(&self, roles: &[Role]) -> Vec<Port> {
        let components = roles.iter().flat_map(|role| config::enabled(&self.spec.config, *role));
        let mut ports: Vec<Port> = components.flat_map(|component| self.of_component(&component)).collect();
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        ports
    }

    /// The port on which the collector serves its own metrics.
    pub fn metrics(&self) -> Port {
        let metrics = &self.spec.config["service"]["telemetry"]["metrics"];
        let has_readers = !metrics["readers"].is_blank();
        let reader = metrics["readers"].items().iter().find_map(|reader| reader["pull"]["exporter"].get("prometheus"));
        let number = match reader.map(|prometheus| &prometheus["port"]) {
            Some(Value::String(text)) if self.is_exact() => self.number(&format!(":{text}")),
            Some(port) => port.as_u64().and_then(|port| i32::try_from(port).ok()),
            None if has_readers => None,
            None => metrics["address"].text().rsplit(':').next().and_then(|port| port.parse().ok()),
        };
        let number = number.filter(|number| is_port_number(*number)).unwrap_or(DEFAULT_METRICS_PORT.into());
        let is_served = reader.is_some() || !has_readers;
        let is_turned_off = metrics["level"].text().eq_ignore_ascii_case("none");
        Port { certain: is_served && !is_turned_off, ..Port::tcp("metrics", number) }
    }

    /// `spec.ports`, then the inferred ports that they do not replace. A name that is taken becomes `port-<number>`.
    pub fn after_declared(&self, mut inferred: Vec<Port>) -> Vec<Port> {
        let declared: Vec<Port> = self.spec.common.ports.iter().map(Port::from).collect();
        inferred.retain(|port| !declared.iter().any(|own| own.same_socket(port)));

        let mut ports = Vec::new();
        let mut taken_names = HashSet::new();
        let mut sockets = HashSet::new();
        for port in declared.into_iter().chain(inferred) {
            let mut candidates = vec![port.name.clone(), format!("port-{}", port.number)];
            // One number can be open over both TCP and UDP, and then needs a third name.
            let is_new_socket = sockets.insert((port.number, port.protocol.clone()));
            if is_new_socket && self.corrections.contains(Correction::Listeners) {
                candidates.push(format!("{}-{}", port.protocol.to_lowercase(), port.number));
            }
            let Some(name) = candidates.into_iter().find(|name| !taken_names.contains(name)) else { continue };
            taken_names.insert(name.clone());
            if is_port_number(port.number) {
                ports.push(Port { name, ..port });
            }
        }
        ports
    }

    /// The port number in an address. One that overflows is `i32::MAX`, so that validation reports it.
    pub fn number(&self, address: &str) -> Option<i32> {
        if !self.is_exact() {
            return first_port_number(address);
        }
        let expanded = variables::expand_address(&self.spec.common, address);
        let after_ipv6_host = expanded.rsplit(']').next()?;
        first_port_number(after_ipv6_host)
    }

    /// Whether IPv6 literals, variables from `spec.env` and remote addresses are understood. Otherwise the port is the
    /// first `:digits`, as in the OpenTelemetry Operator.
    fn is_exact(&self) -> bool {
        self.corrections.contains(Correction::Ports)
    }

    fn of_component(&self, component: &Component<'_>) -> Vec<Port> {
        let Component { id, settings, .. } = *component;
        let health_servers = health::servers(component);
        if !health_servers.is_empty() && self.corrections.contains(Correction::HealthChecks) {
            return health_servers.iter().filter_map(|server| self.of_health_server(id, server)).collect();
        }
        match listens(component) {
            Listens::Nowhere => Vec::new(),
            Listens::One(listener) => Vec::from_iter(self.port(id, listener, settings)),
            Listens::Protocols(known) => {
                let mut ports = Vec::new();
                for protocol in known {
                    if let Some(server) = settings["protocols"].get(protocol.name) {
                        ports.extend(self.port(&format!("{id}-{}", protocol.name), protocol.listener, server));
                    }
                }
                ports
            }
            Listens::PrometheusApi if settings["api_server"]["enabled"] == true => {
                let server = &settings["api_server"]["server_config"];
                Vec::from_iter(self.port(id, Transport::Tcp.without_default(), server))
            }
            Listens::PrometheusApi => Vec::new(),
            Listens::JaegerQuery => self.of_jaeger_query(component),
            Listens::Unknown => {
                let mut ports = Vec::from_iter(self.port_if_local(id, Transport::Tcp, settings));
                if self.corrections.contains(Correction::Listeners) {
                    ports.extend(self.of_nested_servers(component));
                }
                ports
            }
        }
    }

    fn of_health_server(&self, id: &str, server: &health::Server<'_>) -> Option<Port> {
        let name = if server.kind == health::ServerKind::Grpc { format!("{id}-grpc") } else { id.into() };
        self.port(&name, Transport::Tcp.on(server.kind.default_port()), server.settings)
    }

    fn of_jaeger_query(&self, component: &Component<'_>) -> Vec<Port> {
        let Component { id, settings, .. } = *component;
        let mut ports = Vec::from_iter(self.port(id, Transport::Tcp.on(JAEGER_QUERY_PORT), &settings["http"]));
        if let Some(api) = self.port(&format!("{id}-2"), Transport::Tcp.without_default(), &settings["grpc"])
            && ports.iter().all(|web| web.number != api.number)
        {
            ports.push(api);
        }
        ports
    }

    /// The servers that a receiver has one level down, by the conventions that receivers share: under `protocols`, as
    /// otelarrow's is, or under the name of a transport, as syslog's are.
    fn of_nested_servers(&self, component: &Component<'_>) -> Vec<Port> {
        let Component { id, settings, .. } = *component;
        if component.kind() == "otelarrow" {
            let server = &settings["protocols"]["grpc"];
            return Vec::from_iter(self.port(&format!("{id}-grpc"), Transport::Grpc.on(4317), server));
        }
        let by_transport = settings.fields().filter(|(key, _)| Transport::named(key).is_some());
        let mut ports = Vec::new();
        for (key, server) in by_transport.chain(settings["protocols"].fields()) {
            let transport = Transport::named(key).unwrap_or(Transport::Tcp);
            ports.extend(self.port_if_local(&format!("{id}-{key}"), transport, server));
        }
        ports
    }

    /// The port of one server, whose `settings` have its address.
    fn port(&self, name: &str, listener: Listener, settings: &Value) -> Option<Port> {
        let number = self.number(address(settings)).or(listener.default_port.map(i32::from))?;
        let network = if self.corrections.contains(Correction::Listeners) { settings["transport"].text() } else { "" };
        if network.starts_with("unix") {
            return None;
        }
        let is_udp =
            network.starts_with("udp") || (listener.transport == Transport::Udp && !network.starts_with("tcp"));
        let name = name.replace(['/', '_'], "-");
        let name = if is_port_name(&name) { name } else { format!("port-{number}") };
        Some(Port {
            protocol: if is_udp { "UDP" } else { "TCP" }.into(),
            app_protocol: listener.transport.app_protocol().map(Into::into),
            ..Port::tcp(&name, number)
        })
    }

    /// As [`Self::port`], for an address that may be that of something which is scraped.
    fn port_if_local(&self, name: &str, transport: Transport, settings: &Value) -> Option<Port> {
        let host = address(settings).rsplit_once(':').map_or("", |(host, _)| host);
        let is_wildcard = matches!(host, "" | "0.0.0.0" | "[::]");
        let may_be_local = is_wildcard || matches!(host, "localhost" | "127.0.0.1" | "[::1]") || host.starts_with('$');
        if !may_be_local && self.is_exact() {
            return None;
        }
        let port = self.port(name, transport.without_default(), settings)?;
        Some(Port { certain: is_wildcard, ..port })
    }
}

/// The address in a server's settings, or an empty string.
fn address(settings: &Value) -> &str {
    match settings["endpoint"].text() {
        "" => settings["listen_address"].text(),
        endpoint => endpoint,
    }
}

/// The first digits that follow a colon, unless they are 0.
fn first_port_number(address: &str) -> Option<i32> {
    let digits = address.split(':').skip(1).map(leading_digits).find(|digits| !digits.is_empty())?;
    let number = digits.parse().unwrap_or(i32::MAX);
    (number != 0).then_some(number)
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

#[cfg(test)]
mod tests;
