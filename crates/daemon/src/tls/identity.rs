//! A certificate with its key.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::error::Error;
use super::provider::provider;

/// A certificate chain and its private key.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    /// The chain as PEM, with the leaf first.
    pub certificate: String,
    /// The key as PEM.
    pub key: String,
}

impl Identity {
    /// Makes a self-signed certificate that does not expire, for a key that lives only as long as its process.
    pub fn self_signed(names: &[&str]) -> Result<Self, Error> {
        let made = rcgen::generate_simple_self_signed(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        Ok(Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }

    /// Makes a self-signed certificate that expires. Its start is long past, so that no clock is too slow for it.
    pub fn self_signed_until(name: &str, expiry: SystemTime) -> Result<Self, Error> {
        let mut parameters = rcgen::CertificateParams::new([name.to_owned()])?;
        parameters.distinguished_name.push(rcgen::DnType::CommonName, "binnacle");
        parameters.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
        parameters.not_after = expiry.into();
        let key = rcgen::KeyPair::generate()?;
        Ok(Self { certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// Reads the two files, without checking their content.
    pub fn read(certificate: &Path, key: &Path) -> Result<Self, Error> {
        let read =
            |path: &Path| std::fs::read_to_string(path).map_err(|cause| Error::File { path: path.into(), cause });
        Ok(Self { certificate: read(certificate)?, key: read(key)? })
    }

    /// Checks that both parts can be parsed, and that the key is the certificate's.
    pub fn check(&self) -> Result<(), Error> {
        self.parse().map(drop)
    }

    pub(super) fn parse(&self) -> Result<Arc<CertifiedKey>, Error> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes()).collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        Ok(CertifiedKey::from_der(chain, key, &provider())?.into())
    }
}
