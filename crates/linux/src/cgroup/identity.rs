//! The container, pod and QoS class that a cgroup's path names.

use serde::Serialize;
use serde_json::Value;

/// The lengths, in hexadecimal digits, of the IDs in cgroups' names.
const CONTAINER_ID_LENGTH: usize = 64;
const FARGATE_TASK_ID_LENGTH: usize = 32;
const MANIFEST_HASH_LENGTH: usize = 32;
const UUID_GROUP_LENGTHS: [usize; 5] = [8, 4, 4, 4, 12];

/// A pod's quality-of-service class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Qos {
    Guaranteed,
    Burstable,
    BestEffort,
}

/// The container and pod that a cgroup belongs to, as far as its path says.
///
/// `binnacle-agent identify` prints it for users' programs, so fields may be added and never renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Identity {
    /// The ID that the container runtime gave the container.
    pub container_id: Option<String>,
    /// The pod's UID or, for a static pod, the hash of its manifest.
    pub pod_uid: Option<String>,
    /// The pod's class.
    pub qos: Option<Qos>,
}

impl Identity {
    /// The innermost pod on a path, and the innermost container that is not outside that pod.
    pub fn of_path(path: &str) -> Self {
        let path = path.strip_suffix(" (deleted)").unwrap_or(path);
        let mut identity = Self::default();
        let mut parent = "";
        for component in path.split('/') {
            if let Some(pod) = PodName::parse(component) {
                let ancestors = if pod.ancestors.is_empty() { parent } else { pod.ancestors };
                // A container around a pod is the node itself, as with kind.
                identity = Self { container_id: None, pod_uid: Some(pod.uid), qos: class_of_pods_in(ancestors) };
            }
            if let Some(id) = container_id_in(component) {
                identity.container_id = Some(id.into());
            }
            parent = component;
        }
        identity
    }
}

/// The UID by which a pod's cgroup is named, given the pod's `metadata`.
///
/// A static pod's cgroup is named for the hash of its manifest, which its mirror pod has in an annotation. Anyone can
/// write that annotation, so it counts only if it has the length of a hash, which another pod's UID has not.
pub fn pod_uid(metadata: &Value) -> &str {
    let manifest_hash = metadata["annotations"]["kubernetes.io/config.mirror"].as_str();
    match manifest_hash {
        Some(hash) if hash.len() == MANIFEST_HASH_LENGTH => hash,
        _ => metadata["uid"].as_str().unwrap_or_default(),
    }
}

/// The name of a pod's cgroup: `podUID`, or with systemd `kubepods-burstable-podUID.slice`.
struct PodName<'a> {
    uid: String,
    /// What stands before `pod`, since a slice's name repeats those of its ancestors. Empty without systemd.
    ancestors: &'a str,
}

impl<'a> PodName<'a> {
    fn parse(component: &'a str) -> Option<Self> {
        // One component can name both a pod and its container, as `SLICE:RUNTIME:ID`.
        let name = component.split(':').next()?;
        let name = name.strip_suffix(".slice").unwrap_or(name);
        let (prefix, uid) = name.rsplit_once("pod")?;
        // To systemd a dash separates the levels, so the UID's own are written as underscores.
        let uid = uid.replace('_', "-");

        let is_uid = is_uuid(&uid) || is_hex(&uid, MANIFEST_HASH_LENGTH);
        let pod_starts_a_word = prefix.is_empty() || prefix.ends_with('-');
        if is_uid && pod_starts_a_word { Some(Self { uid, ancestors: prefix.trim_end_matches('-') }) } else { None }
    }
}

/// The class of the pods directly below the cgroup of this name.
fn class_of_pods_in(name: &str) -> Option<Qos> {
    match name.trim_end_matches(".slice").rsplit('-').next()? {
        "besteffort" => Some(Qos::BestEffort),
        "burstable" => Some(Qos::Burstable),
        "kubepods" => Some(Qos::Guaranteed),
        _ => None,
    }
}

/// The ID in the name of a container's cgroup: `ID`, `RUNTIME-ID.scope`, `SLICE:RUNTIME:ID` or Fargate's `TASK-NUMBER`.
fn container_id_in(component: &str) -> Option<&str> {
    const SEPARATORS: [char; 2] = ['-', ':'];
    let name = component.strip_suffix(".scope").unwrap_or(component);
    let (prefix, last_word) = name.rsplit_once(SEPARATORS).unwrap_or(("", name));
    if is_hex(last_word, CONTAINER_ID_LENGTH) {
        // The runtime's monitor has a cgroup with the container's ID, but it is not in the container.
        let is_monitor = prefix.rsplit(SEPARATORS).next() == Some("conmon");
        return if is_monitor { None } else { Some(last_word) };
    }
    let is_fargate = is_hex(prefix, FARGATE_TASK_ID_LENGTH) && is_decimal(last_word);
    is_fargate.then_some(name)
}

fn is_uuid(text: &str) -> bool {
    let groups = text.split('-');
    groups.clone().count() == UUID_GROUP_LENGTHS.len()
        && groups.zip(UUID_GROUP_LENGTHS).all(|(group, length)| is_hex(group, length))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_decimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
