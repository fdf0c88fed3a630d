//! Defaults and checks for an OpAMPBridge.

use binnacle_api::json::{fill, put};
use binnacle_api::resources::Bridge;
use binnacle_api::schema::Findings;
use serde_json::Value;

use super::common;

/// Writes the defaults of a bridge's spec.
pub fn apply_defaults(spec: &mut Value) {
    fill(spec, "/upgradeStrategy", "automatic");
    fill(spec, "/replicas", 1);
    // OpAMP demands it of every agent.
    put(spec, "/capabilities/ReportsStatus", true.into());
}

/// Checks a bridge.
pub fn validate(bridge: &Bridge, findings: &mut Findings) {
    let spec = &bridge.spec;
    common::check_ports(&spec.common, findings);
    if spec.endpoint.trim().is_empty() {
        findings.error("spec.endpoint", "must name the OpAMP server");
    }
    if spec.capabilities.is_empty() {
        findings.error("spec.capabilities", "must not be empty");
    }
    if spec.tls.as_ref().is_some_and(|tls| tls.insecure && tls.insecure_skip_verify) {
        findings.error("spec.tls", "insecure and insecure_skip_verify cannot both be true");
    }
}
