//! Tells whether a pod is stale although it has no template, as when a controller writes its pods itself.
//!
//! The plan for such a pod says only that it is injected already. So the pod is planned again without what it was given.

use binnacle_api::json::Lenient;
use binnacle_api::{Reason, keys};
use serde_json::Value;

use super::evidence::{Evidence, planned_containers, planned_decisions};
use crate::pod::Plan;

/// A running pod without its injections.
///
/// Its own variables and volumes go too, since they cannot be told from ours. No digest depends on them.
pub fn without_injections(mut pod: Value, evidence: &Evidence) -> Value {
    let is_target = |name: &str| {
        let mut records = evidence.injections().flat_map(|injection| evidence.records(injection));
        records.any(|record| record.container.as_deref() == Some(name))
    };
    remove(&mut pod, "/metadata/annotations", &[keys::STATUS]);
    remove(&mut pod, "/metadata/labels", &[keys::SIDECAR_INJECTED]);
    remove(&mut pod, "/spec", &["volumes"]);
    for list in ["/spec/containers", "/spec/initContainers"] {
        let Some(containers) = pod.pointer_mut(list).and_then(Value::as_array_mut) else { continue };
        containers.retain(|container| {
            let name = container["name"].text();
            is_target(name) || (list == "/spec/containers" && evidence.added(name).is_none())
        });
        for container in containers {
            remove(container, "", &["env", "envFrom", "volumeMounts", "volumeDevices"]);
        }
    }
    pod
}

fn remove(object: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(fields) = object.pointer_mut(pointer).and_then(Value::as_object_mut) {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// Takes from `fresh`, the plan for a pod [`without_injections`], what the pod would get in place of each that it has.
///
/// Nothing else is taken, since any other decision may rest on the variables that were left out.
pub fn adopt_fresh_injections(plan: &mut Plan, fresh: &Plan, evidence: &Evidence) {
    for injection in evidence.injections() {
        let planned_for = |container| planned_decisions(fresh, injection).find(|each| each.container == container);
        let planned = evidence.records(injection).map(|record| planned_for(record.container.clone()).cloned());
        let Some(planned) = planned.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else { continue };
        plan.decisions.retain(|each| each.injection != injection || each.reason != Reason::AlreadyInjected);
        plan.decisions.extend(planned);
        plan.added_containers.extend(planned_containers(fresh, injection).cloned());
    }
}
