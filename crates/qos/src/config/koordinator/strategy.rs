//! A strategy: Koordinator's settings of one section for one node. Paths here have dots between their keys.

use binnacle_api::json::{Lenient, put};
use binnacle_api::schema::Finding;
use serde_json::{Value, json};

use crate::config::policy::Labels;
use crate::config::validate::{self, within};

/// One section's settings for a node. Fields are taken out as they are used, so what is left has no effect.
pub struct Strategy {
    fields: Value,
    /// The fields that were moved into the spec.
    moved: Vec<Moved>,
}

struct Moved {
    /// The field's path in the strategy.
    from: String,
    /// Its path in the spec.
    to: String,
}

impl Strategy {
    /// The cluster's strategy, overlaid with the first of the nodes' strategies that selects this node.
    pub fn for_node(config: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Self, Finding> {
        check_shape(config)?;
        let mut fields = json!({});
        overlay(&mut fields, &config["clusterStrategy"]);
        if let Some(entry) = entry_for_node(config["nodeStrategies"].items(), labels, warnings)? {
            overlay(&mut fields, entry);
            fields["name"] = Value::Null;
            fields["nodeSelector"] = Value::Null;
        }
        Ok(Self { fields, moved: Vec::new() })
    }

    /// The field at a path, or null.
    pub fn get(&self, path: &str) -> &Value {
        self.fields.pointer(&pointer(path)).unwrap_or(&Value::Null)
    }

    /// Takes the field at a path out, so that it counts as used.
    pub fn take(&mut self, path: &str) -> Value {
        self.fields.pointer_mut(&pointer(path)).map(Value::take).unwrap_or_default()
    }

    /// Counts every field as used.
    pub fn clear(&mut self) {
        self.fields = Value::Null;
    }

    /// Reads a flag such as `enable`. One that is false stays, and so marks the fields beside it as off on purpose.
    pub fn take_flag(&mut self, path: &str) -> Result<bool, Finding> {
        match self.get(path) {
            Value::Null | Value::Bool(false) => Ok(false),
            Value::Bool(true) => {
                self.take(path);
                Ok(true)
            }
            _ => Err(Finding::new(&format!("clusterStrategy.{path}"), "must be true or false")),
        }
    }

    /// Moves the field at `from`, if it is set, to `to` in the draft of a spec.
    pub fn move_field(&mut self, from: &str, draft: &mut Value, to: &str) {
        let value = self.take(from);
        if !value.is_null() {
            put(draft, &pointer(to), value);
            self.moved.push(Moved { from: from.into(), to: to.into() });
        }
    }

    /// The paths of the fields that are left, each after `prefix`.
    pub fn unused_fields(&self, prefix: &str) -> Vec<String> {
        leaves(&self.fields, prefix)
    }

    /// Points a finding about the spec at the field that the value came from.
    pub fn in_koordinators_terms(&self, finding: Finding) -> Finding {
        let path = finding.path.join(".");
        match self.moved.iter().find(|moved| moved.to == path) {
            Some(Moved { from, .. }) => Finding::new(&format!("clusterStrategy.{from}"), finding.problem),
            None => finding,
        }
    }
}

/// The JSON pointer for a path.
pub fn pointer(path: &str) -> String {
    format!("/{}", path.replace('.', "/"))
}

fn check_shape(config: &Value) -> Result<(), Finding> {
    let mut keys = config.fields().map(|(key, _)| key);
    let unknown = keys.find(|key| !matches!(key.as_str(), "clusterStrategy" | "nodeStrategies"));
    if unknown.is_some() || !config.is_object() {
        let problem = "only a mapping of clusterStrategy and nodeStrategies belongs here; a NodePolicy needs its kind";
        return Err(Finding { path: unknown.into_iter().cloned().collect(), problem: problem.into() });
    }
    match (&config["clusterStrategy"], &config["nodeStrategies"]) {
        (Value::Object(_) | Value::Null, Value::Array(_) | Value::Null) => Ok(()),
        _ => Err(Finding::new("clusterStrategy", "must be a mapping, and nodeStrategies a list")),
    }
}

/// The first entry that selects the node. The later ones are still checked, for their warnings.
fn entry_for_node<'a>(
    entries: &'a [Value],
    labels: &Labels,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a Value>, Finding> {
    let mut chosen = None;
    for (index, entry) in entries.iter().enumerate() {
        if entry["nodeSelector"].is_null() {
            warnings.push(format!("nodeStrategies[{index}] has no nodeSelector, so it selects no node"));
            continue;
        }
        let path = format!("nodeStrategies.{index}.nodeSelector");
        match validate::selector(&entry["nodeSelector"]).map_err(|finding| within(&path, finding)) {
            Ok(selector) => {
                if chosen.is_none() && selector.matches(|key| labels.get(key).map(String::as_str)) {
                    chosen = Some(entry);
                }
            }
            // An earlier entry decides for this node, so refusing would only lift its limit.
            Err(finding) if chosen.is_some() => warnings.push(finding.to_string()),
            Err(finding) => return Err(finding),
        }
    }
    Ok(chosen)
}

/// Merges the fields that are set in `over` into `base`, at every depth.
fn overlay(base: &mut Value, over: &Value) {
    for (key, value) in over.fields().filter(|(_, value)| !value.is_null()) {
        match &mut base[key] {
            slot if slot.is_object() && value.is_object() => overlay(slot, value),
            slot => *slot = value.clone(),
        }
    }
}

/// The paths of the values that are set, except within a mapping that says `enable: false`.
fn leaves(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if value["enable"] != false => {
            fields.iter().flat_map(|(key, field)| leaves(field, &format!("{path}.{key}"))).collect()
        }
        Value::Object(_) | Value::Null => Vec::new(),
        _ => vec![path.into()],
    }
}
