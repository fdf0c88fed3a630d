//! The JSON patch from a pod to its draft. It touches only lists and keys that changed, so unknown fields survive.

use std::rc::Rc;

use binnacle_api::json::into_map;
use binnacle_api::keys;
use serde::Serialize;

use super::container::Container;
use super::draft::Draft;
use super::input::{Pairs, Pod};

/// The API server refuses an object whose annotations are larger together.
pub const ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Default)]
struct Patch(Vec<u8>);

/// `None` if nothing changes.
pub fn between(pod: &Pod<'_>, draft: &Draft<'_>, status: Option<&str>) -> serde_json::Result<Option<Vec<u8>>> {
    let mut patch = Patch::default();
    patch.containers("/spec/initContainers", &pod.spec.init_containers, &draft.init_containers)?;
    patch.containers("/spec/containers", &pod.spec.containers, &draft.containers)?;
    if pod.spec.volumes.is_empty() && !draft.added_volumes.is_empty() {
        patch.add("/spec/volumes", &draft.added_volumes)?;
    } else {
        draft.added_volumes.iter().try_for_each(|volume| patch.add("/spec/volumes/-", volume))?;
    }
    if draft.shares_processes && pod.spec.share_process_namespace != Some(true) {
        patch.add("/spec/shareProcessNamespace", &true)?;
    }
    if !draft.pod_requests.is_empty() {
        let mut requests = into_map(pod.spec.resources["requests"].clone());
        requests.extend(draft.pod_requests.clone());
        patch.add("/spec/resources/requests", &requests)?;
    }
    let metadata = pod.metadata;
    if let Some(label) = &draft.sidecar_label {
        patch.pair("labels", &metadata.labels, keys::SIDECAR_INJECTED, label.as_deref())?;
    }
    let evictable = evictable_volumes(&metadata.annotations, draft);
    patch.annotations(
        &metadata.annotations,
        [(keys::SAFE_TO_EVICT_VOLUMES, evictable.as_deref()), (keys::STATUS, status)],
    )?;
    Ok((!patch.0.is_empty()).then(|| {
        patch.0.push(b']');
        patch.0
    }))
}

/// The volumes that the cluster autoscaler may discard, if injection adds to them.
///
/// It evicts no pod that has other local storage, so an added volume would keep the pod's node from being scaled down.
fn evictable_volumes(annotations: &Pairs<'_>, draft: &Draft<'_>) -> Option<String> {
    let is_local = |volume: &serde_json::Value| {
        volume.get("hostPath").is_some() || volume.get("emptyDir").is_some_and(|folder| folder["medium"] != "Memory")
    };
    let own = annotations.get(keys::SAFE_TO_EVICT_VOLUMES);
    let listed: std::collections::HashSet<&str> = own.into_iter().flat_map(|list| list.split(',')).collect();
    let local =
        draft.added_volumes.iter().filter(|volume| is_local(volume)).filter_map(|volume| volume["name"].as_str());
    let added: Vec<&str> = local.filter(|name| !listed.contains(name)).collect();
    if added.is_empty() {
        return None;
    }
    Some(own.into_iter().chain(added).collect::<Vec<_>>().join(","))
}

impl Patch {
    fn push(&mut self, op: &str, path: &str, value: Option<&impl Serialize>) -> serde_json::Result<()> {
        #[derive(Serialize)]
        struct Operation<'a, T> {
            op: &'a str,
            path: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            value: Option<T>,
        }
        self.0.push(if self.0.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.0, &Operation { op, path, value })
    }

    fn add(&mut self, path: &str, value: &impl Serialize) -> serde_json::Result<()> {
        self.push("add", path, Some(value))
    }

    fn remove(&mut self, path: &str) -> serde_json::Result<()> {
        self.push("remove", path, None::<&()>)
    }

    /// Sets each annotation that has a value, in order, if there is room for it.
    fn annotations(&mut self, own: &Pairs<'_>, wanted: [(&str, Option<&str>); 2]) -> serde_json::Result<()> {
        let mut size: usize = own.iter().map(|(key, value)| key.len() + value.len()).sum();
        let mut has_map = !own.is_empty();
        for (key, value) in wanted {
            let Some(value) = value.filter(|value| own.get(key) != Some(value)) else { continue };
            let replaced = own.get(key).map_or(0, |old| key.len() + old.len());
            let new_size = size - replaced + key.len() + value.len();
            if new_size > ANNOTATION_BYTES {
                continue;
            }
            if has_map {
                self.add(&format!("/metadata/annotations/{}", key.replace('/', "~1")), &value)?;
            } else {
                self.add("/metadata/annotations", &serde_json::json!({key: value}))?;
            }
            (size, has_map) = (new_size, true);
        }
        Ok(())
    }

    fn pair(&mut self, field: &str, pairs: &Pairs<'_>, key: &str, value: Option<&str>) -> serde_json::Result<()> {
        let path = || format!("/metadata/{field}/{}", key.replace('/', "~1"));
        match value {
            _ if pairs.get(key) == value => Ok(()),
            None => self.remove(&path()),
            Some(value) if pairs.is_empty() => {
                self.add(&format!("/metadata/{field}"), &serde_json::json!({key: value}))
            }
            Some(value) => self.add(&path(), &value),
        }
    }

    /// The pod's own containers keep their order, so one walk over both lists finds every change.
    fn containers(
        &mut self,
        path: &str,
        before: &[Rc<Container<'_>>],
        after: &[Rc<Container<'_>>],
    ) -> serde_json::Result<()> {
        if before.is_empty() {
            return if after.is_empty() { Ok(()) } else { self.add(path, &after) };
        }
        let mut before = before.iter();
        for (index, container) in after.iter().enumerate() {
            if container.added.is_some() {
                self.add(&format!("{path}/{index}"), container)?;
                continue;
            }
            for old in before.by_ref() {
                if old.name != container.name {
                    self.remove(&format!("{path}/{index}"))?;
                    continue;
                }
                if old.env.len() != container.env.len() || !container.env.iter().all(|each| each.is_untouched()) {
                    self.add(&format!("{path}/{index}/env"), &container.env)?;
                }
                if old.volume_mounts != container.volume_mounts {
                    self.add(&format!("{path}/{index}/volumeMounts"), &container.volume_mounts)?;
                }
                break;
            }
        }
        before.try_for_each(|_| self.remove(&format!("{path}/{}", after.len())))
    }
}
