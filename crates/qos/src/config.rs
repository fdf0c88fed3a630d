//! A node's policy, from NodePolicies or from Koordinator's configuration.

mod koordinator;
mod slips;

use std::collections::BTreeMap;

use binnacle_api::json::{self, Lenient};
use binnacle_api::node_policy::{self, Spec};
use binnacle_api::schema::Finding;
use serde_json::Value;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Policy {
    /// Such as `NodePolicy batch`.
    pub source: String,
    pub spec: Spec,
    /// What it asks for and will not get.
    pub warnings: Vec<String>,
}

fn within(prefix: &str, finding: Finding) -> Finding {
    Finding { path: prefix.split('.').map(Into::into).chain(finding.path).collect(), ..finding }
}

fn checked(mut spec: Value) -> Result<Spec, Finding> {
    let findings = node_policy::check(&mut spec);
    findings
        .errors
        .into_iter()
        .next()
        .map_or_else(|| json::read(&spec).map_err(|problem| Finding { path: Vec::new(), problem }), Err)
}

/// A NodePolicy, Koordinator's ConfigMap, or the JSON of that's `resource-threshold-config`.
fn of_object(object: &Value, labels: &Labels) -> Result<Policy, (String, Finding)> {
    let source = match object["kind"].as_str() {
        Some(kind) => format!("{kind} {}", object["metadata"]["name"].text()).trim().into(),
        None => "resource-threshold-config".to_owned(),
    };
    let mut warnings = Vec::new();
    let spec =
        match object["kind"].as_str() {
            Some(node_policy::KIND) if object["apiVersion"] != node_policy::API_VERSION => {
                Err(Finding::new("apiVersion", format!("must be {}", node_policy::API_VERSION)))
            }
            Some(node_policy::KIND) => {
                let unset = object["spec"].fields().filter(|(_, value)| value.is_null());
                warnings.extend(unset.map(|(key, _)| {
                    format!("spec.{key} has no value, so it is off; {{}} gives a control its defaults")
                }));
                checked(object["spec"].clone()).map_err(|finding| within("spec", finding))
            }
            Some("ConfigMap") => koordinator::of_config_map(&object["data"], labels, &mut warnings)
                .map_err(|finding| within("data", finding)),
            Some(_) => Err(Finding::new("kind", "must be NodePolicy or ConfigMap")),
            None => koordinator::of_thresholds(object, labels, &mut warnings),
        };
    match spec {
        Ok(spec) => Ok(Policy { source, spec, warnings }),
        Err(finding) => Err((source, finding)),
    }
}

/// The policy of an object that the API server has stored. A floor that a file could not have is followed, with a
/// warning, since refusing it would lift the node's limit.
pub fn of_stored(object: &Value, labels: &Labels) -> Result<Policy, (String, Finding)> {
    let mut policy = of_object(object, labels)?;
    if let Err(finding) = slips::floor(object, &policy.spec) {
        policy.warnings.push(format!("{}: {finding}", policy.source));
    }
    Ok(policy)
}

/// The policy of an object in a file, which no API server has checked.
fn of_written(object: &Value, labels: &Labels) -> Result<Policy, (String, Finding)> {
    let policy = of_object(object, labels)?;
    match slips::in_object(object).and_then(|()| slips::floor(object, &policy.spec)) {
        Ok(()) => Ok(policy),
        Err(finding) => Err((policy.source, finding)),
    }
}

/// The one that a node with these labels follows. A NodePolicy wins over Koordinator's configuration.
pub fn choose(policies: impl IntoIterator<Item = Policy>, labels: &Labels) -> Option<Policy> {
    let selecting = policies
        .into_iter()
        .filter(|policy| policy.spec.node_selector.matches(|key| labels.get(key).map(String::as_str)));
    selecting.min_by_key(|policy| {
        (!policy.source.starts_with(node_policy::KIND), std::cmp::Reverse(policy.spec.priority), policy.source.clone())
    })
}

/// `None` if no policy in it selects the node. An error starts with `name:line`.
pub fn of_file(name: &str, bytes: Vec<u8>, labels: &Labels) -> Result<Option<Policy>, String> {
    let syntax = |error: binnacle_yaml::Error| format!("{name}:{}: {}", error.line, error.cause);
    let text = binnacle_yaml::decode(bytes).map_err(syntax)?;
    let documents = binnacle_yaml::documents(&text).map_err(syntax)?;
    let mut policies = BTreeMap::new();
    for document in documents.iter().filter(|document| !document.value.is_null()) {
        if let Some(error) = document.repeated_key() {
            return Err(syntax(error));
        }
        // `kubectl get` wraps what it prints in a List.
        let is_list = document.value["kind"] == "List";
        let objects = if is_list { document.value["items"].items() } else { std::slice::from_ref(&document.value) };
        for (index, object) in objects.iter().enumerate() {
            let located = |(source, finding): (String, Finding)| {
                let outer = if is_list { vec!["items".into(), index.to_string()] } else { Vec::new() };
                format!("{name}:{}: {source}: {finding}", document.line_of(&[outer, finding.path.clone()].concat()))
            };
            let policy = of_written(object, labels).map_err(located)?;
            if let Some(earlier) = policies.insert(policy.source.clone(), policy) {
                return Err(located((
                    earlier.source,
                    Finding { path: Vec::new(), problem: "is in the file twice".into() },
                )));
            }
        }
    }
    // An editor leaves a file empty for a moment.
    if policies.is_empty() {
        Err(format!("{name}:1: it is empty; to remove the policy, delete the file"))
    } else {
        Ok(choose(policies.into_values(), labels))
    }
}
