//! The versions and cipher suites of servers and clients.

use std::sync::Arc;

use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, ServerConfig, SupportedCipherSuite, WantsVerifier};

use super::error::Error;
use super::identity::Identity;
use super::provider::provider;

/// Makes the settings of a client that trusts `roots`, and presents `identity` if there is one.
pub fn client_config(roots: RootCertStore, identity: Option<&Identity>) -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
    let builder = builder.with_root_certificates(roots);
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.parse()?))),
        None => builder.with_no_client_auth(),
    })
}

/// The versions and cipher suites that a server offers.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Whether to refuse TLS 1.2.
    pub only_tls13: bool,
    /// IANA names of the TLS 1.2 suites to offer. Empty means all.
    pub cipher_suites: Vec<String>,
    /// Whether to ask clients for a certificate, which they need not have.
    pub asks_for_certificates: bool,
}

impl Policy {
    /// The listed suites that are not implemented.
    pub fn unknown_suites(&self) -> Vec<&str> {
        let known: Vec<String> = provider().cipher_suites.iter().map(iana_name).collect();
        self.cipher_suites.iter().filter(|name| !known.contains(name)).map(String::as_str).collect()
    }

    /// As in Go, the list does not restrict TLS 1.3.
    fn allows(&self, suite: &SupportedCipherSuite) -> bool {
        suite.tls13().is_some() || self.cipher_suites.is_empty() || self.cipher_suites.contains(&iana_name(suite))
    }

    pub(super) fn server_builder(&self) -> Result<ConfigBuilder<ServerConfig, WantsVerifier>, Error> {
        let mut provider = provider();
        provider.cipher_suites.retain(|suite| self.allows(suite));
        let versions = if self.only_tls13 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
        Ok(ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(versions)?)
    }
}

fn iana_name(suite: &SupportedCipherSuite) -> String {
    format!("{:?}", suite.suite()).replace("TLS13_", "TLS_")
}
