//! The check of all that one injection has added to a pod.

use binnacle_api::Reason;
use serde_json::Value;

use super::difference::Difference;
use super::surroundings::Surroundings;
use super::{conflicts, mounts, ports, references};
use crate::KubeVersion;
use crate::pod::gather::Context;
use crate::pod::model::{Container, Draft, Pod, Refusal, Variable, refuse};
use crate::pod::validity;

/// Refuses an injection with which the API server would refuse the pod, or the kubelet could not start it.
///
/// `draft` has the injection, and `difference` is what that changed.
pub fn injection(context: &Context<'_>, draft: &Draft<'_>, difference: &Difference<'_>) -> Result<(), Refusal> {
    let around = Surroundings::of(context, draft);
    for volume in difference.volumes {
        validity::check_volume(volume, around.version)?;
    }
    references::check_volumes(&around, difference.volumes)?;
    for container in &difference.init_containers {
        check_container(&around, container, validity::check_init_container)?;
    }
    for container in &difference.containers {
        check_container(&around, container, validity::check_container)?;
        ports::check_between_containers(&around, container)?;
    }
    Ok(())
}

/// Checks a container that was added or edited. `check_alone` has the rules for an added one of its kind.
fn check_container(
    around: &Surroundings<'_>,
    container: &Container<'_>,
    check_alone: fn(&Value, KubeVersion) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    for variable in container.env.iter().filter(|variable| !variable.is_own()) {
        if let Err(refusal) = validity::check_variable(&variable.without_value(), around.version)
            && !has_source_from(around.pod, variable)
        {
            return Err(refusal);
        }
        references::check_variable(around, variable)?;
    }
    mounts::check_paths(container)?;
    if !container.is_added() {
        return Ok(());
    }
    let without_env = Container { env: Vec::new(), ..container.clone() };
    let json = serde_json::to_value(without_env).or_else(|error| refuse(Reason::InternalError, error.to_string()))?;
    check_alone(&json, around.version)?;
    mounts::check_volume_uses(around, &json)?;
    ports::check_within_container(around, container)?;
    conflicts::check(around, &json)
}

/// Whether a variable of ours has a `valueFrom` of the pod's own, as after a merge.
///
/// Such a source is not refused, because the cluster may allow more than we know of.
fn has_source_from(pod: &Pod<'_>, variable: &Variable<'_>) -> bool {
    let Some(source) = variable.value_from() else { return false };
    pod.all_containers().flat_map(|container| &container.env).any(|own| own.value_from() == Some(source))
}
