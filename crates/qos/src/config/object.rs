//! Reads one object: a NodePolicy, Koordinator's ConfigMap, or the JSON of that map's `resource-threshold-config`.

use binnacle_api::json::Lenient;
use binnacle_api::node_policy::{self, Spec};
use binnacle_api::schema::Finding;
use serde_json::Value;

use super::koordinator::{self, Section};
use super::mistakes;
use super::policy::{Invalid, Labels, Policy};
use super::validate::{self, within};

/// The policy of an object that the API server has stored.
///
/// A floor that a file could not have is followed, with a warning, since refusing it would lift the node's limit.
pub fn of_stored(object: &Value, labels: &Labels) -> Result<Policy, Invalid> {
    let mut policy = read(object, labels)?;
    if let Err(finding) = mistakes::check_floor(object, &policy.spec) {
        policy.warnings.push(format!("{}: {finding}", policy.source));
    }
    Ok(policy)
}

/// The policy of an object in a file, which no API server has checked.
pub fn of_written(object: &Value, labels: &Labels) -> Result<Policy, Invalid> {
    let policy = read(object, labels)?;
    let invalid = |finding| Invalid { object: policy.source.clone(), finding };
    mistakes::check_object(object).map_err(invalid)?;
    mistakes::check_floor(object, &policy.spec).map_err(invalid)?;
    Ok(policy)
}

fn read(object: &Value, labels: &Labels) -> Result<Policy, Invalid> {
    let kind = object["kind"].as_str();
    let source = match kind {
        Some(kind) => format!("{kind} {}", object["metadata"]["name"].text()).trim().to_owned(),
        None => Section::Thresholds.key().to_owned(),
    };
    let mut warnings = Vec::new();
    let spec = match kind {
        Some(node_policy::KIND) => of_node_policy(object, &mut warnings),
        Some("ConfigMap") => koordinator::of_config_map(&object["data"], labels, &mut warnings)
            .map_err(|finding| within("data", finding)),
        Some(_) => Err(Finding::new("kind", "must be NodePolicy or ConfigMap")),
        None => koordinator::of_thresholds(object, labels, &mut warnings),
    };
    match spec {
        Ok(spec) => Ok(Policy { source, spec, warnings }),
        Err(finding) => Err(Invalid { object: source, finding }),
    }
}

fn of_node_policy(object: &Value, warnings: &mut Vec<String>) -> Result<Spec, Finding> {
    if object["apiVersion"] != node_policy::API_VERSION {
        return Err(Finding::new("apiVersion", format!("must be {}", node_policy::API_VERSION)));
    }
    for (key, _) in object["spec"].fields().filter(|(_, value)| value.is_null()) {
        warnings.push(format!("spec.{key} has no value, so it is off; {{}} gives a control its defaults"));
    }
    validate::spec(object["spec"].clone()).map_err(|finding| within("spec", finding))
}
