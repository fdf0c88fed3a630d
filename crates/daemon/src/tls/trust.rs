//! Judging a certificate as the API server would, and handling bundles of authorities.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
/// In the year 10680, after the last date that a certificate can hold.
const END_OF_TIME: Duration = Duration::from_secs(1 << 38);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Distrust {
    #[error("it is not a PEM certificate")]
    Unreadable,
    #[error("it has expired")]
    Expired,
    #[error("it is not for {0}")]
    OtherName(String),
    #[error("the CA bundle does not vouch for it ({0})")]
    Unvouched(String),
}

/// The readable certificates of a bundle, each as PEM with one final line break.
pub fn certificates(bundle: &str) -> impl Iterator<Item = String> {
    let blocks =
        bundle.split(BEGIN).skip(1).filter_map(|rest| Some(format!("{BEGIN}{}{END}\n", rest.split_once(END)?.0)));
    blocks.filter(|block| decode(block).first().is_some_and(|der| ParsedCertificate::try_from(der).is_ok()))
}

pub fn decode(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).collect()
}

/// When the first certificate of a chain ends.
pub fn expiry(chain: &str) -> Option<SystemTime> {
    expiry_of(decode(chain).first()?)
}

/// The verifier's own error has the date, which spares a second X.509 parser.
pub(super) fn expiry_of(certificate: &CertificateDer<'_>) -> Option<SystemTime> {
    match vouch(&ParsedCertificate::try_from(certificate).ok()?, &[], Vec::new(), END_OF_TIME) {
        Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            UNIX_EPOCH.checked_add(Duration::from_secs(not_after.as_secs()))
        }
        _ => None,
    }
}

fn vouch(
    leaf: &ParsedCertificate<'_>,
    intermediates: &[CertificateDer<'_>],
    authorities: Vec<CertificateDer<'static>>,
    since_epoch: Duration,
) -> Result<(), rustls::Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let algorithms = super::provider().signature_verification_algorithms.all;
    verify_server_cert_signed_by_trust_anchor(
        leaf,
        &roots,
        intermediates,
        UnixTime::since_unix_epoch(since_epoch),
        algorithms,
    )
}

pub fn verify(chain: &str, bundle: &str, host: &str, at: SystemTime) -> Result<(), Distrust> {
    let (chain, authorities) = (decode(chain), decode(bundle));
    let (first, intermediates) = chain.split_first().ok_or(Distrust::Unreadable)?;
    let leaf = ParsedCertificate::try_from(first).map_err(|_| Distrust::Unreadable)?;
    if expiry_of(first).is_some_and(|end| end < at) {
        return Err(Distrust::Expired);
    }
    if !ServerName::try_from(host).is_ok_and(|name| verify_server_name(&leaf, &name).is_ok()) {
        return Err(Distrust::OtherName(host.into()));
    }
    // Go takes a certificate that is itself in the bundle, even one marked as an authority.
    if authorities.contains(first) {
        return Ok(());
    }
    vouch(&leaf, intermediates, authorities, at.duration_since(UNIX_EPOCH).unwrap_or_default())
        .map_err(|error| Distrust::Unvouched(error.to_string()))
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
        assert_eq!(verify(&ours, &ours, "a.svc", after), Err(Distrust::Expired));
        assert_eq!(verify(&ours, &ours, "b.svc", before), Err(Distrust::OtherName("b.svc".into())));
        assert!(matches!(verify(&ours, &other, "a.svc", before), Err(Distrust::Unvouched(_))));
        assert_eq!(verify("text", &ours, "a.svc", before), Err(Distrust::Unreadable));
        assert_eq!(Vec::from_iter(certificates(&format!("x{ours}{BEGIN}\nAAAA\n{END}{other}{BEGIN}"))), [ours, other]);
    }
}
