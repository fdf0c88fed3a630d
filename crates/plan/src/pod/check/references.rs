//! References from one part of a pod to another, by the name of a container, a volume or a claim.

use std::collections::HashSet;
use std::rc::Rc;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::conflicts::APP_ARMOR_ANNOTATION;
use super::surroundings::Surroundings;
use crate::names::{excerpt, is_object_name};
use crate::pod::model::{Pod, Refusal, Variable, refuse};

/// Checks what an added variable refers to.
pub fn check_variable(surroundings: &Surroundings<'_>, variable: &Variable<'_>) -> Result<(), Refusal> {
    let Some(from) = variable.value_from() else { return Ok(()) };
    check_container_name(surroundings, "variable", &variable.name, &from["resourceFieldRef"])?;
    if let Some(name) = from["fileKeyRef"]["volumeName"].as_str()
        && surroundings.volumes.get(name).is_none_or(|volume| volume.source() != "emptyDir")
    {
        let message = format!("variable {} is read from {name}, which is no emptyDir of the pod", variable.name);
        return refuse(Reason::VolumeMissing, message);
    }
    Ok(())
}

/// Checks the container that a `resourceFieldRef` names. The API server allows any, but the kubelet fails on a
/// missing one.
fn check_container_name(
    surroundings: &Surroundings<'_>,
    kind: &str,
    name: &str,
    reference: &Value,
) -> Result<(), Refusal> {
    let container = reference["containerName"].text();
    if container.is_empty() || surroundings.containers.contains(container) {
        return Ok(());
    }
    let (name, container) = (excerpt(name), excerpt(container));
    conflict(format!("{kind} {name} reads the resources of container {container}, which the pod does not have"))
}

/// Checks what added volumes refer to. Each is valid alone.
pub fn check_volumes(surroundings: &Surroundings<'_>, added: &[Rc<Value>]) -> Result<(), Refusal> {
    for volume in added {
        for reference in resource_references(volume) {
            check_container_name(surroundings, "volume", volume["name"].text(), reference)?;
        }
    }
    let has_claim = |volume: &Rc<Value>| !volume["ephemeral"].is_null() || !volume["persistentVolumeClaim"].is_null();
    // A pod's name that is still to be generated is short, and no volume can have foreseen it.
    if added.iter().any(has_claim) && !surroundings.pod.metadata.name.is_empty() {
        check_claim_names(surroundings)?;
    }
    Ok(())
}

/// Checks the claim of each ephemeral volume. It is named `<pod>-<volume>`, which must be valid and free.
fn check_claim_names(surroundings: &Surroundings<'_>) -> Result<(), Refusal> {
    let own: Vec<Value> = own_volumes(surroundings.pod).collect();
    let all = || own.iter().chain(surroundings.draft.added_volumes.iter().map(AsRef::as_ref));
    let used: HashSet<&str> = all().map(|volume| volume["persistentVolumeClaim"]["claimName"].text()).collect();
    for volume in all().filter(|volume| !volume["ephemeral"].is_null()) {
        let name = volume["name"].text();
        let claim = format!("{}-{name}", surroundings.pod.metadata.name);
        if !is_object_name(&claim) {
            return conflict(format!("the pod's name is too long to name a claim for volume {name}"));
        }
        if used.contains(claim.as_str()) {
            return conflict(format!("the claim of volume {name} would be {claim}, which another volume uses"));
        }
    }
    Ok(())
}

/// Refuses to take a container out of a pod whose other parts name it.
pub fn removal(pod: &Pod<'_>, name: &str) -> Result<(), Refusal> {
    let annotation = format!("{APP_ARMOR_ANNOTATION}{name}");
    if pod.metadata.annotations.iter().any(|(key, _)| key == annotation) {
        return conflict(format!("{name} is kept, because the annotation {annotation} names it"));
    }
    let names_it = |reference: &Value| reference["containerName"] == name;
    for other in pod.all_containers().filter(|other| other.name != name) {
        if other.env.iter().filter_map(Variable::value_from).any(|from| names_it(&from["resourceFieldRef"])) {
            return conflict(format!("{name} is kept, because container {} reads its resources", other.name));
        }
    }
    match own_volumes(pod).find(|volume| resource_references(volume).any(names_it)) {
        Some(volume) => conflict(format!("{name} is kept, because volume {} reads its resources", volume["name"])),
        None => Ok(()),
    }
}

fn own_volumes(pod: &Pod<'_>) -> impl Iterator<Item = Value> {
    pod.spec.volumes.iter().filter_map(|volume| serde_json::from_str(volume.json.get()).ok())
}

/// The `resourceFieldRef` of each file that a volume takes from the downward API.
fn resource_references(volume: &Value) -> impl Iterator<Item = &Value> {
    let sources = volume["projected"]["sources"].items().iter().chain([volume]);
    sources.flat_map(|source| source["downwardAPI"]["items"].items()).map(|item| &item["resourceFieldRef"])
}

fn conflict(message: String) -> Result<(), Refusal> {
    refuse(Reason::PodConflict, message)
}
