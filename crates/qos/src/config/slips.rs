//! Slips that leave a policy readable and change what it means. Most would make it select every node.

use std::sync::LazyLock;

use binnacle_api::json::{self, Lenient};
use binnacle_api::node_policy::{self, FLOOR_TOO_HIGH, Spec};
use binnacle_api::policy::{Labels, Operator};
use binnacle_api::schema::{self, Finding};
use serde_json::Value;

use super::koordinator::NODE_KEYS;
use super::within;

const POLICY_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
const CONFIG_MAP_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "data", "binaryData", "immutable"];
const METADATA_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

static SELECTOR_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Labels>);

/// Finds a field that is indented wrongly, a repeated key in a ConfigMap's JSON, or a selector that says less than it seems to.
pub fn in_object(object: &Value) -> Result<(), Finding> {
    let (fields, home): (&[&str], _) = match object["kind"].as_str() {
        Some(node_policy::KIND) => (&POLICY_FIELDS, "spec"),
        Some(_) => (&CONFIG_MAP_FIELDS, "data"),
        // Koordinator's JSON has no envelope, and its own reader knows its fields.
        None => return Ok(()),
    };
    only_fields(object, fields, home)?;
    only_fields(&object["metadata"], &METADATA_FIELDS, home).map_err(|finding| within("metadata", finding))?;
    if let Some(written) = object["spec"].get("nodeSelector") {
        selector(written).map_err(|finding| within("spec.nodeSelector", finding))?;
    }
    for key in NODE_KEYS {
        let documents = binnacle_yaml::documents(object["data"][key].text()).unwrap_or_default();
        if let Some(error) = documents.iter().find_map(binnacle_yaml::Document::repeated_key) {
            return Err(within("data", Finding::new(key, format!("in its {error}"))));
        }
    }
    Ok(())
}

fn only_fields(mapping: &Value, known: &[&str], home: &str) -> Result<(), Finding> {
    match mapping.fields().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(Finding {
            path: vec![key.clone()],
            problem: format!("is not a field here; should it be under {home}?"),
        }),
        None => Ok(()),
    }
}

/// Reads a selector of nodes. No part of it may be dropped, since what is left would select more.
pub fn selector(written: &Value) -> Result<Labels, Finding> {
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
    let selector: Labels = json::read(written).map_err(|problem| Finding { path: Vec::new(), problem })?;
    for (index, expression) in selector.match_expressions.iter().enumerate() {
        let takes_values = matches!(expression.operator, Operator::In | Operator::NotIn);
        if takes_values == expression.values.is_empty() {
            let problem = "must be given for In and NotIn, and only for those";
            return Err(Finding::new(&format!("matchExpressions.{index}.values"), problem));
        }
    }
    Ok(selector)
}

/// Finds a floor above the threshold, and names it as `object` does.
pub fn floor(object: &Value, spec: &Spec) -> Result<(), Finding> {
    if spec.cpu_suppression.as_ref().is_none_or(|each| each.min_percent <= each.threshold_percent) {
        return Ok(());
    }
    let path = match object["kind"].as_str() {
        Some(node_policy::KIND) => "spec.cpuSuppression.minPercent",
        Some(_) => "data.resource-threshold-config.cpuSuppressMinPercent",
        None => "clusterStrategy.cpuSuppressMinPercent",
    };
    Err(Finding::new(path, FLOOR_TOO_HIGH))
}
