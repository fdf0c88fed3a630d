//! A policy's checks, for files. In a cluster its CRD makes them.

use binnacle_api::json::Lenient;
use binnacle_api::policy::{NAME_OR_PREFIX, REFERENCE, SPEC_SCHEMA};
use binnacle_api::schema::{Findings, conform};
use regex::Regex;
use serde_json::Value;

/// The findings' paths start within the spec.
pub fn check(spec: &mut Value) -> Findings {
    let mut findings = conform(spec, &SPEC_SCHEMA);
    // An ignored field would widen what a policy selects.
    findings.errors.append(&mut findings.warnings);
    let mut demand = |pattern, path: &str, value: &Value, form: &str| {
        if Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(value.text())) {
            findings.error(path, format!("{value} is not {form}"));
        }
    };
    for field in ["instrumentation", "sidecar"] {
        demand(REFERENCE, field, &spec[field], "a name or namespace/name");
    }
    let exclusions = spec["exclude"].items().iter().enumerate().map(|(index, each)| (format!("exclude.{index}"), each));
    for (path, selector) in exclusions.chain([("selector".into(), &spec["selector"])]) {
        for (index, workload) in selector["workloads"].items().iter().enumerate() {
            demand(
                NAME_OR_PREFIX,
                &format!("{path}.workloads.{index}.name"),
                &workload["name"],
                "a name, or a prefix followed by *",
            );
        }
    }
    if spec["languages"].is_blank() && spec["sidecar"].is_blank() {
        findings.warn("languages", "is empty and there is no sidecar, so the policy does nothing");
    }
    findings
}
