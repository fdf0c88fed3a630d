use binnacle_api::resources::{Allocation, Allocator};
use binnacle_api::schema::Findings;

pub fn validate(allocator: &Allocator, findings: &mut Findings) {
    super::check_ports(&allocator.spec.common, findings);
    check_allocation(&allocator.spec.allocation, "spec", findings);
}

/// The CRD also takes forms such as `1d`, which the allocator does not.
pub fn check_duration(at: &str, text: &str, findings: &mut Findings) {
    if binnacle_api::duration::normalized(text).is_none() {
        findings.error(at, format!("{text:?} is not a duration such as 30s or 1m30s"));
    }
}

/// `at` is the path of the allocator's settings, which a collector has too.
pub fn check_allocation(allocation: &Allocation, at: &str, findings: &mut Findings) {
    let listed = |namespaces: &Option<Vec<String>>| namespaces.as_ref().is_some_and(|names| !names.is_empty());
    if listed(&allocation.prometheus_cr.allow_namespaces) && listed(&allocation.prometheus_cr.deny_namespaces) {
        findings.error(&format!("{at}.prometheusCR"), "allowNamespaces and denyNamespaces cannot be combined");
    }
    for (field, text) in [
        ("collectorNotReadyGracePeriod", &allocation.collector_not_ready_grace_period),
        ("prometheusCR.scrapeInterval", &allocation.prometheus_cr.scrape_interval),
        ("prometheusCR.evaluationInterval", &allocation.prometheus_cr.evaluation_interval),
    ] {
        text.iter().for_each(|text| check_duration(&format!("{at}.{field}"), text, findings));
    }
    let own_certificates = allocation.mtls.as_ref().filter(|mtls| mtls.enabled && mtls.use_cert_manager == Some(false));
    let Some(mtls) = own_certificates else { return };
    let tls = mtls.tls.clone().unwrap_or_default();
    let authorities =
        tls.certificate_authority_certificate.map_or(0, |ca| ca.secret.iter().chain(&ca.config_map).count());
    for (complete, field, problem) in [
        (tls.server_certificate.is_some(), "serverCertificate", "is required"),
        (tls.client_certificate.is_some(), "clientCertificate", "is required"),
        (authorities == 1, "certificateAuthorityCertificate", "needs exactly one of secret and configMap"),
    ] {
        if !complete {
            findings.error(&format!("{at}.mtls.tls.{field}"), format!("{problem} when useCertManager is false"));
        }
    }
}
