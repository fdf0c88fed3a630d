//! Judging a certificate as the API server would, and handling bundles of authorities.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustls::RootCertStore;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;

use super::provider::provider;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Why a client would not accept a certificate.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// The text holds no certificate.
    #[error("it is not a PEM certificate")]
    Unreadable,
    /// Its validity has ended.
    #[error("it has expired")]
    Expired,
    /// It does not name this host.
    #[error("it is not for {0}")]
    WrongHost(String),
    /// It does not chain to any authority of the bundle, for this reason.
    #[error("the CA bundle does not vouch for it ({0})")]
    Untrusted(String),
}

/// The readable certificates of a bundle, each as PEM with one final line break.
pub fn certificates(bundle: &str) -> impl Iterator<Item = String> {
    bundle.split(BEGIN).skip(1).filter_map(|after_begin| {
        let (base64, _) = after_begin.split_once(END)?;
        let pem = format!("{BEGIN}{base64}{END}\n");
        let is_readable = decode(&pem).first().is_some_and(|der| ParsedCertificate::try_from(der).is_ok());
        is_readable.then_some(pem)
    })
}

/// Decodes the certificates of PEM text, up to the first that is malformed.
pub fn decode(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).collect()
}

/// When the first certificate of a chain expires.
pub fn expiry(chain: &str) -> Option<SystemTime> {
    expiry_of(decode(chain).first()?)
}

pub(super) fn expiry_of(certificate: &CertificateDer<'_>) -> Option<SystemTime> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let seconds = u64::try_from(parsed.validity().not_after.timestamp()).ok()?;
    UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// Checks that a client which trusts `bundle` would accept `chain` from `host` at the given time.
pub fn verify(chain: &str, bundle: &str, host: &str, at: SystemTime) -> Result<(), VerifyError> {
    let (chain, authorities) = (decode(chain), decode(bundle));
    let (leaf, intermediates) = chain.split_first().ok_or(VerifyError::Unreadable)?;
    let parsed_leaf = ParsedCertificate::try_from(leaf).map_err(|_| VerifyError::Unreadable)?;
    if expiry_of(leaf).is_some_and(|expiry| expiry < at) {
        return Err(VerifyError::Expired);
    }
    let names_host = ServerName::try_from(host).is_ok_and(|name| verify_server_name(&parsed_leaf, &name).is_ok());
    if !names_host {
        return Err(VerifyError::WrongHost(host.into()));
    }
    // Go accepts a certificate that is itself in the bundle, even one marked as an authority.
    if authorities.contains(leaf) {
        return Ok(());
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let time = UnixTime::since_unix_epoch(at.duration_since(UNIX_EPOCH).unwrap_or_default());
    let algorithms = provider().signature_verification_algorithms.all;
    verify_server_cert_signed_by_trust_anchor(&parsed_leaf, &roots, intermediates, time, algorithms)
        .map_err(|error| VerifyError::Untrusted(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tls::Identity;

    #[test]
    fn each_fault_has_its_own_name() {
        let end = UNIX_EPOCH + Duration::from_secs(2_000_000_000);
        let [ours, other] = [(); 2].map(|()| Identity::self_signed_until("a.svc", end).unwrap().certificate);
        let (before, after) = (end - Duration::from_secs(1), end + Duration::from_secs(1));
        assert_eq!(expiry(&ours), Some(end));
        assert_eq!(verify(&ours, &format!("{other}{ours}"), "a.svc", before), Ok(()));
        assert_eq!(verify(&ours, &ours, "a.svc", after), Err(VerifyError::Expired));
        assert_eq!(verify(&ours, &ours, "b.svc", before), Err(VerifyError::WrongHost("b.svc".into())));
        assert!(matches!(verify(&ours, &other, "a.svc", before), Err(VerifyError::Untrusted(_))));
        assert_eq!(verify("text", &ours, "a.svc", before), Err(VerifyError::Unreadable));
        assert_eq!(Vec::from_iter(certificates(&format!("x{ours}{BEGIN}\nAAAA\n{END}{other}{BEGIN}"))), [ours, other]);
    }

    #[test]
    fn an_expiry_is_read_in_both_of_x509s_time_formats() {
        // Dates from 2050 on are written with four digits for the year.
        for seconds in [1_000_000_000, 4_000_000_000] {
            let end = UNIX_EPOCH + Duration::from_secs(seconds);
            assert_eq!(expiry(&Identity::self_signed_until("a.svc", end).unwrap().certificate), Some(end));
        }
        assert_eq!(expiry(&format!("{BEGIN}\nAAAA\n{END}\n")), None);
    }
}
