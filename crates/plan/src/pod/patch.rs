//! The JSON patch from a pod to its draft. It touches only lists and keys that changed, so unknown fields survive.

use std::rc::Rc;

use binnacle_api::keys;
use serde::Serialize;

use super::container::Container;
use super::draft::Draft;
use super::input::{Pairs, Pod};
use crate::json::into_map;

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
    let others = metadata.annotations.iter().filter(|(key, _)| *key != keys::STATUS);
    let room = ANNOTATION_BYTES.saturating_sub(others.map(|(key, value)| key.len() + value.len()).sum());
    if let Some(status) = status.filter(|status| keys::STATUS.len() + status.len() <= room) {
        patch.pair("annotations", &metadata.annotations, keys::STATUS, Some(status))?;
    }
    Ok((!patch.0.is_empty()).then(|| {
        patch.0.push(b']');
        patch.0
    }))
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
