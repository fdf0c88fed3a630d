//! Faults in the fields that collectors, allocators and bridges share, which the API server would find in their objects.

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use binnacle_api::schema::Findings;
use serde_json::Value;

/// What the CRD refuses too is an error. The rest are warnings, since such objects may be stored already.
pub fn check(spec: &Value, old: Option<&Value>, findings: &mut Findings) {
    if spec["replicas"].as_i64().is_some_and(i64::is_negative) {
        findings.error("spec.replicas", "must not be negative");
    }
    let resources = &spec["resources"];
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
    if ["minAvailable", "maxUnavailable"].iter().all(|field| !spec["podDisruptionBudget"][field].is_null()) {
        findings.warn("spec.podDisruptionBudget", "has both minAvailable and maxUnavailable, so it will be refused");
    }
    check_mounts(spec, findings);
    if let Some(old) = old {
        check_claims(spec, old, findings);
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
    // A sidecar may mount the volumes of the pod that it joins.
    for (index, mount) in spec["volumeMounts"].items().iter().enumerate().filter(|_| spec["mode"] != "sidecar") {
        if !is_defined(mount["name"].text()) {
            let problem = format!("{} is not among the volumes, so the pods will be refused", mount["name"]);
            findings.warn(&format!("spec.volumeMounts.{index}.name"), problem);
        }
    }
}
