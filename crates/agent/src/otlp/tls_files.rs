//! The certificates that the exporter trusts and presents. Their files change while it runs, as when a Secret is renewed.

use anyhow::{Context, Result, ensure};
use binnacle_daemon::tls::{self, Identity};

use super::settings::Settings;

/// What the files that the settings name hold at one moment.
#[derive(PartialEq)]
pub struct TlsFiles {
    /// The certificate authorities to trust, in PEM.
    authority: Option<String>,
    /// The certificate and key to present.
    identity: Option<Identity>,
}

impl TlsFiles {
    /// Reads the files.
    pub fn read(settings: &Settings) -> Result<Self> {
        let authority = match &settings.authority_file {
            Some(path) => Some(std::fs::read_to_string(path).with_context(|| format!("reading {path}"))?),
            None => None,
        };
        let identity = match &settings.client_files {
            Some(files) => Some(Identity::read(files.certificate.as_ref(), files.key.as_ref())?),
            None => None,
        };
        Ok(Self { authority, identity })
    }

    /// A TLS configuration that trusts the given authority, or else the system's.
    pub fn client_config(&self, settings: &Settings) -> Result<rustls::ClientConfig> {
        let mut roots = rustls::RootCertStore::empty();
        if let (Some(path), Some(pem)) = (&settings.authority_file, &self.authority) {
            roots.add_parsable_certificates(tls::trust::decode(pem));
            ensure!(!roots.is_empty(), "{path} holds no PEM certificate");
        } else if settings.url.scheme_str() == Some("https") {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            // The agent's image has no certificates of its own.
            if roots.is_empty() {
                roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            }
        }
        Ok(tls::client_config(roots, self.identity.as_ref())?)
    }
}
