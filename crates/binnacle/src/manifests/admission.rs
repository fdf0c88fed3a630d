//! Does to an object of the input what the API server and binnacle's webhooks would do on its creation.

use std::sync::LazyLock;

use binnacle_api::crds::{self, GROUP};
use binnacle_api::json::Lenient;
use binnacle_api::schema::{self, Finding, Findings};
use binnacle_api::{convert, hold, json};
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::{Settings, admission, names};
use k8s_openapi::api::core::v1 as core;
use serde_json::{Value, json};

use super::entry::Entry;
use super::workload::WorkloadKind;

static POD_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<core::PodTemplateSpec>);
static HOLD_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<hold::Spec>);
static CONFIG_MAP_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<core::ConfigMap>);

/// Checks an object, and brings a custom resource into its stored form. The first step to find an error is the last.
pub fn admit(entry: &mut Entry<'_>, settings: &Settings) -> Findings {
    let mut findings = Findings { errors: type_errors(entry), ..Findings::default() };
    if !findings.errors.is_empty() {
        return findings;
    }
    let name = entry.name();
    if needs_valid_name(entry) && !names::is_object_name(name) {
        findings.error("metadata.name", format!("{name:?} is not a name of lower-case letters, digits, - and ."));
        findings
    } else if entry.fact_kind() == Some(Kind::Policy) {
        admit_policy(entry.object.to_mut())
    } else if entry.fact_kind() == Some(Kind::Hold) {
        admit_hold(entry.object.to_mut())
    } else if let Some(kind) = entry.custom_kind() {
        admit_custom_resource(kind, entry.object.to_mut(), &entry.namespace, settings)
    } else {
        findings
    }
}

/// The values of the wrong type, in those parts of a built-in kind that binnacle reads.
fn type_errors(entry: &Entry<'_>) -> Vec<Finding> {
    if entry.fact_kind() == Some(Kind::ConfigMap) {
        return schema::check_types(&entry.object, &CONFIG_MAP_SCHEMA);
    }
    let mut errors = Vec::new();
    if let Some(kind) = entry.workload_kind()
        && let Some(pod) = entry.object.pointer(kind.pod_pointer)
    {
        errors = under(kind.pod_pointer, schema::check_types(pod, &POD_SCHEMA));
    }
    // A Pod's metadata was checked with the pod.
    if !entry.workload_kind().is_some_and(WorkloadKind::is_pod) {
        let metadata_schema = &POD_SCHEMA["properties"]["metadata"];
        errors.extend(under("/metadata", schema::check_types(&entry.object["metadata"], metadata_schema)));
    }
    errors
}

/// Whether others refer to the object by its name. A workload may have only a `generateName`.
fn needs_valid_name(entry: &Entry<'_>) -> bool {
    entry.custom_kind().is_some() || (entry.fact_kind().is_some() && entry.workload_kind().is_none())
}

fn admit_policy(policy: &mut Value) -> Findings {
    binnacle_api::json::fill(policy, "/spec", json!({}));
    under_spec(admission::policy::check(&mut policy["spec"]))
}

fn admit_hold(hold: &mut Value) -> Findings {
    json::fill(hold, "/spec", json!({}));
    under_spec(schema::conform(&mut hold["spec"], &HOLD_SCHEMA))
}

fn admit_custom_resource(kind: crds::Kind, resource: &mut Value, namespace: &str, settings: &Settings) -> Findings {
    let version = resource["apiVersion"].text().trim_start_matches(GROUP).trim_start_matches('/');
    let Some(spec_schema) = kind.spec_schema(version) else {
        let mut findings = Findings::default();
        findings.error("apiVersion", format!("is not served; use {}", kind.api_version()));
        return findings;
    };
    replace_nulls(resource);
    let mut findings = under_spec(schema::conform(&mut resource["spec"], spec_schema));
    if !findings.errors.is_empty() {
        return findings;
    }
    convert_to_stored_version(kind, resource);
    json::put(resource, "/metadata/namespace", namespace.into());
    admission::apply_defaults(kind, resource, settings);
    let validated = admission::validate(kind, resource, None, settings);
    findings.errors = validated.errors;
    findings.warnings.extend(validated.warnings);
    findings
}

/// The API server reads a null in metadata as absent, and a null spec as empty.
fn replace_nulls(resource: &mut Value) {
    for pointer in ["/metadata", "/metadata/labels", "/metadata/annotations"] {
        if let Some(Value::Object(fields)) = resource.pointer_mut(pointer) {
            fields.retain(|_, field| !field.is_null());
        }
    }
    if resource["spec"].is_null() {
        resource["spec"] = json!({});
    }
}

fn convert_to_stored_version(kind: crds::Kind, resource: &mut Value) {
    let is_other_version = resource["apiVersion"] != kind.api_version();
    convert::convert(resource, kind.api_version());
    // The stored version has defaults of its own.
    if is_other_version && let Some(stored_schema) = kind.spec_schema(kind.version()) {
        schema::conform(&mut resource["spec"], stored_schema);
    }
}

/// The errors and warnings about a spec, with paths from the top of the object.
fn under_spec(findings: Findings) -> Findings {
    Findings {
        errors: under("/spec", findings.errors),
        warnings: under("/spec", findings.warnings),
        ..Findings::default()
    }
}

/// Puts the steps of a JSON pointer before the path of each finding.
fn under(pointer: &str, mut findings: Vec<Finding>) -> Vec<Finding> {
    for finding in &mut findings {
        finding.path.splice(..0, pointer.split('/').skip(1).map(String::from));
    }
    findings
}
