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
    let surroundings = Surroundings::of(context, draft);
    for volume in difference.volumes {
        validity::check_volume(volume, surroundings.version)?;
    }
    references::check_volumes(&surroundings, difference.volumes)?;
    for container in &difference.init_containers {
        check_container(&surroundings, container, validity::check_init_container)?;
    }
    for container in &difference.containers {
        check_container(&surroundings, container, validity::check_container)?;
        ports::check_between_containers(&surroundings, container)?;
    }
    Ok(())
}

/// Checks a container that was added or edited. `check_alone` has the rules for an added one of its kind.
fn check_container(
    surroundings: &Surroundings<'_>,
    container: &Container<'_>,
    check_alone: fn(&Value, KubeVersion) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    for variable in container.env.iter().filter(|variable| !variable.is_own()) {
        if !is_plainly_valid(variable)
            && let Err(refusal) = validity::check_variable(&variable.without_value(), surroundings.version)
            && !has_source_from(surroundings.pod, variable)
        {
            return Err(refusal);
        }
        references::check_variable(surroundings, variable)?;
    }
    mounts::check_paths(container)?;
    if !container.is_added() {
        return Ok(());
    }
    let json = container.to_json_without_env().or_else(|error| refuse(Reason::InternalError, error.to_string()))?;
    check_alone(&json, surroundings.version)?;
    mounts::check_volume_uses(surroundings, &json)?;
    ports::check_within_container(surroundings, container)?;
    conflicts::check(surroundings, &json)
}

/// Whether a variable has no `valueFrom` of a user's, and a name that every release of Kubernetes takes.
///
/// Nearly all that injection adds are such, and building their JSON for the rules would be a twentieth of an admission.
fn is_plainly_valid(variable: &Variable<'_>) -> bool {
    let name = &*variable.name;
    variable.value_from().is_none()
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether a variable of ours has a `valueFrom` of the pod's own, as after a merge.
///
/// Such a source is not refused, because the cluster may allow more than we know of.
fn has_source_from(pod: &Pod<'_>, variable: &Variable<'_>) -> bool {
    let Some(source) = variable.value_from() else { return false };
    pod.all_containers().flat_map(|container| &container.env).any(|own| own.value_from() == Some(source))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, pod};

    #[test]
    fn a_sidecar_that_is_valid_alone_must_also_suit_the_pod() {
        let mount = "volumeMounts: [{name: data, mountPath: /data}]";
        let device = "initContainers: [{name: i, image: i, volumeDevices: [{name: data, devicePath: /dev/data}]}]";
        let reads = |name| {
            format!(
                "env: [{{name: A, valueFrom: {{resourceFieldRef: {{containerName: {name}, resource: limits.cpu}}}}}}]"
            )
        };
        let unmasked = "securityContext: {procMount: Unmasked}";
        let sleeps = "lifecycle: {preStop: {sleep: {seconds: 31}}}";
        let claims = "resources: {claims: [{name: gpu}]}";
        for (sidecar, spec, reason) in [
            (mount, "", Reason::VolumeMissing),
            (mount, "volumes: [{name: data}]", Reason::Injected),
            (device, "volumes: [{name: data}]", Reason::VolumeMissing),
            (device, "volumes: [{name: data, persistentVolumeClaim: {claimName: c}}]", Reason::Injected),
            (&reads("app"), "", Reason::Injected),
            (&reads("other"), "", Reason::PodConflict),
            (unmasked, "", Reason::PodConflict),
            (unmasked, "hostUsers: false", Reason::Injected),
            (sleeps, "", Reason::PodConflict),
            (sleeps, "terminationGracePeriodSeconds: 31", Reason::Injected),
            (claims, "", Reason::PodConflict),
            (claims, "resourceClaims: [{name: gpu}]", Reason::Injected),
            ("imagePullPolicy: Sometimes", "", Reason::InvalidResource),
            ("", "os: {name: windows}", Reason::WindowsPod),
        ] {
            let pod = pod("sidecar.opentelemetry.io/inject: 'true'", &format!("containers: [{{name: app}}], {spec}"));
            assert_eq!(TestCluster::with_sidecar(sidecar).admit(pod).reason(), reason, "{sidecar} | {spec}");
        }
    }
}
