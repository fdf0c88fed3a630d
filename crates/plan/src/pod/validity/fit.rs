//! The rules that tie what is added to the rest of the pod. Each part may be valid alone, and the two not together.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use binnacle_api::Reason;
use binnacle_api::json::Lenient;
use serde_json::Value;

use super::container::HostPort;
use super::probes::HOOKS;
use super::resources::has_only_huge_pages;
use crate::KubeVersion;
use crate::collector::container::clean_path;
use crate::names::{excerpt, is_object_name};
use crate::pod::Context;
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::input::Pod;
use crate::pod::report::{Refusal, refuse};
use crate::pod::variable::Variable;

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
const SECCOMP_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/";
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// The pod as an injection leaves it, indexed by name.
pub struct Surroundings<'s> {
    pod: &'s Pod<'s>,
    draft: &'s Draft<'s>,
    version: KubeVersion,
    containers: HashSet<&'s str>,
    volumes: HashMap<&'s str, Volume<'s>>,
}

enum Volume<'s> {
    /// The pod's own, as JSON text. It is parsed only if its source matters.
    Own(&'s str),
    Added(&'s Value),
    /// A StatefulSet's controller adds it to each pod.
    Claimed,
}

impl Volume<'_> {
    /// The key of its source, such as `emptyDir`.
    fn source(&self) -> String {
        let key_of = |volume: &Value| {
            let source = volume.fields().find(|(key, source)| *key != "name" && !source.is_null());
            source.map_or("emptyDir", |(key, _)| key).to_owned()
        };
        match self {
            Self::Own(text) => key_of(&serde_json::from_str(text).unwrap_or_default()),
            Self::Added(volume) => key_of(volume),
            Self::Claimed => "persistentVolumeClaim".into(),
        }
    }
}

impl<'s> Surroundings<'s> {
    pub fn of(context: &'s Context<'s>, draft: &'s Draft<'s>) -> Self {
        let own = context
            .volumes
            .iter()
            .map(|(name, json)| (*name, json.map_or(Volume::Claimed, |own| Volume::Own(own.get()))));
        let added = draft.added_volumes.iter().map(|volume| (volume["name"].text(), Volume::Added(volume)));
        Self {
            pod: context.pod,
            draft,
            version: context.settings.kube_version,
            containers: draft.all_containers().map(|container| &*container.name).collect(),
            volumes: own.chain(added).collect(),
        }
    }

    /// Checks what an added variable refers to.
    pub fn check_variable(&self, variable: &Variable<'_>) -> Result<(), Refusal> {
        let Some(from) = variable.value_from() else { return Ok(()) };
        self.check_container_name("variable", &variable.name, &from["resourceFieldRef"])?;
        if let Some(name) = from["fileKeyRef"]["volumeName"].as_str()
            && self.volumes.get(name).is_none_or(|volume| volume.source() != "emptyDir")
        {
            let message = format!("variable {} is read from {name}, which is no emptyDir of the pod", variable.name);
            return refuse(Reason::VolumeMissing, message);
        }
        Ok(())
    }

    /// The API server lets a `resourceFieldRef` name any container, but the kubelet fails on one that is not there.
    fn check_container_name(&self, kind: &str, name: &str, reference: &Value) -> Result<(), Refusal> {
        let container = reference["containerName"].text();
        if container.is_empty() || self.containers.contains(container) {
            return Ok(());
        }
        let (name, container) = (excerpt(name), excerpt(container));
        conflict(format!("{kind} {name} reads the resources of container {container}, which the pod does not have"))
    }

    /// Checks volumes that are added, and are valid alone.
    pub fn check_volumes(&self, added: &[Rc<Value>]) -> Result<(), Refusal> {
        for volume in added {
            for reference in resource_references(volume) {
                self.check_container_name("volume", volume["name"].text(), reference)?;
            }
        }
        let has_claim =
            |volume: &Rc<Value>| !volume["ephemeral"].is_null() || !volume["persistentVolumeClaim"].is_null();
        // A pod's name that is still to be generated is short, and no volume can have foreseen it.
        if added.iter().any(has_claim) && !self.pod.metadata.name.is_empty() {
            self.check_claim_names()?;
        }
        Ok(())
    }

    /// An ephemeral volume's claim is named `<pod>-<volume>`. That must be a valid name that no other volume uses.
    fn check_claim_names(&self) -> Result<(), Refusal> {
        let own: Vec<Value> = own_volumes(self.pod).collect();
        let all = || own.iter().chain(self.draft.added_volumes.iter().map(AsRef::as_ref));
        let used: HashSet<&str> = all().map(|volume| volume["persistentVolumeClaim"]["claimName"].text()).collect();
        for volume in all().filter(|volume| !volume["ephemeral"].is_null()) {
            let name = volume["name"].text();
            let claim = format!("{}-{name}", self.pod.metadata.name);
            if !is_object_name(&claim) {
                return conflict(format!("the pod's name is too long to name a claim for volume {name}"));
            }
            if used.contains(claim.as_str()) {
                return conflict(format!("the claim of volume {name} would be {claim}, which another volume uses"));
            }
        }
        Ok(())
    }

