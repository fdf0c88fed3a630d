//! A container's `volumeMounts` and `volumeDevices`, apart from whether the pod has their volumes.

use std::collections::HashSet;

use binnacle_api::json::Lenient;

use super::field::Field;
use super::formats::{DIRECT_PATH, DNS_LABEL, RELATIVE_PATH};

/// Checks a container's `volumeMounts`.
pub fn mounts(container: Field<'_>) {
    let is_privileged = container.value["securityContext"]["privileged"] == true;
    let mounts = container.get("volumeMounts");
    for each in mounts.items() {
        mount(each, is_privileged);
    }
    mounts.has_unique("mountPath");
}

fn mount(mount: Field<'_>, is_privileged: bool) {
    mount.get("name").required().has_format(&DNS_LABEL);
    mount.get("mountPath").required();

    let (sub_path, expression) = (mount.get("subPath").unless_empty(), mount.get("subPathExpr").unless_empty());
    sub_path.has_format(&RELATIVE_PATH);
    expression.has_format(&RELATIVE_PATH);
    if sub_path.is_set() {
        expression.forbid("cannot be combined with subPath");
    }

    let propagation = mount.get("mountPropagation");
    propagation.is_one_of(&["None", "HostToContainer", "Bidirectional"]);
    if propagation.text() == "Bidirectional" && !is_privileged {
        propagation.fail("can be Bidirectional only in a privileged container");
    }

    let recursive = mount.get("recursiveReadOnly");
    recursive.is_one_of(&["Disabled", "IfPossible", "Enabled"]);
    let propagates = propagation.is_set() && propagation.text() != "None";
    if matches!(recursive.text(), "IfPossible" | "Enabled") && (mount.value["readOnly"] != true || propagates) {
        recursive.fail("needs readOnly: true and no mountPropagation");
    }
}

/// Checks a container's `volumeDevices`.
pub fn devices(container: Field<'_>) {
    let devices = container.get("volumeDevices");
    if !devices.is_set() {
        return;
    }
    let mounts = container.value["volumeMounts"].items();
    let mounted_volumes: HashSet<&str> = mounts.iter().map(|mount| mount["name"].text()).collect();
    let mount_paths: HashSet<&str> = mounts.iter().map(|mount| mount["mountPath"].text()).collect();
    for device in devices.items() {
        let (name, path) = (device.get("name").required(), device.get("devicePath").required());
        name.has_format(&DNS_LABEL);
        path.has_format(&DIRECT_PATH);
        if mounted_volumes.contains(name.text()) {
            name.forbid("is a volume that the container mounts too");
        }
        if mount_paths.contains(path.text()) {
            path.forbid("is the path of a mount too");
        }
    }
    devices.has_unique("name");
    devices.has_unique("devicePath");
}
