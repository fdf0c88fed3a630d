//! The container, pod and QoS class that a cgroup's path names.

use serde::Serialize;
use serde_json::Value;

/// The UID by which a pod's cgroup is named, given the pod's `metadata`.
///
/// A static pod's cgroup is named for the hash of its manifest, which its mirror pod has in an annotation. Anyone can
/// write that annotation, so it counts only if it has the length of a hash, which another pod's UID has not.
pub fn pod_uid(metadata: &Value) -> &str {
    let manifest_hash = metadata["annotations"]["kubernetes.io/config.mirror"].as_str();
    match manifest_hash {
        Some(hash) if hash.len() == 32 => hash,
        _ => metadata["uid"].as_str().unwrap_or_default(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Qos {
    Guaranteed,
    Burstable,
    BestEffort,
}

/// Users' programs parse this: add fields, never rename them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Identity {
    pub container_id: Option<String>,
    /// For a static pod, the hash of its manifest.
    pub pod_uid: Option<String>,
    pub qos: Option<Qos>,
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// `Some(None)` for a runtime's monitor, which bears a container's ID and is not in it.
fn container_in(component: &str) -> Option<Option<&str>> {
    let name = component.strip_suffix(".scope").unwrap_or(component);
    let (prefix, last) = name.rsplit_once(['-', ':']).unwrap_or(("", name));
    if is_hex(last, 64) {
        return Some((prefix.rsplit(['-', ':']).next() != Some("conmon")).then_some(last));
    }
    let is_fargate = is_hex(prefix, 32) && !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
    is_fargate.then_some(Some(name))
}

/// The UID, and the part of the name before `pod`, in which systemd's slices repeat their parents.
fn pod_in(component: &str) -> Option<(String, &str)> {
    let name = component.split(':').next()?;
    let (parents, uid) = name.strip_suffix(".slice").unwrap_or(name).rsplit_once("pod")?;
    let uid = uid.replace('_', "-");
    let is_uuid =
        uid.split('-').count() == 5 && uid.split('-').zip([8, 4, 4, 4, 12]).all(|(part, length)| is_hex(part, length));
    ((is_uuid || is_hex(&uid, 32)) && (parents.is_empty() || parents.ends_with('-')))
        .then(|| (uid, parents.trim_end_matches('-')))
}

fn class_of(parent: &str) -> Option<Qos> {
    match parent.trim_end_matches(".slice").rsplit('-').next()? {
        "besteffort" => Some(Qos::BestEffort),
        "burstable" => Some(Qos::Burstable),
        "kubepods" => Some(Qos::Guaranteed),
        _ => None,
    }
}

impl Identity {
    /// The innermost pod, and the innermost container that is not outside it.
    pub fn of_path(path: &str) -> Self {
        let (mut identity, mut parent) = (Self::default(), "");
        for component in path.strip_suffix(" (deleted)").unwrap_or(path).split('/') {
            if let Some((uid, parents)) = pod_in(component) {
                identity = Self {
                    container_id: None,
                    pod_uid: Some(uid),
                    qos: class_of(if parents.is_empty() { parent } else { parents }),
                };
            }
            if let Some(Some(id)) = container_in(component) {
                identity.container_id = Some(id.into());
            }
            parent = component;
        }
        identity
    }

    /// Of one process's paths in several hierarchies, the first of those that say most.
    pub fn of_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> (Self, &'a str) {
        let all = paths.into_iter().map(|path| (Self::of_path(path), path));
        let rank = |(identity, path): &(Self, &str)| {
            std::cmp::Reverse((
                identity.pod_uid.is_some(),
                identity.container_id.is_some(),
                identity.qos.is_some(),
                path.matches('/').count(),
                path.len() > 1,
            ))
        };
        all.min_by_key(rank).unwrap_or_default()
    }

    /// The paths in the text of `/proc/PID/cgroup`. The error is the number of a line that is not of that file.
    pub fn paths_in(file: &str) -> impl Iterator<Item = Result<&str, usize>> {
        let lines = file.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        lines.map(|(line, number)| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [id, _, path] if id.parse::<u32>().is_ok() && path.starts_with('/') => Ok(path),
            _ => Err(number),
        })
    }
}
