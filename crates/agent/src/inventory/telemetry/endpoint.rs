//! Where an agent sends, by its process's settings, and which connections lead there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::settings::Settings;

/// The signals, of which the first that is exported over OTLP decides the endpoint.
const SIGNALS: [&str; 3] = ["TRACES", "METRICS", "LOGS"];
const PROXY_VARIABLES: [&str; 5] = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "grpc_proxy"];
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// The most addresses that are kept of one name.
const MAX_ADDRESSES: usize = 8;

/// An OTLP endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: Host,
    /// Missing if no setting states an endpoint.
    pub port: Option<u16>,
    /// False only if it is known to be plain text.
    pub may_be_tls: bool,
    /// Whether the process has an HTTP proxy, which some exporters obey.
    pub may_use_proxy: bool,
}

/// What is known of an endpoint's host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// It is an address, or a name in the container's `/etc/hosts`.
    Addresses(Vec<IpAddr>),
    /// It is a name for DNS. The node does not ask, since the question would carry a variable's value.
    Name,
    /// No setting states it. It is the SDK's default, or comes from a file or from code.
    Unstated,
}

/// What a connection's peer is to an endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Endpoint,
    /// It has the endpoint's port, which applications use too.
    Perhaps,
    Other,
}

impl Host {
    fn of(name: &str, hosts: impl FnOnce() -> String) -> Self {
        let addresses: Vec<IpAddr> = match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            // A connection to the unspecified address goes to loopback.
            Ok(address) if address.is_unspecified() => LOOPBACK.into(),
            Ok(address) => vec![address.to_canonical()],
            Err(_) if name.eq_ignore_ascii_case("localhost") => LOOPBACK.into(),
            Err(_) => hosts().lines().filter_map(|line| address_in(line, name)).take(MAX_ADDRESSES).collect(),
        };
        if addresses.is_empty() { Self::Name } else { Self::Addresses(addresses) }
    }
}

/// The address on a line of `/etc/hosts`, if the line has this name.
fn address_in(line: &str, name: &str) -> Option<IpAddr> {
    let mut words = line.split('#').next()?.split_ascii_whitespace();
    let address = words.next()?.parse().ok()?;
    words.any(|word| word.eq_ignore_ascii_case(name)).then_some(address)
}

/// Whether a port is one of OTLP's, or a variation such as 14317. Nothing else is known to use them.
fn is_otlp_port(port: u16) -> bool {
    matches!(port % 10000, 4317 | 4318) && port < 32768
}

impl Endpoint {
    /// The endpoint of traces, or else of the first signal that uses OTLP. `None` if none does.
    ///
    /// `hosts` gives the text of the container's `/etc/hosts`.
    pub fn of(settings: Settings<'_>, hosts: impl FnOnce() -> String) -> Option<Self> {
        let uses_otlp = |signal: &&str| {
            let exporters = settings.get(&format!("OTEL_{signal}_EXPORTER"));
            exporters.is_none_or(|exporters| exporters.split(',').any(|exporter| exporter.trim() == "otlp"))
        };
        let signal = SIGNALS.into_iter().find(uses_otlp)?;
        // A file takes the place of all variables.
        let has_file =
            ["OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"].iter().any(|name| settings.get(name).is_some());
        let may_use_proxy = PROXY_VARIABLES.iter().any(|name| settings.get(name).is_some());
        let url = settings.url_of(signal).filter(|_| !has_file);
        let Some(url) = url.and_then(|url| url.trim().parse::<http::Uri>().ok()) else {
            return Some(Self { host: Host::Unstated, port: None, may_be_tls: true, may_use_proxy });
        };
        let may_be_tls = url.scheme_str() != Some("http");
        let port = url.port_u16().unwrap_or(if may_be_tls { 443 } else { 80 });
        let host = Host::of(url.host().unwrap_or_default(), hosts);
        Some(Self { host, port: Some(port), may_be_tls, may_use_proxy })
    }

    /// What a connection's peer is to this endpoint.
    pub fn classify(&self, peer: SocketAddr) -> Peer {
        let has_port = self.port.map_or(is_otlp_port(peer.port()), |port| port == peer.port());
        match &self.host {
            _ if !has_port => Peer::Other,
            Host::Addresses(addresses) if addresses.contains(&peer.ip()) => Peer::Endpoint,
            Host::Addresses(_) => Peer::Other,
            Host::Name | Host::Unstated if is_otlp_port(peer.port()) => Peer::Endpoint,
            Host::Name | Host::Unstated => Peer::Perhaps,
        }
    }

    /// Whether its connections may carry HTTP/2, whose pings hide how long ago the last export was.
    pub fn may_ping(&self) -> bool {
        self.may_be_tls || self.port.is_none_or(|port| port % 10000 != 4318)
    }

    /// Whether it is in the pod itself, or with `hostNetwork` on the node.
    pub fn is_loopback(&self) -> bool {
        matches!(&self.host, Host::Addresses(addresses) if addresses.iter().any(IpAddr::is_loopback))
    }
}

#[cfg(test)]
mod tests {
    use binnacle_api::preload::DEFAULT_PREFIX;
    use binnacle_linux::process::Words;
    use binnacle_linux::runtime::Launch;

