//! Checks of the fields that collectors, allocators and bridges share.
//!
//! They find the mistakes for which the API server would later refuse the rendered objects.

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use binnacle_api::resources::Common;
use binnacle_api::schema::Findings;
use serde_json::Value;

use crate::collector::ports::is_port_number;
use crate::collector::view::ResourceView;
use crate::names::is_port_name;

/// Checks the names and numbers in `spec.ports`.
pub fn check_ports(common: &Common, findings: &mut Findings) {
    for (index, port) in common.ports.iter().enumerate() {
        if !is_port_name(&port.name) {
            let rule = "up to 15 lower-case letters, digits and single hyphens, with at least one letter";
            findings.error(&format!("spec.ports.{index}.name"), format!("{:?} is not a port name: {rule}", port.name));
        }
        if !is_port_number(port.port) {
            findings.error(&format!("spec.ports.{index}.port"), "must be between 1 and 65535");
        }
    }
}

/// Checks the other shared fields.
///
/// What the CRD refuses too is an error. The rest are warnings, since such objects may be stored already.
pub fn check(resource: ResourceView<'_>, old_spec: Option<&Value>, findings: &mut Findings) {
    let spec = resource.spec();
    if spec["replicas"].as_i64().is_some_and(i64::is_negative) {
        findings.error("spec.replicas", "must not be negative");
    }
    check_resources(&spec["resources"], findings);
    let budget = &spec["podDisruptionBudget"];
    if !budget["minAvailable"].is_null() && !budget["maxUnavailable"].is_null() {
        findings.warn("spec.podDisruptionBudget", "has both minAvailable and maxUnavailable, so it will be refused");
    }
    // A sidecar may mount the volumes of the pod that it joins.
    if !resource.is_sidecar() {
        check_mounts(spec, findings);
    }
    if let Some(old_spec) = old_spec {
        check_claims(spec, old_spec, findings);
    }
}

fn check_resources(resources: &Value, findings: &mut Findings) {
    for list in ["requests", "limits"] {
        for (name, amount) in resources[list].fields().filter(|(_, amount)| millis(amount).is_none()) {
            let problem = format!("{name}: {amount} is not a quantity such as 500m or 512Mi");
            findings.error(&format!("spec.resources.{list}"), problem);
        }
    }
    for (name, request) in resources["requests"].fields() {
        if millis(&resources["limits"][name]).is_some_and(|limit| millis(request) > Some(limit)) {
            findings.warn("spec.resources.requests", format!("{name} is above its limit, so the pods will be refused"));
        }
    }
}

/// Claims and pods outlive the StatefulSet that is replaced for new claim templates, and so stay as they are.
fn check_claims(spec: &Value, old: &Value, findings: &mut Findings) {
    for claim in spec["volumeClaimTemplates"].items() {
        let name = &claim["metadata"]["name"];
        let advice = match old["volumeClaimTemplates"].items().iter().find(|each| each["metadata"]["name"] == *name) {
            None => {
                format!("a running pod cannot gain {name}, and holds up the rollout; delete the pods one at a time")
            }
            Some(earlier) if earlier["spec"] != claim["spec"] => {
                format!("the claims that exist for {name} stay as they are")
            }
            Some(_) => continue,
        };
        findings.advise("spec.volumeClaimTemplates", advice);
    }
}

fn check_mounts(spec: &Value, findings: &mut Findings) {
    let is_defined = |name: &str| {
        let is_generated = name.ends_with("-internal") || name.ends_with("-cert") || name.starts_with("configmap-");
        is_generated
            || spec["volumes"].items().iter().any(|volume| volume["name"] == name)
            || spec["volumeClaimTemplates"].items().iter().any(|claim| claim["metadata"]["name"] == name)
    };
    for (index, mount) in spec["volumeMounts"].items().iter().enumerate() {
        if !is_defined(mount["name"].text()) {
            let problem = format!("{} is not among the volumes, so the pods will be refused", mount["name"]);
            findings.warn(&format!("spec.volumeMounts.{index}.name"), problem);
        }
    }
}
