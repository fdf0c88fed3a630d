//! The ports that a collector opens, inferred from its config.

use std::collections::HashSet;

use binnacle_api::json::Lenient;
use binnacle_api::resources::{self, CollectorSpec};
use serde_json::Value;

use super::config::{self, Component, DEFAULT_METRICS_PORT, Role};
use super::correction::{Correction, Deferred};
use super::health;
use crate::names::is_port_name;

#[derive(Clone, Copy, Debug)]
pub struct Listener {
    /// The protocol's key under `protocols`.
    pub name: &'static str,
    /// 0 if the config must give one.
    pub port: u16,
    udp: bool,
    app_protocol: Option<&'static str>,
}

const LONGEST_ENDPOINT: usize = 4096;

const fn tcp(port: u16) -> Listener {
    Listener { name: "", port, udp: false, app_protocol: None }
}

const fn udp(name: &'static str, port: u16) -> Listener {
    Listener { name, port, udp: true, app_protocol: None }
}

const fn http(name: &'static str, port: u16) -> Listener {
    Listener { name, port, udp: false, app_protocol: Some("http") }
}

const fn grpc(port: u16) -> Listener {
    Listener { name: "grpc", port, udp: false, app_protocol: Some("grpc") }
}

pub const JAEGER_QUERY: Listener = tcp(16686);
pub const HEALTH_CHECK: Listener = tcp(13133);

