//! Checks of a policy's parts that all its forms share.

use std::sync::LazyLock;

use binnacle_api::json::{self, Lenient};
use binnacle_api::node_policy::{self, Spec};
use binnacle_api::policy::{Labels as Selector, Operator};
use binnacle_api::schema::{self, Finding};
use serde_json::Value;

static SELECTOR_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Selector>);

/// Puts a dotted path in front of a finding's own.
pub fn within(prefix: &str, finding: Finding) -> Finding {
    Finding { path: prefix.split('.').map(Into::into).chain(finding.path).collect(), ..finding }
}

/// A finding about a value as a whole.
pub fn about_whole(problem: impl Into<String>) -> Finding {
    Finding { path: Vec::new(), problem: problem.into() }
}

/// Reads a NodePolicy's spec, with the checks that its CRD makes.
pub fn spec(mut written: Value) -> Result<Spec, Finding> {
    let findings = node_policy::check(&mut written);
    if let Some(finding) = findings.errors.into_iter().next() {
        return Err(finding);
    }
    json::read(&written).map_err(about_whole)
}

/// Reads a label selector. No part of it may be dropped, since what is left would select more.
pub fn selector(written: &Value) -> Result<Selector, Finding> {
    let findings = schema::conform(&mut written.clone(), &SELECTOR_SCHEMA);
    if let Some(finding) = findings.errors.into_iter().chain(findings.warnings).next() {
        return Err(finding);
    }
    if let Some((key, _)) = written.fields().find(|(_, value)| value.is_null()) {
        return Err(Finding::new(key, "has no value"));
    }
    if let Some((label, _)) = written["matchLabels"].fields().find(|(_, value)| value.is_null()) {
        return Err(Finding { path: vec!["matchLabels".into(), label.clone()], problem: "has no value".into() });
    }
    let selector: Selector = json::read(written).map_err(about_whole)?;
    for (index, expression) in selector.match_expressions.iter().enumerate() {
        let takes_values = matches!(expression.operator, Operator::In | Operator::NotIn);
        let has_values = !expression.values.is_empty();
        if takes_values != has_values {
            let problem = "must be given for In and NotIn, and only for those";
            return Err(Finding::new(&format!("matchExpressions.{index}.values"), problem));
        }
    }
    Ok(selector)
}
