//! Mistakes that leave a policy readable and change what it means. Most would make it select every node.

use binnacle_api::json::Lenient;
use binnacle_api::node_policy::{self, FLOOR_TOO_HIGH, Spec};
use binnacle_api::schema::Finding;
use serde_json::Value;

use super::koordinator::Section;
use super::validate::{self, within};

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

/// Finds a field that is indented wrongly, a repeated key in a ConfigMap's JSON, or a selector that says less than it
/// seems to.
pub fn check_object(object: &Value) -> Result<(), Finding> {
    let (fields, home): (&[&str], _) = match object["kind"].as_str() {
        Some(node_policy::KIND) => (&POLICY_FIELDS, "spec"),
        Some(_) => (&CONFIG_MAP_FIELDS, "data"),
        // Koordinator's JSON has no envelope, and its own reader knows its fields.
        None => return Ok(()),
    };
    check_fields(object, fields, home)?;
    check_metadata(object, home)?;
    if let Some(written) = object["spec"].get("nodeSelector") {
        validate::selector(written).map_err(|finding| within("spec.nodeSelector", finding))?;
    }
    if let Some(written) = object["spec"]["latencyProtection"].get("batchPods") {
        validate::selector(written).map_err(|finding| within("spec.latencyProtection.batchPods", finding))?;
    }
    for key in Section::ALL.map(Section::key) {
        let documents = binnacle_yaml::documents(object["data"][key].text()).unwrap_or_default();
        if let Some(error) = documents.iter().find_map(binnacle_yaml::Document::repeated_key) {
            return Err(within("data", Finding::new(key, format!("in its {error}"))));
        }
    }
    Ok(())
}

/// Finds a field that `metadata` cannot have, and suggests that it belongs under `home`.
pub fn check_metadata(object: &Value, home: &str) -> Result<(), Finding> {
    check_fields(&object["metadata"], &METADATA_FIELDS, home).map_err(|finding| within("metadata", finding))
}

/// Finds a field that is not among the `known`, and suggests that it belongs under `home`.
fn check_fields(mapping: &Value, known: &[&str], home: &str) -> Result<(), Finding> {
    match mapping.fields().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(Finding {
            path: vec![key.clone()],
            problem: format!("is not a field here; should it be under {home}?"),
        }),
        None => Ok(()),
    }
}

/// Finds a floor above the threshold, and names it as `object` does.
pub fn check_floor(object: &Value, spec: &Spec) -> Result<(), Finding> {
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
