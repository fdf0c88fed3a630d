//! The certificates that the exporter trusts and presents. Their files change while it runs, as when a Secret is renewed.

use anyhow::{Context, Result, ensure};
use binnacle_daemon::tls::{self, Identity};

use super::Settings;

/// What the files that the settings name hold at one moment.
#[derive(PartialEq)]
pub struct TlsFiles {
    authority: Option<String>,
    identity: Option<Identity>,
}

impl TlsFiles {
    pub fn read(settings: &Settings) -> Result<Self> {
        let authority = settings
            .authority
            .as_ref()
            .map(|path| std::fs::read_to_string(path).with_context(|| format!("reading {path}")));
        let identity =
            settings.client.as_ref().map(|(certificate, key)| Identity::read(certificate.as_ref(), key.as_ref()));
        Ok(Self { authority: authority.transpose()?, identity: identity.transpose()? })
    }

    pub fn client_config(&self, settings: &Settings) -> Result<rustls::ClientConfig> {
        let mut roots = rustls::RootCertStore::empty();
        if let (Some(path), Some(text)) = (&settings.authority, &self.authority) {
            roots.add_parsable_certificates(tls::trust::decode(text));
            ensure!(!roots.is_empty(), "{path} holds no PEM certificate");
        } else if settings.url.scheme_str() == Some("https") {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            // The image has none of its own.
            if roots.is_empty() {
                roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            }
        }
        Ok(tls::client_config(roots, self.identity.as_ref())?)
    }
}
