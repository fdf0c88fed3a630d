//! Clients that show a certificate. The handshake proves only that they hold its key, and a handler decides the rest.
//!
//! So the authorities can change while the server runs, and clients with no certificate can share the port.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};

use super::provider::provider;
use super::trust;

/// The certificates that a client has shown, leaf first. A request has them as an extension. Anyone may have issued them.
#[derive(Clone)]
pub struct ClientChain(pub(crate) Arc<[CertificateDer<'static>]>);

impl ClientChain {
    /// The client's common name, if an authority of a PEM bundle vouches for it as a client.
    pub fn verified_name(&self, bundle: &str) -> Option<String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trust::decode(bundle));
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider().into()).build().ok()?;
        let (leaf, intermediates) = self.0.split_first()?;
        verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).ok()?;
        let (_, parsed) = x509_parser::parse_x509_certificate(leaf).ok()?;
        let name = parsed.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
        Some(name.unwrap_or_default().into())
    }
}

/// Asks each client for a certificate, and takes any or none.
#[derive(Debug)]
pub(super) struct AnyClient(WebPkiSupportedAlgorithms);

impl AnyClient {
    pub fn new() -> Self {
        Self(provider().signature_verification_algorithms)
    }
}

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};

    use super::*;

    fn authority() -> CertifiedIssuer<'static, KeyPair> {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
    }

    #[test]
    fn only_a_client_that_the_bundle_vouches_for_has_a_name() {
        let (trusted, stranger) = (authority(), authority());
        for (issuer, purpose, expected) in [
            (&trusted, ExtendedKeyUsagePurpose::ClientAuth, Some("proxy")),
            (&trusted, ExtendedKeyUsagePurpose::ServerAuth, None),
            (&stranger, ExtendedKeyUsagePurpose::ClientAuth, None),
        ] {
            let mut parameters = CertificateParams::default();
            parameters.distinguished_name.push(DnType::CommonName, "proxy");
            parameters.extended_key_usages.push(purpose);
            let leaf = parameters.signed_by(&KeyPair::generate().unwrap(), issuer).unwrap();
            let chain = ClientChain([leaf.der().clone()].into());
            assert_eq!(chain.verified_name(&trusted.pem()).as_deref(), expected);
            assert_eq!(chain.verified_name(""), None);
        }
    }
}
