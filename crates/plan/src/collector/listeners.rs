//! The table of where each known component listens.

use super::config::{Component, Role};

/// The default port of the collector's own metrics, and of the Prometheus exporter.
pub const DEFAULT_METRICS_PORT: u16 = 8888;
/// The default port of the `jaeger_query` extension's web interface.
pub const JAEGER_QUERY_PORT: u16 = 16686;
/// The default port of a health extension's HTTP server.
pub const HEALTH_CHECK_PORT: u16 = 13133;

/// What a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// Any protocol over TCP.
    Tcp,
    /// Any protocol over UDP.
    Udp,
    /// HTTP, over TCP.
    Http,
    /// gRPC, over TCP.
    Grpc,
}

impl Transport {
    /// Reads a key under which receivers conventionally configure a server.
    pub fn named(key: &str) -> Option<Self> {
        match key {
            "tcp" => Some(Self::Tcp),
            "udp" => Some(Self::Udp),
            "http" => Some(Self::Http),
            "grpc" => Some(Self::Grpc),
            _ => None,
        }
    }

    /// The `appProtocol` of a Service's port.
    pub fn app_protocol(self) -> Option<&'static str> {
        match self {
            Self::Http => Some("http"),
            Self::Grpc => Some("grpc"),
            Self::Tcp | Self::Udp => None,
        }
    }

    /// A server of this transport that has a default port.
    pub const fn on(self, port: u16) -> Listener {
        Listener { transport: self, default_port: Some(port) }
    }

    /// A server of this transport whose port the config must give.
    pub const fn without_default(self) -> Listener {
        Listener { transport: self, default_port: None }
    }
}

/// One server of a component.
#[derive(Clone, Copy, Debug)]
pub struct Listener {
    /// What it speaks.
    pub transport: Transport,
    /// The port that it opens if its settings name none.
    pub default_port: Option<u16>,
}

/// A server that is configured under a receiver's `protocols`.
#[derive(Clone, Copy, Debug)]
pub struct Protocol {
    /// Its key under `protocols`.
    pub name: &'static str,
    /// What it speaks, and its default port.
    pub listener: Listener,
}

/// Where a component's settings describe its servers.
pub enum Listens {
    /// It has no server.
    Nowhere,
    /// It has one, whose address is in the component's own settings.
    One(Listener),
    /// It has one for each of these protocols that its settings list.
    Protocols(&'static [Protocol]),
    /// It is the Prometheus receiver, which has one only if `api_server` is enabled.
    PrometheusApi,
    /// It is the `jaeger_query` extension, which has one under `http` and may have one under `grpc`.
    JaegerQuery,
    /// It is a receiver that is not in the table. Its `endpoint` may be its own, or that of something that it scrapes.
    Unknown,
}

/// The receivers whose `endpoint` is that of something else.
#[rustfmt::skip]
const SCRAPERS: &[&str] = &[
    "aerospike", "chrony", "cloud_foundry", "cloudfoundry", "couchdb", "docker_stats", "filelog", "flink_metrics",
    "flinkmetrics", "googlecloudpubsub", "haproxy", "http_check", "httpcheck", "jmx", "k8s_cluster", "k8s_events",
    "k8s_objects", "k8sobjects", "kubelet_stats", "kubeletstats", "memcached", "mysql", "nginx", "nsxt", "oracledb",
    "podman_stats", "postgresql", "prometheus_simple", "pulsar", "purefb", "rabbitmq", "redis", "riak", "saphana",
    "snmp", "ssh_check", "sshcheck", "vcenter", "zookeeper",
];

const OTLP: &[Protocol] = &[protocol("grpc", Transport::Grpc, 4317), protocol("http", Transport::Http, 4318)];
const SKYWALKING: &[Protocol] = &[protocol("grpc", Transport::Grpc, 11800), protocol("http", Transport::Http, 12800)];
const LOKI: &[Protocol] = &[protocol("grpc", Transport::Grpc, 9095), protocol("http", Transport::Http, 3100)];
const JAEGER: &[Protocol] = &[
    protocol("grpc", Transport::Grpc, 14250),
    protocol("thrift_http", Transport::Http, 14268),
    protocol("thrift_compact", Transport::Udp, 6831),
    protocol("thrift_binary", Transport::Udp, 6832),
];

const fn protocol(name: &'static str, transport: Transport, port: u16) -> Protocol {
    Protocol { name, listener: transport.on(port) }
}

/// Looks a component up in the table.
pub fn listens(component: &Component<'_>) -> Listens {
    match (component.role, component.kind()) {
        (Role::Receiver, kind) => receiver_listens(kind),
        (Role::Exporter, "prometheus") => Listens::One(Transport::Tcp.on(DEFAULT_METRICS_PORT)),
        (Role::Extension, "health_check") => Listens::One(Transport::Tcp.on(HEALTH_CHECK_PORT)),
        (Role::Extension, "jaeger_query") => Listens::JaegerQuery,
        _ => Listens::Nowhere,
    }
}

fn receiver_listens(kind: &str) -> Listens {
    use Transport::{Http, Tcp, Udp};
    match kind {
        "otlp" => Listens::Protocols(OTLP),
        "skywalking" => Listens::Protocols(SKYWALKING),
        "loki" => Listens::Protocols(LOKI),
        "jaeger" => Listens::Protocols(JAEGER),
        "awsxray" => Listens::One(Udp.on(2000)),
        "carbon" | "wavefront" => Listens::One(Tcp.on(2003)),
        "collectd" => Listens::One(Tcp.on(8081)),
        "fluent_forward" | "fluentforward" => Listens::One(Tcp.on(8006)),
        "influxdb" => Listens::One(Tcp.on(8086)),
        "sapm" => Listens::One(Tcp.on(7276)),
        "signalfx" => Listens::One(Tcp.on(9943)),
        "splunk_hec" => Listens::One(Tcp.on(8088)),
        "statsd" => Listens::One(Udp.on(8125)),
        "tcp_log" | "tcplog" => Listens::One(Tcp.without_default()),
        "udp_log" | "udplog" => Listens::One(Udp.without_default()),
        "zipkin" => Listens::One(Http.on(9411)),
        "prometheus" => Listens::PrometheusApi,
        _ if SCRAPERS.contains(&kind) => Listens::Nowhere,
        _ => Listens::Unknown,
    }
}
