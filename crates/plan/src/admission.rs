//! Defaults and checks for the custom resources. The webhooks and the offline commands both use these.

mod allocator;
pub mod autoscaler;
mod bridge;
mod collector;
mod ignored;
mod instrumentation;
pub mod policy;
mod workload;

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use binnacle_api::resources::{Common, Resource};
use binnacle_api::schema::Findings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Settings;
use crate::names::is_port_name;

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
    match kind {
        Kind::Instrumentation => {
            crate::pod::check_instrumentation(object, settings, &mut findings);
            with_spec(object, &mut findings, |resource, findings| {
                instrumentation::validate(resource, settings, findings);
            });
        }
        Kind::Collector => {
            collector::validate_raw(object, old, settings, &mut findings);
            with_spec(object, &mut findings, |resource, findings| {
                collector::validate(resource, findings);
                autoscaler::validate(&resource.spec, old.map(|old| &old["spec"]), findings);
            });
        }
        Kind::Allocator => with_spec(object, &mut findings, allocator::validate),
        Kind::Bridge => with_spec(object, &mut findings, bridge::validate),
    }
    if kind != Kind::Instrumentation {
        workload::check(&object["spec"], old.map(|old| &old["spec"]), &mut findings);
    }
    ignored::check(kind, object, &mut findings);
    let namespace = object["metadata"]["namespace"].text();
    let referable = kind == Kind::Instrumentation || object["spec"]["mode"] == "sidecar";
    if !(settings.scope.contains(namespace) || referable && settings.scope.may_refer_to(namespace)) {
        let scope = &settings.scope;
        findings.warn(
            "metadata.namespace",
            format!("{namespace} is outside binnacle's scope ({scope}), so nothing will act on this {}", kind.name()),
        );
    }
    check_own_annotations(&object["metadata"]["annotations"], &mut findings);
    findings
}

fn with_spec<Spec: Default + DeserializeOwned>(
    object: &Value,
    findings: &mut Findings,
    check: impl FnOnce(&Resource<Spec>, &mut Findings),
) {
    match binnacle_api::json::read(object) {
        Ok(resource) => check(&resource, findings),
        Err(error) => findings.error("spec", error),
    }
}

/// A slip in the key that limits references would leave the resource open without a word.
fn check_own_annotations(annotations: &Value, findings: &mut Findings) {
    for (key, _) in annotations.fields().filter(|(key, _)| key.len() < 100) {
        for known in [keys::ALLOWED_NAMESPACES, keys::KUBELET_EXPANSION] {
            if key != known && strsim::damerau_levenshtein(key, known) <= known.len() / 8 {
                findings.warn("metadata.annotations", format!("{key} has no effect; did you mean {known}?"));
            }
        }
    }
}

fn check_ports(common: &Common, findings: &mut Findings) {
    for (index, port) in common.ports.iter().enumerate() {
        if !is_port_name(&port.name) {
            let rule = "up to 15 lower-case letters, digits and single hyphens, with at least one letter";
            findings.error(&format!("spec.ports.{index}.name"), format!("{:?} is not a port name: {rule}", port.name));
        }
        if !(1..=65535).contains(&port.port) {
            findings.error(&format!("spec.ports.{index}.port"), "must be between 1 and 65535");
        }
    }
}