pub enum Listens {
    Nowhere,
    One(Listener),
    Protocols(&'static [Listener]),
    PrometheusApi,
    JaegerQuery,
    /// A receiver that we do not know. Its `endpoint` may be its own or that of something it scrapes.
    Perhaps,
}

#[rustfmt::skip]
const SCRAPERS: &[&str] = &[
    "aerospike", "chrony", "cloud_foundry", "cloudfoundry", "couchdb", "docker_stats", "filelog", "flink_metrics",
    "flinkmetrics", "googlecloudpubsub", "haproxy", "http_check", "httpcheck", "jmx", "k8s_cluster", "k8s_events",
    "k8s_objects", "k8sobjects", "kubelet_stats", "kubeletstats", "memcached", "mysql", "nginx", "nsxt", "oracledb",
    "podman_stats", "postgresql", "prometheus_simple", "pulsar", "purefb", "rabbitmq", "redis", "riak", "saphana",
    "snmp", "ssh_check", "sshcheck", "vcenter", "zookeeper",
];

pub fn listens(component: &Component<'_>) -> Listens {
    const OTLP: &[Listener] = &[grpc(4317), http("http", 4318)];
    const SKYWALKING: &[Listener] = &[grpc(11800), http("http", 12800)];
    const LOKI: &[Listener] = &[grpc(9095), http("http", 3100)];
    const JAEGER: &[Listener] =
        &[grpc(14250), http("thrift_http", 14268), udp("thrift_compact", 6831), udp("thrift_binary", 6832)];
    match (component.role, component.kind()) {
        (Role::Receiver, kind) => match kind {
            "otlp" => Listens::Protocols(OTLP),
            "skywalking" => Listens::Protocols(SKYWALKING),
            "loki" => Listens::Protocols(LOKI),
            "jaeger" => Listens::Protocols(JAEGER),
            "awsxray" => Listens::One(udp("", 2000)),
            "carbon" | "wavefront" => Listens::One(tcp(2003)),
            "collectd" => Listens::One(tcp(8081)),
            "fluent_forward" | "fluentforward" => Listens::One(tcp(8006)),
            "influxdb" => Listens::One(tcp(8086)),
            "sapm" => Listens::One(tcp(7276)),
            "signalfx" => Listens::One(tcp(9943)),
            "splunk_hec" => Listens::One(tcp(8088)),
            "statsd" => Listens::One(udp("", 8125)),
            "tcp_log" | "tcplog" => Listens::One(tcp(0)),
            "udp_log" | "udplog" => Listens::One(udp("", 0)),
            "zipkin" => Listens::One(http("", 9411)),
            "prometheus" => Listens::PrometheusApi,
            _ if SCRAPERS.contains(&kind) => Listens::Nowhere,
            _ => Listens::Perhaps,
        },
        (Role::Exporter, "prometheus") => Listens::One(tcp(8888)),
        (Role::Extension, "health_check") => Listens::One(HEALTH_CHECK),
        (Role::Extension, "jaeger_query") => Listens::JaegerQuery,
        _ => Listens::Nowhere,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub number: i32,
    pub protocol: String,
    pub app_protocol: Option<String>,
    pub host_port: i32,
    /// A Service's `targetPort`, or null for the same number.
    pub target: Value,
    /// False if the collector may not open it after all.
    pub certain: bool,
}

impl Port {
    pub fn tcp(name: &str, number: i32) -> Self {
        let (name, protocol) = (name.into(), "TCP".into());
        Self { name, number, protocol, app_protocol: None, host_port: 0, target: Value::Null, certain: true }
    }

    pub fn same_socket(&self, other: &Self) -> bool {
        self.number == other.number && self.protocol == other.protocol
    }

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

/// Reads ports from one collector's config.
#[derive(Clone, Copy)]
pub struct Ports<'a> {
    pub spec: &'a CollectorSpec,
    pub deferred: Deferred<'a>,
}

impl<'a> Ports<'a> {
    /// Reads the ports as the collector opens them.
    pub fn of(spec: &'a CollectorSpec) -> Self {
        Self { spec, deferred: Deferred::NONE }
    }

    /// Whether IPv6 literals, variables from `spec.env` and remote addresses are understood. Otherwise the port is the
    /// first `:digits`, as in the OpenTelemetry Operator.
    fn is_exact(&self) -> bool {
        self.deferred.applies(Correction::Ports)
    }

    /// The ports of the components in these roles, sorted by name.
    pub fn inferred(&self, roles: &[Role]) -> Vec<Port> {
        let components = roles.iter().flat_map(|role| config::enabled(&self.spec.config, *role));
        let mut ports: Vec<Port> = components.flat_map(|component| self.of_component(&component)).collect();
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        ports
    }

    fn of_component(&self, component: &Component<'_>) -> Vec<Port> {
        let Component { id, settings, .. } = *component;
        let health_servers = health::servers(component);
        if !health_servers.is_empty() && self.deferred.applies(Correction::HealthChecks) {
            let port = |server: &health::Server<'_>| {
                let name = if server.is_grpc() { format!("{id}-grpc") } else { id.into() };
                self.port(&name, tcp(server.default_port), server.settings)
            };
            return health_servers.iter().filter_map(port).collect();
        }
        match listens(component) {
            Listens::Nowhere => Vec::new(),
            Listens::One(listener) => Vec::from_iter(self.port(id, listener, settings)),
            Listens::Protocols(known) => known
                .iter()
                .filter_map(|each| {
                    self.port(&format!("{id}-{}", each.name), *each, settings["protocols"].get(each.name)?)
                })
                .collect(),
            Listens::PrometheusApi if settings["api_server"]["enabled"] == true => {
                Vec::from_iter(self.port(id, tcp(0), &settings["api_server"]["server_config"]))
            }
            Listens::PrometheusApi => Vec::new(),
            Listens::JaegerQuery => {
                let web = self.port(id, JAEGER_QUERY, &settings["http"]);
                let api = self.port(&format!("{id}-2"), tcp(0), &settings["grpc"]);
                let api = api.filter(|api| web.as_ref().is_none_or(|web| web.number != api.number));
                web.into_iter().chain(api).collect()
            }
            Listens::Perhaps => {
                let mut ports = Vec::from_iter(self.port_if_local(id, tcp(0), settings));
                if self.deferred.applies(Correction::Listeners) {
                    ports.extend(self.nested(component));
                }
                ports
            }
        }
    }

    /// The servers that a receiver has one level down, by the conventions that receivers share: under `protocols`, as
    /// otelarrow's is, or under the name of a transport, as syslog's are.
    fn nested(&self, component: &Component<'_>) -> Vec<Port> {
        let Component { id, settings, .. } = *component;
        if component.kind() == "otelarrow" {
            return Vec::from_iter(self.port(&format!("{id}-grpc"), grpc(4317), &settings["protocols"]["grpc"]));
        }
        let transports = settings.fields().filter(|(key, _)| matches!(key.as_str(), "tcp" | "udp" | "grpc" | "http"));
        let port = |(key, server): (&String, &Value)| {
            let listener = match key.as_str() {
                "udp" => udp("", 0),
                "grpc" => grpc(0),
                "http" => http("", 0),
                _ => tcp(0),
            };
            self.port_if_local(&format!("{id}-{key}"), listener, server)
        };
        transports.chain(settings["protocols"].fields()).filter_map(port).collect()
    }

    /// The port of one server, whose `settings` have its address.
    fn port(&self, name: &str, listener: Listener, settings: &Value) -> Option<Port> {
        let transport = if self.deferred.applies(Correction::Listeners) { settings["transport"].text() } else { "" };
        let number = self.number(address(settings)).unwrap_or(listener.port.into());
        if number == 0 || transport.starts_with("unix") {
            return None;
        }
        let is_udp = transport.starts_with("udp") || listener.udp && !transport.starts_with("tcp");
        let name = name.replace(['/', '_'], "-");
        let name = if is_port_name(&name) { name } else { format!("port-{number}") };
        Some(Port {
            protocol: if is_udp { "UDP" } else { "TCP" }.into(),
            app_protocol: listener.app_protocol.map(Into::into),
            ..Port::tcp(&name, number)
        })
    }

    /// As [`Self::port`], for an address that may be that of something which is scraped.
    fn port_if_local(&self, name: &str, listener: Listener, settings: &Value) -> Option<Port> {
        let host = address(settings).rsplit_once(':').map_or("", |(host, _)| host);
        let certain = matches!(host, "" | "0.0.0.0" | "[::]");
        let local = certain || matches!(host, "localhost" | "127.0.0.1" | "[::1]") || host.starts_with('$');
        if !local && self.is_exact() {
            return None;
        }
        Some(Port { certain, ..self.port(name, listener, settings)? })
    }

    /// The port in an address.
    pub fn number(&self, address: &str) -> Option<i32> {
        let expanded = if self.is_exact() { self.expand(address) } else { address.into() };
        let after_host = if self.is_exact() { expanded.rsplit(']').next()? } else { &expanded };
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let text = after_host.split(':').skip(1).find(|text| digits(text) > 0)?;
        Some(text[..digits(text)].parse().unwrap_or(i32::MAX)).filter(|number| *number != 0)
    }

    /// Replaces `${env:NAME}` and `${NAME:-default}` where the value is known.
    pub fn expand(&self, text: &str) -> String {
        let mut parts = text.split("${");
        let mut out = parts.next().unwrap_or_default().to_owned();
        for (reference, rest) in parts.map(|part| part.split_once('}').unwrap_or((part, ""))) {
            let reference = reference.trim_start_matches("env:");
            let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
            let variable = self.spec.common.env.iter().rfind(|variable| variable["name"] == name);
            out.push_str(variable.map_or(default, |variable| variable["value"].text()));
            out.push_str(rest);
            // No address is this long, and a few large values could otherwise fill the memory.
            if out.len() > LONGEST_ENDPOINT {
                return String::new();
            }
        }
        out
    }

    /// Where the collector serves its own metrics.
    pub fn metrics(&self) -> Port {
        let metrics = &self.spec.config["service"]["telemetry"]["metrics"];
        let reader = metrics["readers"].items().iter().find_map(|reader| reader["pull"]["exporter"].get("prometheus"));
        let number = match reader.map(|prometheus| &prometheus["port"]) {
            Some(Value::String(text)) if self.is_exact() => self.number(&format!(":{text}")),
            Some(port) => port.as_u64().and_then(|port| i32::try_from(port).ok()),
            None if metrics["readers"].is_blank() => {
                metrics["address"].text().rsplit(':').next().and_then(|port| port.parse().ok())
            }
            None => None,
        };
        let served = reader.is_some() || metrics["readers"].is_blank();
        let number = number.filter(|port| (1..=65535).contains(port)).unwrap_or(DEFAULT_METRICS_PORT.into());
        Port {
            certain: served && !metrics["level"].text().eq_ignore_ascii_case("none"),
            ..Port::tcp("metrics", number)
        }
    }

    /// `spec.ports`, then the inferred ports that they do not replace. A name that is taken becomes `port-<number>`.
    pub fn after_declared(&self, inferred: Vec<Port>) -> Vec<Port> {
        let declared: Vec<Port> = self.spec.common.ports.iter().map(Port::from).collect();
        let replaced = |port: &Port| declared.iter().any(|own| own.same_socket(port));
        let inferred: Vec<Port> = inferred.into_iter().filter(|port| !replaced(port)).collect();
        let (mut taken, mut sockets) = (HashSet::new(), HashSet::new());
        let named = declared.into_iter().chain(inferred).filter_map(|port| {
            let mut names = vec![port.name.clone(), format!("port-{}", port.number)];
            // One number can be open over both TCP and UDP.
            if self.deferred.applies(Correction::Listeners) && !sockets.contains(&(port.number, port.protocol.clone()))
            {
                names.push(format!("{}-{}", port.protocol.to_lowercase(), port.number));
            }
            sockets.insert((port.number, port.protocol.clone()));
            names.into_iter().find(|name| taken.insert(name.clone())).map(|name| Port { name, ..port })
        });
        named.filter(|port| (1..=65535).contains(&port.number)).collect()
    }

    /// The container's ports, sorted by name.
    pub fn of_container(&self) -> Vec<Port> {
        let mut inferred = self.inferred(&[Role::Receiver, Role::Exporter, Role::Extension]);
        inferred.push(self.metrics());
        let mut ports = self.after_declared(inferred);
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        ports
    }
}

fn address(settings: &Value) -> &str {
    ["endpoint", "listen_address"]
        .into_iter()
        .map(|key| settings[key].text())
        .find(|text| !text.is_empty())
        .unwrap_or("")
}
