//! A container's mounts and devices, beside each other and beside the pod's volumes.

use std::collections::HashSet;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::surroundings::{Surroundings, Volume};
use crate::names::clean_path;
use crate::pod::model::{Container, Refusal, refuse};

/// Checks that no two mounts or devices collide in a container that was added, or that has gained mounts.
pub fn check_paths(container: &Container<'_>) -> Result<(), Refusal> {
    let name = &container.name;
    let devices = container.volume_devices.items();
    let device_paths: HashSet<String> = devices.iter().map(|each| clean_path(each["devicePath"].text())).collect();
    let device_volumes: HashSet<&str> = devices.iter().map(|each| each["name"].text()).collect();
    let mut paths = HashSet::new();
    for mount in &container.volume_mounts {
        let (volume, path) = (mount["name"].text(), mount["mountPath"].text());
        let is_new_path = paths.insert(path);
        if !is_new_path {
            return refuse(Reason::MountConflict, format!("container {name} would have two mounts at {path}"));
        }
        if device_volumes.contains(volume) {
            return refuse(Reason::MountConflict, format!("container {name} uses volume {volume} as a device"));
        }
        if !devices.is_empty() && device_paths.contains(&clean_path(path)) {
            return refuse(Reason::MountConflict, format!("container {name} has a device at {path}"));
        }
    }
    Ok(())
}

/// Checks that the pod has each volume that an added container uses, in a form that suits that use.
pub fn check_volume_uses(surroundings: &Surroundings<'_>, container: &Value) -> Result<(), Refusal> {
    let name = container["name"].text();
    let mounts = container["volumeMounts"].items().iter().map(|mount| mount["name"].text());
    let mut missing = mounts.filter(|volume| !surroundings.volumes.contains_key(volume)).peekable();
    if missing.peek().is_some() {
        // A volume that the pod mounts without having it is one that a later webhook adds.
        let own_mounts = surroundings.pod.all_containers().flat_map(|own| &own.volume_mounts);
        let expected: HashSet<&str> = own_mounts.map(|mount| mount["name"].text()).collect();
        if let Some(volume) = missing.find(|volume| !expected.contains(volume)) {
            let message = format!("container {name} mounts {volume}, which the pod does not have");
            return refuse(Reason::VolumeMissing, message);
        }
    }
    // The API server admits this, and the kubelet then fails to mount it.
    for mount in container["volumeMounts"].items() {
        if let Some(Volume::Added(volume)) = surroundings.volumes.get(mount["name"].text())
            && volume["ephemeral"]["volumeClaimTemplate"]["spec"]["volumeMode"] == "Block"
        {
            let message = format!("container {name} mounts {}, whose volumeMode is Block", mount["name"].text());
            return refuse(Reason::InvalidResource, message);
        }
    }
    for device in container["volumeDevices"].items() {
        let volume = device["name"].text();
        let source = surroundings.volumes.get(volume).map(Volume::source);
        if !matches!(source.as_deref(), Some("persistentVolumeClaim" | "ephemeral")) {
            let message = format!("container {name} uses {volume} as a device, which is no claim of the pod");
            return refuse(Reason::VolumeMissing, message);
        }
    }
    Ok(())
}
