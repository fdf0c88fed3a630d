//! Koordinator's `slo-controller-config`, read as the NodePolicy that means the same.

mod section;
mod strategy;
mod translate;

use binnacle_api::json::Lenient;
use binnacle_api::node_policy::Spec;
use binnacle_api::schema::Finding;
use serde_json::{Value, json};

pub use self::section::Section;
use self::strategy::Strategy;
use self::translate::translate;
use super::policy::Labels;
use super::validate::{self, within};

/// A key of the ConfigMap that is for Koordinator's manager, and no node's concern.
const MANAGER_KEY: &str = "colocation-config";

/// The policy that the JSON of `resource-threshold-config` means for a node.
pub fn of_thresholds(config: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Spec, Finding> {
    add_section(&mut json!({}), Section::Thresholds, config, labels, warnings)
}

/// The policy that the ConfigMap's `data` means for a node.
pub fn of_config_map(data: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Spec, Finding> {
    let mut draft = json!({});
    let mut spec = Spec::default();
    for section in Section::ALL {
        let key = section.key();
        if data[key].is_blank() {
            continue;
        }
        let text = data[key].as_str().ok_or_else(|| Finding::new(key, "must be JSON in a string"))?;
        let config = serde_json::from_str(text).map_err(|error| Finding::new(key, format!("is not JSON: {error}")))?;
        spec = add_section(&mut draft, section, &config, labels, warnings).map_err(|finding| within(key, finding))?;
    }
    for (key, value) in data.fields() {
        let is_known = key == MANAGER_KEY || Section::ALL.iter().any(|section| section.key() == key);
        if !is_known && !value.is_blank() {
            warnings.push(format!("{key} has no effect"));
        }
    }
    Ok(spec)
}

/// Adds one section to the draft of a spec, and reads the draft so far. A finding names Koordinator's field.
fn add_section(
    draft: &mut Value,
    section: Section,
    config: &Value,
    labels: &Labels,
    warnings: &mut Vec<String>,
) -> Result<Spec, Finding> {
    let mut strategy = Strategy::for_node(config, labels, warnings)?;
    translate(section, &mut strategy, draft)?;

    let is_disabled = section == Section::Thresholds && draft["cpuSuppression"].is_null();
    let why = if is_disabled { " without enable: true" } else { "" };
    for field in strategy.unused_fields(section.key()) {
        warnings.push(format!("{field} has no effect{why}"));
    }
    validate::spec(draft.clone()).map_err(|finding| strategy.in_koordinators_terms(finding))
}
