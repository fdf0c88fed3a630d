//! The certificate of a running server.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use rustls::server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;

use super::client::AnyClient;
use super::config::Policy;
use super::error::Error;
use super::identity::Identity;
use super::trust;

const RELOAD_INTERVAL: Duration = Duration::from_secs(5);

/// The certificate that a server presents. It can be replaced while connections are being accepted.
#[derive(Debug)]
pub struct Certificate {
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificate {
    /// Starts with `identity`, and fails if that cannot be used.
    pub fn new(identity: &Identity) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self { current: RwLock::new(identity.parse()?) }))
    }

    /// Reads the files, and again whenever they change. A bad pair, as in mid-rotation, leaves the last good one.
    pub fn from_files(certificate: PathBuf, key: PathBuf) -> Result<Arc<Self>, Error> {
        let identity = Identity::read(&certificate, &key)?;
        let served = Self::new(&identity)?;
        tokio::spawn(served.clone().follow_files(certificate, key, identity));
        Ok(served)
    }

    async fn follow_files(self: Arc<Self>, certificate: PathBuf, key: PathBuf, mut last_read: Identity) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            match Identity::read(&certificate, &key) {
                Ok(identity) if identity == last_read => {}
                Ok(identity) => {
                    match self.set(&identity) {
                        Ok(()) => tracing::info!(file = %certificate.display(), "serving a new certificate"),
                        Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
                    }
                    last_read = identity;
                }
                Err(error) => tracing::warn!(%error, "keeping the last good certificate"),
            }
        }
    }

    /// Presents `identity` to new connections. If it cannot be used, the present one stays.
    pub fn set(&self, identity: &Identity) -> Result<(), Error> {
        let parsed = identity.parse()?;
        *self.current.write() = parsed;
        Ok(())
    }

    /// When the present certificate expires.
    pub fn expiry(&self) -> Option<SystemTime> {
        trust::expiry_of(self.current.read().cert.first()?)
    }

    /// Makes the settings of a server that presents this certificate, and offers HTTP/2 and HTTP/1.1.
    pub fn server_config(self: Arc<Self>, policy: &Policy) -> Result<Arc<rustls::ServerConfig>, Error> {
        let clients = if policy.asks_for_certificates {
            Arc::new(AnyClient::new())
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let mut config = policy.server_builder()?.with_client_cert_verifier(clients).with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config.into())
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}
