//! The JSON patch from a pod to its draft. It touches only lists and keys that changed, so unknown fields survive.

use std::collections::HashSet;
use std::rc::Rc;

use binnacle_api::json::{into_map, pointer_segment};
use binnacle_api::keys;
use serde::Serialize;
use serde_json::{Value, json};

use super::model::{ANNOTATION_BYTES, Container, Draft, LabelChange, Pairs, Pod};

/// The patch that turns a pod into its draft and sets its `status` annotation, or `None` if nothing changes.
pub fn between(pod: &Pod<'_>, draft: &Draft<'_>, status: Option<&str>) -> serde_json::Result<Option<Vec<u8>>> {
    let mut patch = Patch::default();
    patch.containers("/spec/initContainers", &pod.spec.init_containers, &draft.init_containers)?;
    patch.containers("/spec/containers", &pod.spec.containers, &draft.containers)?;
    if pod.spec.volumes.is_empty() && !draft.added_volumes.is_empty() {
        patch.add("/spec/volumes", &draft.added_volumes)?;
    } else {
        for volume in &draft.added_volumes {
            patch.add("/spec/volumes/-", volume)?;
        }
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
    patch.label(&metadata.labels, keys::SIDECAR_INJECTED, &draft.sidecar_label)?;
    let evictable = evictable_volumes(&metadata.annotations, draft);
    let annotations = [(keys::SAFE_TO_EVICT_VOLUMES, evictable.as_deref()), (keys::STATUS, status)];
    patch.annotations(&metadata.annotations, &annotations)?;
    Ok(patch.finish())
}

/// The volumes that the cluster autoscaler may discard, if injection adds to them.
///
/// It evicts no pod that has other local storage, so an added volume would keep the pod's node from being scaled down.
fn evictable_volumes(annotations: &Pairs<'_>, draft: &Draft<'_>) -> Option<String> {
    let is_local = |volume: &Value| {
        volume.get("hostPath").is_some() || volume.get("emptyDir").is_some_and(|folder| folder["medium"] != "Memory")
    };
    let own = annotations.get(keys::SAFE_TO_EVICT_VOLUMES);
    let listed: HashSet<&str> = own.into_iter().flat_map(|list| list.split(',')).collect();
    let local =
        draft.added_volumes.iter().filter(|volume| is_local(volume)).filter_map(|volume| volume["name"].as_str());
    let added: Vec<&str> = local.filter(|name| !listed.contains(name)).collect();
    if added.is_empty() {
        return None;
    }
    Some(own.into_iter().chain(added).collect::<Vec<_>>().join(","))
}

/// A JSON patch that is being written.
#[derive(Default)]
struct Patch {
    /// The list of operations so far, without its closing bracket.
    text: Vec<u8>,
}

impl Patch {
    fn finish(mut self) -> Option<Vec<u8>> {
        if self.text.is_empty() {
            return None;
        }
        self.text.push(b']');
        Some(self.text)
    }

    fn push(&mut self, op: &str, path: &str, value: Option<&impl Serialize>) -> serde_json::Result<()> {
        #[derive(Serialize)]
        struct Operation<'a, T> {
            op: &'a str,
            path: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            value: Option<T>,
        }
        self.text.push(if self.text.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut self.text, &Operation { op, path, value })
    }

    fn add(&mut self, path: &str, value: &impl Serialize) -> serde_json::Result<()> {
        self.push("add", path, Some(value))
    }

    fn remove(&mut self, path: &str) -> serde_json::Result<()> {
        self.push("remove", path, None::<&()>)
    }

    /// Sets a key of the pod's `labels` or `annotations`. A patch cannot add a key to a map that is not there.
    fn set_key(&mut self, map: &str, has_map: bool, key: &str, value: &str) -> serde_json::Result<()> {
        if has_map {
            self.add(&key_path(map, key), &value)
        } else {
            self.add(&format!("/metadata/{map}"), &json!({key: value}))
        }
    }

    fn label(&mut self, own: &Pairs<'_>, key: &str, change: &LabelChange) -> serde_json::Result<()> {
        match change {
            LabelChange::Set(value) if own.get(key) != Some(value) => {
                self.set_key("labels", !own.is_empty(), key, value)
            }
            LabelChange::Remove if own.get(key).is_some() => self.remove(&key_path("labels", key)),
            _ => Ok(()),
        }
    }

    /// Sets each annotation that has a value, in order, if there is room for it.
    fn annotations(&mut self, own: &Pairs<'_>, wanted: &[(&str, Option<&str>)]) -> serde_json::Result<()> {
        let mut size = own.bytes();
        let mut has_map = !own.is_empty();
        for &(key, value) in wanted {
            let Some(value) = value else { continue };
            let old = own.get(key);
            let new_size = size - old.map_or(0, |old| key.len() + old.len()) + key.len() + value.len();
            if old == Some(value) || new_size > ANNOTATION_BYTES {
                continue;
            }
            self.set_key("annotations", has_map, key, value)?;
            size = new_size;
            has_map = true;
        }
        Ok(())
    }

    /// Patches one list of containers. The pod's own keep their order, so one walk over both lists finds every change.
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
            if container.is_added() {
                self.add(&format!("{path}/{index}"), container)?;
                continue;
            }
            for old in before.by_ref() {
                if old.name == container.name {
                    self.own_container(path, index, old, container)?;
                    break;
                }
                self.remove(&format!("{path}/{index}"))?;
            }
        }
        before.try_for_each(|_| self.remove(&format!("{path}/{}", after.len())))
    }

    /// Replaces the `env` and the `volumeMounts` of the pod's own container at `index`, if they changed.
    fn own_container(
        &mut self,
        path: &str,
        index: usize,
        old: &Container<'_>,
        new: &Container<'_>,
    ) -> serde_json::Result<()> {
        if old.env.len() != new.env.len() || !new.env.iter().all(|variable| variable.is_untouched()) {
            self.add(&format!("{path}/{index}/env"), &new.env)?;
        }
        if old.volume_mounts != new.volume_mounts {
            self.add(&format!("{path}/{index}/volumeMounts"), &new.volume_mounts)?;
        }
        Ok(())
    }
}

/// The JSON pointer to a key of the pod's `labels` or `annotations`.
fn key_path(map: &str, key: &str) -> String {
    format!("/metadata/{map}/{}", pointer_segment(key))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn unknown_fields_survive_and_the_new_volume_may_be_evicted() {
        let annotations = format!("inject-java: 'true', {}: own", keys::SAFE_TO_EVICT_VOLUMES);
        let admitted = TestCluster::with_instrumentation("").admit(app_pod(&annotations, "future: 1"));
        assert_eq!(admitted.container("app")["future"], 1);
        let evictable = &admitted.pod["metadata"]["annotations"][keys::SAFE_TO_EVICT_VOLUMES];
        assert_eq!(evictable, "own,opentelemetry-auto-instrumentation-java");
    }

    #[test]
    fn the_status_is_left_out_if_annotations_have_no_room() {
        for (padding, has_status) in [(ANNOTATION_BYTES - 1000, true), (ANNOTATION_BYTES - 100, false)] {
            let pod = app_pod(&format!("inject-sdk: 'true', a/b: {}", "x".repeat(padding)), "");
            let admitted = TestCluster::with_instrumentation("").admit(pod);
            assert_eq!(admitted.pod["metadata"]["annotations"][keys::STATUS].is_string(), has_status);
        }
    }
}
