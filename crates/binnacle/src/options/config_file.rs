//! Reads the settings of a YAML config file.

use anyhow::{Result, bail};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::schema::{self, Finding, Findings};
use binnacle_plan::{KubeVersion, Settings, admission};
use serde_json::{Value, json};

use super::definition::{Definition, Shape};
use super::setting;
use super::values::Values;
use crate::manifests::File;

/// The keys whose values are mappings of further settings.
const SECTIONS: [&str; 2] = ["tls", "zap"];
/// The key of the Instrumentation that is used when the CRD is turned off.
const INSTRUMENTATION_KEY: &str = "instrumentations";

/// One key of the file, or of one of its sections.
struct Entry<'a> {
    path: Vec<String>,
    value: &'a Value,
}

/// Adds a file's settings to `values`. One that the command does not take is skipped, since the operator shares the file.
pub fn read(file: &File, takes: impl Fn(&Definition) -> bool, values: &mut Values) -> Result<()> {
    let File { name, text, .. } = file;
    let documents = binnacle_yaml::documents(text).map_err(|error| file.locate(error))?;
    for document in documents.iter().filter(|document| !document.value.is_null()) {
        let locate = |path: &[String]| format!("{name}:{}", document.line_of(path));
        if !document.value.is_object() {
            bail!("{}: the config file must be a mapping of settings", locate(&[]));
        }
        for Entry { path, value } in entries(&document.value) {
            let key = path.join(".");
            if key == INSTRUMENTATION_KEY {
                read_instrumentation(value, locate, values)?;
                continue;
            }
            let origin = format!("{}: {key}", locate(&path));
            match setting::with_key(&key) {
                Some(definition) if takes(definition) => {
                    let Some(items) = items(definition, value) else { bail!("{origin} must be a single value") };
                    values.set(definition, items, origin)?;
                }
                Some(_) => {}
                None => values.warnings.push(format!("{origin} is not a supported setting and has no effect")),
            }
        }
    }
    Ok(())
}

/// The entries that have a value, with each section's in its place.
fn entries(document: &Value) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for (key, value) in document.fields() {
        if SECTIONS.contains(&key.as_str()) {
            entries
                .extend(value.fields().map(|(inner, value)| Entry { path: vec![key.clone(), inner.clone()], value }));
        } else {
            entries.push(Entry { path: vec![key.clone()], value });
        }
    }
    entries.retain(|entry| !entry.value.is_null());
    entries
}

/// A value as the texts that flags would give. `None` if its shape does not suit the setting.
fn items(definition: &Definition, value: &Value) -> Option<Vec<String>> {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match value {
        Value::Array(items) if definition.shape == Shape::List => Some(items.iter().map(text).collect()),
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(vec![text(scalar)]),
    }
}

/// Checks the file's Instrumentation and keeps its spec. `locate` gives the file and line of a path.
fn read_instrumentation(value: &Value, locate: impl Fn(&[String]) -> String, values: &mut Values) -> Result<()> {
    let root = [INSTRUMENTATION_KEY.to_owned()];
    let Some(mut spec) = value.get("spec").cloned() else {
        bail!("{}: {INSTRUMENTATION_KEY} needs a spec", locate(&root));
    };
    let findings = validate_instrumentation(&mut spec);
    let describe = |finding: &Finding| {
        let path = [&root[..], &finding.path[..]].concat();
        format!("{}: {INSTRUMENTATION_KEY}.{finding}", locate(&path))
    };
    if let Some(error) = findings.errors.first() {
        bail!(describe(error));
    }
    values.warnings.extend(findings.warnings.iter().map(describe));
    values.inline_instrumentation = Some(spec);
    Ok(())
}

/// Does to a spec what the API server and the validating webhook would do to an Instrumentation's.
fn validate_instrumentation(spec: &mut Value) -> Findings {
    let kind = Kind::Instrumentation;
    let mut findings = schema::conform(spec, kind.spec_schema(kind.version()).unwrap_or(&Value::Null));
    for finding in findings.errors.iter_mut().chain(&mut findings.warnings) {
        finding.path.insert(0, "spec".into());
    }
    if findings.errors.is_empty() {
        // The cluster's release is not known yet, so what depends on it is left to the check of each injection.
        let newest = Settings { kube_version: KubeVersion { major: 1, minor: u32::MAX }, ..Settings::default() };
        findings.errors = admission::validate(kind, &json!({"spec": spec}), None, &newest).errors;
    }
    findings
}
