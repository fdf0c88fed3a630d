//! Settings of an added container that the pod's own settings rule out.

use std::collections::HashSet;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::surroundings::Surroundings;
use crate::KubeVersion;
use crate::pod::model::{Refusal, refuse};
use crate::pod::validity::{HOOKS, has_only_huge_pages};

/// The start of the annotation that names a container's AppArmor profile. The container's name follows.
pub const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
const SECCOMP_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/";
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Refuses an added container, which is valid alone, for the first of its settings that this pod cannot have.
pub fn check(surroundings: &Surroundings<'_>, container: &Value) -> Result<(), Refusal> {
    let rules = [security_conflict, annotation_conflict, resource_conflict, lifecycle_conflict];
    match rules.into_iter().find_map(|rule| rule(surroundings, container)) {
        Some(problem) => refuse(Reason::PodConflict, format!("container {} {problem}", container["name"].text())),
        None => Ok(()),
    }
}

fn security_conflict(surroundings: &Surroundings<'_>, container: &Value) -> Option<String> {
    let (spec, context) = (&surroundings.pod.spec, &container["securityContext"]);
    let has_own_users = spec.host_users == Some(false);
    // Older releases ignore the field.
    let unmasks_proc =
        context["procMount"] == "Unmasked" && surroundings.version >= KubeVersion { major: 1, minor: 33 };
    if unmasks_proc && !has_own_users {
        Some("has procMount: Unmasked, which needs a pod with hostUsers: false".into())
    } else if has_own_users && !container["volumeDevices"].is_blank() {
        Some("has volumeDevices, which a pod with hostUsers: false cannot have".into())
    } else if spec.os["name"] == "linux" && !context["windowsOptions"].is_null() {
        Some("has windowsOptions, which a pod with os.name: linux cannot have".into())
    } else {
        None
    }
}

/// Compares a container's seccomp and AppArmor profiles with those that the pod's annotations give it.
fn annotation_conflict(surroundings: &Surroundings<'_>, container: &Value) -> Option<String> {
    let own = &container["securityContext"];
    let inherited = &surroundings.pod.spec.security_context["appArmorProfile"];
    let app_armor = own.get("appArmorProfile").unwrap_or(inherited);
    for (key, value) in surroundings.pod.metadata.annotations.iter() {
        let names_it = |prefix| key.strip_prefix(prefix) == container["name"].as_str();
        let profile = if names_it(SECCOMP_ANNOTATION) {
            &own["seccompProfile"]
        } else if names_it(APP_ARMOR_ANNOTATION) {
            app_armor
        } else {
            continue;
        };
        let agrees = match profile["type"].text() {
            "Unconfined" => value == "unconfined",
            "RuntimeDefault" => matches!(value, "runtime/default" | "docker/default"),
            "Localhost" => value.strip_prefix("localhost/") == profile["localhostProfile"].as_str(),
            _ => true,
        };
        if !agrees {
            return Some(format!("has another profile than the pod's annotation {key} gives it"));
        }
    }
    None
}

fn resource_conflict(surroundings: &Surroundings<'_>, container: &Value) -> Option<String> {
    let (spec, resources) = (&surroundings.pod.spec, &container["resources"]);
    if has_only_huge_pages(resources) {
        return Some("has huge pages without cpu or memory, and this pod gives it neither".into());
    }
    if !resources["claims"].is_blank() {
        let defined: HashSet<&str> = spec.resource_claims.items().iter().map(|each| each["name"].text()).collect();
        let mut claims = resources["claims"].items().iter().map(|claim| claim["name"].text());
        if let Some(claim) = claims.find(|claim| !defined.contains(claim)) {
            return Some(format!("uses claim {claim}, which is not among the pod's resourceClaims"));
        }
    }
    None
}

fn lifecycle_conflict(surroundings: &Surroundings<'_>, container: &Value) -> Option<String> {
    let spec = &surroundings.pod.spec;
    let grace = match spec.termination_grace_period_seconds {
        None => DEFAULT_GRACE_SECONDS,
        // The API server reads a negative period as one second.
        Some(..0) => 1,
        Some(seconds) => seconds,
    };
    for hook in HOOKS {
        if container["lifecycle"][hook]["sleep"]["seconds"].as_i64().is_some_and(|seconds| seconds > grace) {
            return Some(format!("sleeps in {hook} for longer than the pod's grace period of {grace} s"));
        }
    }
    let restarts = |policy: &Value| policy["restartPolicy"] == "RestartContainer";
    if spec.restart_policy == "Never" && container["resizePolicy"].items().iter().any(restarts) {
        return Some("restarts when it is resized, which a pod with restartPolicy: Never forbids".into());
    }
    None
}