    /// Checks the mounts of an added container, or of one of the pod's own that has gained some.
    pub fn check_mounts(&self, container: &Container<'_>) -> Result<(), Refusal> {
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

    /// Checks a container that is added, and is valid alone.
    pub fn check_added_container(&self, container: &Value) -> Result<(), Refusal> {
        self.check_volume_uses(container)?;
        self.check_host_ports(container)?;
        let problem = self
            .security_conflict(container)
            .or_else(|| self.annotation_conflict(container))
            .or_else(|| self.resource_conflict(container))
            .or_else(|| self.lifecycle_conflict(container));
        match problem {
            Some(problem) => conflict(format!("container {} {problem}", container["name"].text())),
            None => Ok(()),
        }
    }

    fn check_volume_uses(&self, container: &Value) -> Result<(), Refusal> {
        let name = container["name"].text();
        let mounts = container["volumeMounts"].items().iter().map(|mount| mount["name"].text());
        let mut missing = mounts.filter(|volume| !self.volumes.contains_key(volume)).peekable();
        if missing.peek().is_some() {
            // A volume that the pod mounts without having it is one that a later webhook adds.
            let own_mounts = self.pod.all_containers().flat_map(|own| &own.volume_mounts);
            let expected: HashSet<&str> = own_mounts.map(|mount| mount["name"].text()).collect();
            if let Some(volume) = missing.find(|volume| !expected.contains(volume)) {
                let message = format!("container {name} mounts {volume}, which the pod does not have");
                return refuse(Reason::VolumeMissing, message);
            }
        }
        // The API server admits this, and the kubelet then fails to mount it.
        for mount in container["volumeMounts"].items() {
            if let Some(Volume::Added(volume)) = self.volumes.get(mount["name"].text())
                && volume["ephemeral"]["volumeClaimTemplate"]["spec"]["volumeMode"] == "Block"
            {
                let message = format!("container {name} mounts {}, whose volumeMode is Block", mount["name"].text());
                return refuse(Reason::InvalidResource, message);
            }
        }
        for device in container["volumeDevices"].items() {
            let volume = device["name"].text();
            let source = self.volumes.get(volume).map(Volume::source);
            if !matches!(source.as_deref(), Some("persistentVolumeClaim" | "ephemeral")) {
                let message = format!("container {name} uses {volume} as a device, which is no claim of the pod");
                return refuse(Reason::VolumeMissing, message);
            }
        }
        Ok(())
    }

    /// On the node's network, each port of a container is a port of the node, so it cannot be declared twice.
    fn check_host_ports(&self, container: &Value) -> Result<(), Refusal> {
        if self.pod.spec.host_network == Some(true) {
            self.check_unique_host_ports(container["ports"].items().iter())?;
        }
        Ok(())
    }

    /// Regular containers run together, so they cannot share a port of the node.
    pub fn check_host_ports_between_containers(&self, regular: &Container<'_>) -> Result<(), Refusal> {
        if regular.added.is_none() || regular.ports.is_blank() {
            return Ok(());
        }
        self.check_unique_host_ports(self.draft.containers.iter().flat_map(|each| each.ports.items()))
    }

    fn check_unique_host_ports<'p>(&self, ports: impl Iterator<Item = &'p Value>) -> Result<(), Refusal> {
        let host_network = self.pod.spec.host_network == Some(true);
        let mut taken = HashSet::new();
        for port in ports.filter_map(|port| HostPort::of(port, host_network)) {
            if let Some(HostPort { number, .. }) = taken.replace(port) {
                return refuse(Reason::PortConflict, format!("port {number} of the node would be declared twice"));
            }
        }
        Ok(())
    }

    fn security_conflict(&self, container: &Value) -> Option<String> {
        let (spec, context) = (&self.pod.spec, &container["securityContext"]);
        let has_own_users = spec.host_users == Some(false);
        // Older releases ignore the field.
        let unmasks_proc = context["procMount"] == "Unmasked" && self.version >= KubeVersion { major: 1, minor: 33 };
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

    /// A pod may name a container's profiles in annotations too, and the two must agree.
    fn annotation_conflict(&self, container: &Value) -> Option<String> {
        let own = &container["securityContext"];
        let inherited = &self.pod.spec.security_context["appArmorProfile"];
        let app_armor = own.get("appArmorProfile").unwrap_or(inherited);
        for (key, value) in self.pod.metadata.annotations.iter() {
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

    fn resource_conflict(&self, container: &Value) -> Option<String> {
        let (spec, resources) = (&self.pod.spec, &container["resources"]);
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

    fn lifecycle_conflict(&self, container: &Value) -> Option<String> {
        let spec = &self.pod.spec;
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
}

/// Refuses to take a container out of a pod whose other parts name it.
pub fn check_removal(pod: &Pod<'_>, name: &str) -> Result<(), Refusal> {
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
