//! How an API server on the same machine reaches this process.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Result, ensure};
use http::Uri;
use serde_json::{Value, json};

use crate::cluster::encoding::encode;

/// The webhooks' address on loopback, and the certificate that they serve.
pub struct Endpoint {
    address: SocketAddr,
    ca_bundle: Value,
}

impl Endpoint {
    /// The endpoint at an address, with a self-signed certificate as PEM.
    pub fn new(address: SocketAddr, certificate: &str) -> Self {
        Self { address, ca_bundle: encode(certificate) }
    }

    /// The `clientConfig` of the webhook with a path.
    pub fn client(&self, path: &str) -> Value {
        json!({"url": format!("https://{}{path}", self.address), "caBundle": self.ca_bundle})
    }

    /// Whether a `clientConfig` calls this process. Another may have the same port, but never the same certificate.
    pub fn is_called_by(&self, client: &Value) -> bool {
        client["caBundle"] == self.ca_bundle
    }
}

/// Refuses an API server that is not on loopback. It could not reach the webhooks, which would block its resources.
pub fn check_loopback(server: &Uri) -> Result<()> {
    let host = server.host().unwrap_or_default();
    let is_loopback_ip = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    ensure!(
        host == "localhost" || is_loopback_ip,
        "--local needs an API server on loopback, and the kubeconfig names {server}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_loopback_is_accepted() {
        for (server, expected) in [
            ("https://localhost:6443", true),
            ("https://127.0.0.2", true),
            ("https://[::1]:6443", true),
            ("https://localhost.example", false),
            ("https://192.0.2.1", false),
        ] {
            assert_eq!(check_loopback(&server.parse().unwrap()).is_ok(), expected, "{server}");
        }
    }
}
