//! Checks of a TargetAllocator, and of the same settings in a collector's `spec.targetAllocator`.

use binnacle_api::resources::{Allocation, Allocator, Mtls};
use binnacle_api::schema::Findings;

use super::common;

/// Checks a TargetAllocator.
pub fn validate(allocator: &Allocator, findings: &mut Findings) {
    common::check_ports(&allocator.spec.common, findings);
    check_allocation(&allocator.spec.allocation, "spec", findings);
}

/// Checks that the allocator can read a duration. The CRD also takes forms such as `1d`, which the allocator does not.
pub fn check_duration(path: &str, text: &str, findings: &mut Findings) {
    if binnacle_api::duration::normalized(text).is_none() {
        findings.error(path, format!("{text:?} is not a duration such as 30s or 1m30s"));
    }
}

/// Checks an allocator's settings, which are at `path` in the resource.
pub fn check_allocation(allocation: &Allocation, path: &str, findings: &mut Findings) {
    let discovery = &allocation.prometheus_cr;
    let has_any = |namespaces: &Option<Vec<String>>| namespaces.as_ref().is_some_and(|names| !names.is_empty());
    if has_any(&discovery.allow_namespaces) && has_any(&discovery.deny_namespaces) {
        findings.error(&format!("{path}.prometheusCR"), "allowNamespaces and denyNamespaces cannot be combined");
    }
    for (field, text) in [
        ("collectorNotReadyGracePeriod", &allocation.collector_not_ready_grace_period),
        ("prometheusCR.scrapeInterval", &discovery.scrape_interval),
        ("prometheusCR.evaluationInterval", &discovery.evaluation_interval),
    ] {
        if let Some(text) = text {
            check_duration(&format!("{path}.{field}"), text, findings);
        }
    }
    if let Some(mtls) = &allocation.mtls
        && mtls.enabled
        && mtls.use_cert_manager == Some(false)
    {
        check_own_certificates(mtls, path, findings);
    }
}

fn check_own_certificates(mtls: &Mtls, path: &str, findings: &mut Findings) {
    let mut error = |field: &str, problem: &str| {
        findings.error(&format!("{path}.mtls.tls.{field}"), format!("{problem} when useCertManager is false"));
    };
    let tls = mtls.tls.clone().unwrap_or_default();
    if tls.server_certificate.is_none() {
        error("serverCertificate", "is required");
    }
    if tls.client_certificate.is_none() {
        error("clientCertificate", "is required");
    }
    let authority = tls.certificate_authority_certificate.unwrap_or_default();
    if authority.secret.is_some() == authority.config_map.is_some() {
        error("certificateAuthorityCertificate", "needs exactly one of secret and configMap");
    }
}
