//! A policy's checks, for files. In a cluster its CRD makes them.

use binnacle_api::json::Lenient;
use binnacle_api::policy::{NAME_OR_PREFIX, REFERENCE, SPEC_SCHEMA};
use binnacle_api::schema::{Findings, conform};
use regex::Regex;
use serde_json::Value;

/// Conforms a policy's spec to its schema, and checks it. The findings' paths start within the spec.
pub fn check(spec: &mut Value) -> Findings {
    let mut findings = conform(spec, &SPEC_SCHEMA);
    // An ignored field would widen what a policy selects.
    findings.errors.append(&mut findings.warnings);
    for field in ["instrumentation", "sidecar"] {
        if is_mismatch(REFERENCE, &spec[field]) {
            findings.error(field, format!("{} is not a name or namespace/name", spec[field]));
        }
    }
    for (index, exclusion) in spec["exclude"].items().iter().enumerate() {
        check_selector(&format!("exclude.{index}"), exclusion, &mut findings);
    }
    check_selector("selector", &spec["selector"], &mut findings);
    if spec["languages"].is_blank() && spec["sidecar"].is_blank() {
        findings.warn("languages", "is empty and there is no sidecar, so the policy does nothing");
    }
    findings
}

fn check_selector(path: &str, selector: &Value, findings: &mut Findings) {
    for (index, workload) in selector["workloads"].items().iter().enumerate() {
        let name = &workload["name"];
        if is_mismatch(NAME_OR_PREFIX, name) {
            let problem = format!("{name} is not a name, or a prefix followed by *");
            findings.error(&format!("{path}.workloads.{index}.name"), problem);
        }
    }
}

fn is_mismatch(pattern: &str, value: &Value) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(value.text()))
}
