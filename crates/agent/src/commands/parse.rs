//! Parsers for the values of flags that several commands have.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const MAX_DURATION: Duration = Duration::from_secs(366 * 24 * 60 * 60);
const MIN_SIZE: u64 = 1 << 20;

/// The formats of a command that reports: for people, or for programs.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Parses a duration such as `5m`, or a bare number of seconds. It must be above zero and at most a year.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => binnacle_api::duration::parse(text),
    };
    let in_range = parsed.filter(|duration| !duration.is_zero() && *duration <= MAX_DURATION);
    in_range.context("it is not a duration such as 30s, 5m or 48h")
}

/// Parses a size as Kubernetes spells one, such as `512Mi`.
pub fn size(text: &str) -> Result<u64> {
    let bytes = binnacle_api::quantity::millis(&text.into()).and_then(|millis| u64::try_from(millis / 1000).ok());
    bytes.filter(|bytes| *bytes >= MIN_SIZE).context("it is not a size of at least 1Mi, such as 512Mi or 2Gi")
}

/// Parses an IP address and a port. An IPv6 address may lack its brackets, as a pod's own does in the downward API.
pub fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(address) = text.parse() {
        return Ok(address);
    }
    address_without_brackets(text).context("it is not an address such as 127.0.0.1:8080")
}

fn address_without_brackets(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.rsplit_once(':')?;
    Some(SocketAddr::new(host.parse().ok()?, port.parse().ok()?))
}

/// Parses the address of one of the agent's APIs, which must be on loopback.
///
/// The APIs authenticate nobody. On loopback only a port-forward reaches them, and RBAC controls that.
pub fn loopback(text: &str) -> Result<SocketAddr> {
    let address = address(text)?;
    ensure!(address.ip().is_loopback(), "it must be on loopback, as in 127.0.0.1:7071");
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_above_zero_and_at_most_a_year() {
        for (text, seconds) in [
            ("30", Some(30)),
            ("5m", Some(300)),
            ("8784h", Some(31_622_400)),
            ("8785h", None),
            ("0", None),
            ("0s", None),
            ("soon", None),
        ] {
            assert_eq!(duration(text).ok(), seconds.map(Duration::from_secs), "{text}");
        }
    }

    #[test]
    fn an_address_needs_a_port_and_no_brackets() {
        for (text, parsed, is_loopback) in [
            ("127.0.0.1:80", Some("127.0.0.1:80"), true),
            ("[::1]:80", Some("[::1]:80"), true),
            ("fd00::7:80", Some("[fd00::7]:80"), false),
            ("0.0.0.0:80", Some("0.0.0.0:80"), false),
            ("localhost:80", None, false),
            ("127.0.0.1", None, false),
        ] {
            assert_eq!(address(text).ok().map(|address| address.to_string()).as_deref(), parsed, "{text}");
            assert_eq!(loopback(text).is_ok(), is_loopback, "{text}");
        }
    }
}
