//! The check of all that one injection has added to a pod.

use std::collections::HashSet;
use std::rc::Rc;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::field::{self, Field};
use super::fit::Surroundings;
use super::{container, env, resources, volumes};
use crate::KubeVersion;
use crate::names::excerpt;
use crate::pod::Context;
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::report::{Refusal, refuse};

/// Refuses an injection with which the API server would refuse the pod, or the kubelet could not start it.
///
/// Only what differs between the drafts is read, so the work is in proportion to the injection.
pub fn check_injection(context: &Context<'_>, before: &Draft<'_>, after: &Draft<'_>) -> Result<(), Refusal> {
    let version = context.settings.kube_version;
    let surroundings = Surroundings::of(context, after);
    let new_volumes = after.added_volumes.get(before.added_volumes.len()..).unwrap_or_default();
    for volume in new_volumes {
        apply(version, "volume", volume["name"].text(), volume, volumes::volume)?;
    }
    surroundings.check_volumes(new_volumes)?;
    let unchanged: HashSet<_> = before.init_containers.iter().chain(&before.containers).map(Rc::as_ptr).collect();
    let is_changed = |container: &&Rc<Container<'_>>| !unchanged.contains(&Rc::as_ptr(container));
    for changed in after.init_containers.iter().filter(is_changed) {
        check_container(context, &surroundings, changed, container::init_container)?;
    }
    for changed in after.containers.iter().filter(is_changed) {
        check_container(context, &surroundings, changed, container::container)?;
        surroundings.check_host_ports_between_containers(changed)?;
    }
    Ok(())
}

/// Checks an entry of a resource's `env` as it is written. A draft keeps only one of its `value` and `valueFrom`.
pub fn check_variable(variable: &Value, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "variable", variable["name"].text(), variable, env::variable)
}

/// Checks a container's own requests and limits, before anything is worked out from them.
pub fn check_resources(container: &Container<'_>, version: KubeVersion) -> Result<(), Refusal> {
    apply(version, "the resources of container", &container.name, &container.resources, resources::requirements)
}

fn check_container(
    context: &Context<'_>,
    surroundings: &Surroundings<'_>,
    container: &Container<'_>,
    rules: fn(Field<'_>),
) -> Result<(), Refusal> {
    let version = context.settings.kube_version;
    for variable in container.env.iter().filter(|variable| !variable.is_own()) {
        let checked = check_variable(&variable.without_value(), version);
        // A merge moves the pod's own source to a variable of ours. The cluster may allow more than we know of.
        let is_moved = || {
            let mut own = context.pod.all_containers().flat_map(|own| &own.env);
            variable.value_from().is_some() && own.any(|own| own.value_from() == variable.value_from())
        };
        if checked.is_err() && !is_moved() {
            return checked;
        }
        surroundings.check_variable(variable)?;
    }
    surroundings.check_mounts(container)?;
    if container.added.is_some() {
        let without_env = Container { env: Vec::new(), ..container.clone() };
        let json =
            serde_json::to_value(without_env).or_else(|error| refuse(Reason::InternalError, error.to_string()))?;
        apply(version, "container", &container.name, &json, rules)?;
        surroundings.check_added_container(&json)?;
    }
    Ok(())
}

/// Refuses with the first thing that `rules` find in `value`, which is the `kind` of thing with this `name`.
fn apply(version: KubeVersion, kind: &str, name: &str, value: &Value, rules: fn(Field<'_>)) -> Result<(), Refusal> {
    match field::findings(value, version, rules).first() {
        Some(finding) => refuse(Reason::InvalidResource, format!("{kind} {:?}: {finding}", excerpt(name))),
        None => Ok(()),
    }
}
