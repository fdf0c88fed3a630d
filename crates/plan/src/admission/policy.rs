//! A policy's checks. In a cluster its CRD makes those that need only the policy.

use binnacle_api::Injection;
use binnacle_api::json::Lenient;
use binnacle_api::policy::{
    AUTO_STANDS_ALONE, DURATION, NAME_OR_PREFIX, Policy, REFERENCE, SPEC_SCHEMA, TIME_OF_DAY, UTC_OFFSET,
};
use binnacle_api::schema::{Findings, conform};
use regex::Regex;
use serde_json::Value;

use crate::pod::ENABLE_INVENTORY;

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
    check_repair(spec, &mut findings);
    let languages = &spec["languages"];
    if languages.items().len() > 1 && languages.texts().any(|name| name == Injection::Auto.name()) {
        findings.error("languages", format!("is not valid: {AUTO_STANDS_ALONE}"));
    }
    if languages.is_blank() && spec["sidecar"].is_blank() {
        findings.warn("languages", "is empty and there is no sidecar, so the policy does nothing");
    }
    findings
}

/// What must be enabled for a policy to work, if anything.
pub fn unmet_need(policy: &Policy, has_inventory: bool) -> Option<String> {
    (policy.is_auto() && !has_inventory).then(|| format!("languages: [auto] needs the inventory: {ENABLE_INVENTORY}"))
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

fn check_repair(spec: &Value, findings: &mut Findings) {
    for (path, pattern, form) in [
        ("repairSoak", DURATION, "a duration such as 90s or 5m"),
        ("repairWindow.from", TIME_OF_DAY, "a time of day such as \"22:00\""),
        ("repairWindow.to", TIME_OF_DAY, "a time of day such as \"06:00\""),
        ("repairWindow.utcOffset", UTC_OFFSET, "an offset from UTC such as \"+01:00\""),
    ] {
        let value = path.split('.').fold(spec, |parent, field| &parent[field]);
        if value.is_string() && is_mismatch(pattern, value) {
            findings.error(path, format!("{value} is not {form}"));
        }
    }
}

fn is_mismatch(pattern: &str, value: &Value) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(value.text()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_soak_and_the_window_must_have_their_forms() {
        let window = |field: &str, value: Value| {
            let mut window = json!({"from": "22:00", "to": "24:00"});
            window[field] = value;
            json!({"repairWindow": window})
        };
        for (mut spec, expected) in [
            (json!({"repairSoak": "1m30s"}), ""),
            (json!({"repairSoak": "90"}), "repairSoak"),
            (window("utcOffset", json!("-05:30")), ""),
            (window("utcOffset", json!("Europe/Paris")), "repairWindow.utcOffset"),
            (window("from", json!("9:00")), "repairWindow.from"),
            (window("days", json!(["Monday"])), "repairWindow.days.0"),
            (window("days", json!([])), "repairWindow.days"),
            (json!({"repairWindow": {"from": "22:00"}}), "repairWindow.to"),
        ] {
            spec["selector"] = json!({});
            let paths = Vec::from_iter(check(&mut spec).errors.iter().map(|error| error.path.join(".")));
            assert_eq!(paths.join(" "), expected, "{spec}");
        }
    }
}
