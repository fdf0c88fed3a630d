//! Defaults and checks for the custom resources. The webhooks and the offline commands both use these.

mod allocator;
pub mod autoscaler;
mod bridge;
mod collector;
mod collector_config;
mod common;
mod ignored;
mod instrumentation;
mod nulls;
pub mod policy;

use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, read};
use binnacle_api::keys;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::Settings;
use crate::collector::view::ResourceView;

/// A longer key is no misspelling of ours, and is not worth an edit distance.
const MAX_COMPARED_KEY_LENGTH: usize = 100;

/// Writes the defaults that belong in the stored object. An Instrumentation gets none: they apply when it is used.
pub fn apply_defaults(kind: Kind, object: &mut Value, settings: &Settings) {
    apply_defaults_over(kind, object, None, settings);
}

/// As [`apply_defaults`], for an object that may replace an `old` one.
pub fn apply_defaults_over(kind: Kind, object: &mut Value, old: Option<&Value>, settings: &Settings) {
    if !object["spec"].is_object() {
        return;
    }
    match kind {
        Kind::Collector => collector::apply_defaults(object, old, settings),
        Kind::Bridge => bridge::apply_defaults(&mut object["spec"]),
        Kind::Instrumentation | Kind::Allocator => {}
    }
}

/// Checks an object of the stored version. `old` is the one that it replaces.
pub fn validate(kind: Kind, object: &Value, old: Option<&Value>, settings: &Settings) -> Findings {
    let mut findings = Findings::default();
    let old_spec = old.map(|old| ResourceView(old).spec());
    match kind {
        Kind::Instrumentation => crate::pod::check_instrumentation(object, settings, &mut findings),
        Kind::Collector => collector::validate_raw(object, old, settings, &mut findings),
        Kind::Allocator | Kind::Bridge => {}
    }
    if let Err(unreadable) = validate_typed(kind, object, old_spec, settings, &mut findings) {
        findings.error("spec", unreadable);
    }
    if kind != Kind::Instrumentation {
        common::check(ResourceView(object), old_spec, &mut findings);
    }
    ignored::check(kind, ResourceView(object), &mut findings);
    check_scope(kind, ResourceView(object), settings, &mut findings);
    check_annotation_spelling(&object["metadata"]["annotations"], &mut findings);
    findings
}

/// Runs the checks that need the object as its Rust type. Fails if it cannot be read as that.
fn validate_typed(
    kind: Kind,
    object: &Value,
    old_spec: Option<&Value>,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<(), String> {
    match kind {
        Kind::Instrumentation => instrumentation::validate(&read(object)?, settings, findings),
        Kind::Collector => collector::validate(&read(object)?, old_spec, findings),
        Kind::Allocator => allocator::validate(&read(object)?, findings),
        Kind::Bridge => bridge::validate(&read(object)?, findings),
    }
    Ok(())
}

/// Warns of a resource that binnacle will neither run nor inject, because of its namespace.
fn check_scope(kind: Kind, resource: ResourceView<'_>, settings: &Settings, findings: &mut Findings) {
    let scope = &settings.scope;
    let namespace = resource.namespace();
    let is_injected = kind == Kind::Instrumentation || resource.is_sidecar();
    let is_used = scope.contains(namespace) || (is_injected && scope.may_refer_to(namespace));
    if !is_used {
        findings.warn(
            "metadata.namespace",
            format!("{namespace} is outside binnacle's scope ({scope}), so nothing will act on this {}", kind.name()),
        );
    }
}

/// Warns of annotations that are almost ours. A misspelt limit on references would silently leave the resource open.
fn check_annotation_spelling(annotations: &Value, findings: &mut Findings) {
    for (key, _) in annotations.fields().filter(|(key, _)| key.len() < MAX_COMPARED_KEY_LENGTH) {
        for known in [keys::ALLOWED_NAMESPACES, keys::KUBELET_EXPANSION] {
            if key != known && strsim::damerau_levenshtein(key, known) <= known.len() / 8 {
                findings.warn("metadata.annotations", format!("{key} has no effect; did you mean {known}?"));
            }
        }
    }
}

#[cfg(test)]
mod tests;
