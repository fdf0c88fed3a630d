//! Serving certificates: making one, and swapping it while connections are being accepted.

pub mod rotation;
pub mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

const RELOAD_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("reading {0}: {1}")]
    File(PathBuf, std::io::Error),
    #[error("the certificate or its key is not valid PEM: {0}")]
    Pem(#[from] rustls::pki_types::pem::Error),
    #[error("the certificate, its key or the TLS settings cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
    #[error("making a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}

/// A certificate chain and its key, as PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Identity {
    /// A certificate that is its own authority, for a key that lives only as long as its process.
    pub fn self_signed(names: &[&str]) -> Result<Self, Error> {
        let made = rcgen::generate_simple_self_signed(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        Ok(Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }

    /// The same for one name, with an end. Its start is long past, so that no clock is too slow for it.
    pub fn self_signed_until(name: &str, end: SystemTime) -> Result<Self, Error> {
        let mut parameters = rcgen::CertificateParams::new([name.to_owned()])?;
        parameters.distinguished_name.push(rcgen::DnType::CommonName, "binnacle");
        parameters.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
        parameters.not_after = end.into();
        let key = rcgen::KeyPair::generate()?;
        Ok(Self { certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// Whether the key is the certificate's, and both can be read.
    pub fn check(&self) -> Result<(), Error> {
        self.certified().map(drop)
    }

    pub fn read(certificate: &Path, key: &Path) -> Result<Self, Error> {
        let read = |path: &Path| std::fs::read_to_string(path).map_err(|error| Error::File(path.into(), error));
        Ok(Self { certificate: read(certificate)?, key: read(key)? })
    }

    fn certified(&self) -> Result<Arc<CertifiedKey>, Error> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes()).collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        Ok(CertifiedKey::from_der(chain, key, &provider())?.into())
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
pub(crate) fn provider() -> CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // A client makes a key for the first group. By default that is P-384, which costs many times as much.
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    provider
}

/// For a client, with the identity that it presents, if any.
pub fn client_config(roots: rustls::RootCertStore, identity: Option<&Identity>) -> Result<rustls::ClientConfig, Error> {
    let builder =
        rustls::ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
    let builder = builder.with_root_certificates(roots);
    Ok(match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(rustls::sign::SingleCertAndKey::from(identity.certified()?)))
        }
        None => builder.with_no_client_auth(),
    })
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub only_tls13: bool,
    /// IANA names of the TLS 1.2 suites to offer. Empty means all.
    pub cipher_suites: Vec<String>,
}

impl Policy {
    /// The listed suites that are not implemented.
    pub fn unknown_suites(&self) -> Vec<&str> {
        let known: Vec<String> = provider().cipher_suites.iter().map(suite_name).collect();
        self.cipher_suites.iter().filter(|name| !known.contains(name)).map(String::as_str).collect()
    }
}

fn suite_name(suite: &rustls::SupportedCipherSuite) -> String {
    format!("{:?}", suite.suite()).replace("TLS13_", "TLS_")
}

/// The certificate that a server presents now.
#[derive(Debug)]
pub struct Certificate(RwLock<Arc<CertifiedKey>>);

impl Certificate {
    pub fn new(identity: &Identity) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self(RwLock::new(identity.certified()?))))
    }

    /// Reads the files now, and again whenever they change. A bad pair, as in mid-rotation, leaves the last good one.
    pub fn from_files(certificate: PathBuf, key: PathBuf) -> Result<Arc<Self>, Error> {
        let mut current = Identity::read(&certificate, &key)?;
        let served = Self::new(&current)?;
        let reloaded = served.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(RELOAD_EVERY).await;
                match Identity::read(&certificate, &key) {
                    Ok(identity) if identity == current => {}
                    Ok(identity) => {
                        match reloaded.set(&identity) {
                            Ok(()) => tracing::info!(file = %certificate.display(), "serving a new certificate"),
                            Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
                        }
                        current = identity;
                    }
                    Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
                }
            }
        });
        Ok(served)
    }

    pub fn set(&self, identity: &Identity) -> Result<(), Error> {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = identity.certified()?;
        Ok(())
    }

    pub fn expiry(&self) -> Option<SystemTime> {
        trust::expiry_of(self.0.read().unwrap_or_else(PoisonError::into_inner).cert.first()?)
    }

    pub fn server_config(self: Arc<Self>, policy: &Policy) -> Result<Arc<rustls::ServerConfig>, Error> {
        let mut provider = provider();
        // As in Go, the list does not restrict TLS 1.3.
        let listed = |suite: &_| policy.cipher_suites.is_empty() || policy.cipher_suites.contains(&suite_name(suite));
        provider.cipher_suites.retain(|suite| suite.tls13().is_some() || listed(suite));
        let versions = if policy.only_tls13 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
        let builder = rustls::ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(versions)?;
        let mut config = builder.with_no_client_auth().with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config.into())
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}