    use super::*;

    /// In `variables`, `~` stands for `OTEL_EXPORTER_OTLP_`, and `+` for the prefix of what the library offers.
    fn endpoint(variables: &str, arguments: &str) -> Option<Endpoint> {
        let words = |text: &str| Words::from(text.replace(' ', "\0"));
        let variables = variables.replace('~', "OTEL_EXPORTER_OTLP_").replace('+', DEFAULT_PREFIX);
        let launch = Launch { command: words(arguments).into(), environment: words(&variables) };
        Endpoint::of(Settings { launch: &launch, takes_offers: true }, || {
            "# 10.0.0.8 alias\n10.0.0.9\tother alias # gateway\n".to_owned()
        })
    }

    #[test]
    fn a_peer_is_the_endpoint_only_if_nothing_else_would_have_its_address_or_port() {
        use Peer::{Endpoint, Other, Perhaps};
        let cases = [
            ("~ENDPOINT=http://otel.monitoring:4318", "10.0.0.1:4318", Endpoint),
            ("~ENDPOINT=http://otel.monitoring:4318", "10.0.0.1:4317", Other),
            ("~ENDPOINT=otel:14317", "[fd00::1]:14317", Endpoint),
            ("~ENDPOINT=http://10.0.0.1:4318/", "10.0.0.1:4318", Endpoint),
            ("~ENDPOINT=http://10.0.0.1:4318/", "10.0.0.2:4318", Other),
            ("~ENDPOINT=http://user:secret@[fd00::1]:9000/x", "[fd00::1]:9000", Endpoint),
            ("~ENDPOINT=http://[::ffff:10.0.0.1]", "10.0.0.1:80", Endpoint),
            ("~ENDPOINT=http://localhost:4317", "[::1]:4317", Endpoint),
            ("~ENDPOINT=http://localhost:4317", "10.0.0.1:4317", Other),
            ("~ENDPOINT=http://0.0.0.0:4317", "127.0.0.1:4317", Endpoint),
            ("~ENDPOINT=https://otlp.example.com", "10.0.0.1:443", Perhaps),
            ("~ENDPOINT=https://alias", "10.0.0.9:443", Endpoint),
            ("~ENDPOINT=https://alias", "10.0.0.8:443", Other),
            ("~ENDPOINT=http://gateway:8080", "10.0.0.9:8080", Perhaps),
            ("", "10.0.0.1:4317", Endpoint),
            ("", "10.0.0.1:443", Other),
            // The clients of a server have ports such as this.
            ("", "10.0.0.1:44317", Other),
        ];
        for (variables, peer, expected) in cases {
            assert_eq!(
                endpoint(variables, "").unwrap().classify(peer.parse().unwrap()),
                expected,
                "{variables} {peer}"
            );
        }
    }

    #[test]
    fn the_setting_that_the_agent_obeys_is_chosen() {
        let cases = [
            ("+~ENDPOINT=http://a:1", "", Some(1)),
            ("+~ENDPOINT=http://a:1 ~ENDPOINT=", "", Some(1)),
            ("+~ENDPOINT=http://a:1 ~ENDPOINT=http://a:2", "", Some(2)),
            ("+~ENDPOINT=http://a:1 +~TRACES_ENDPOINT=http://a:2", "", Some(2)),
            ("+~TRACES_ENDPOINT=http://a:1 ~ENDPOINT=http://a:2", "", Some(2)),
            ("~ENDPOINT=http://a:1 ~METRICS_ENDPOINT=http://a:2", "", Some(1)),
            ("~ENDPOINT=http://a:1 ~METRICS_ENDPOINT=http://a:2 +OTEL_TRACES_EXPORTER=none", "", Some(2)),
            ("~TRACES_ENDPOINT=http://a:1 OTEL_TRACES_EXPORTER=console,otlp", "", Some(1)),
            ("~ENDPOINT=http://a:1 JAVA_TOOL_OPTIONS=-Dotel.exporter.otlp.endpoint=http://a:2", "", Some(2)),
            ("~ENDPOINT=http://a:1", "java -Dotel.exporter.otlp.endpoint=http://a:3 App", Some(3)),
            ("~ENDPOINT=http://a:1", "java -jar app.jar -Dotel.exporter.otlp.endpoint=http://a:3", Some(1)),
            ("~ENDPOINT=http://a:1 OTEL_CONFIG_FILE=/otel.yaml", "", None),
            ("~ENDPOINT=http://[", "", None),
        ];
        for (variables, arguments, port) in cases {
            assert_eq!(endpoint(variables, arguments).unwrap().port, port, "{variables} {arguments}");
        }
        assert_eq!(
            endpoint("OTEL_TRACES_EXPORTER=zipkin OTEL_METRICS_EXPORTER=none OTEL_LOGS_EXPORTER=none", ""),
            None
        );
        assert!(endpoint("https_proxy=http://proxy:3128", "").unwrap().may_use_proxy);
        assert!(endpoint("+HTTP_PROXY=http://proxy:3128", "").unwrap().may_use_proxy);
    }
}
