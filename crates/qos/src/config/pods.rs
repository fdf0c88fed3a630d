//! Reads a file of pods, which stands in for a cluster's.

use std::sync::Arc;

use binnacle_api::json::Lenient;
use binnacle_api::schema::Finding;
use binnacle_linux::cgroup::Identity;
use serde_json::Value;

use super::file::for_each_object;
use super::mistakes::check_metadata;
use super::policy::Invalid;
use crate::pod::{Pod, Pods};

/// The pods of a file with a List of them, or with one in each document. An error starts with `name:line`.
pub fn pods_of_file(name: &str, bytes: Vec<u8>) -> Result<Pods, String> {
    let mut pods = Pods::new();
    let documents = for_each_object(name, bytes, |object| {
        let pod = Pod::new(object);
        let invalid = |finding| Invalid { object: format!("Pod {}", pod.id()), finding };
        check(object, &pod).map_err(invalid)?;
        if pods.contains_key(&pod.cgroup_uid) {
            return Err(invalid(Finding::new("metadata.uid", "is in the file twice")));
        }
        pods.insert(pod.cgroup_uid.clone(), Arc::new(pod));
        Ok(())
    })?;
    // An editor or a shell's redirection leaves a file empty for a moment, which must not free the batch pods.
    if documents == 0 {
        return Err(format!("{name}:1: it is empty; for no pods, write a List with no items"));
    }
    Ok(pods)
}

fn check(object: &Value, pod: &Pod) -> Result<(), Finding> {
    // The items of a PodList from the API server have no kind.
    if !object["kind"].is_null() && object["kind"] != "Pod" {
        return Err(Finding::new("kind", "must be Pod, or List around the pods"));
    }
    check_metadata(object, "labels")?;
    if pod.name.is_empty() {
        return Err(Finding::new("metadata.name", "is missing"));
    }
    if Identity::of_path(&format!("pod{}", pod.cgroup_uid)).pod_uid.as_ref() != Some(&pod.cgroup_uid) {
        return Err(Finding::new("metadata.uid", "must be the UID that the pod's cgroup is named for"));
    }
    match object["metadata"]["labels"].fields().find(|(_, value)| !value.is_string()) {
        Some((label, _)) => {
            let path = vec!["metadata".into(), "labels".into(), label.clone()];
            Err(Finding { path, problem: "must be a string; put it in quotes".into() })
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UID: &str = "00000000-0000-4000-8000-000000000001";

    #[test]
    fn lists_and_documents_are_read_and_a_mistake_names_its_line() {
        let pod = format!("{{kind: Pod, metadata: {{name: a, uid: {UID}}}}}");
        for (text, expected) in [
            (pod.clone(), Ok(vec!["default/a"])),
            (format!("kind: List\nitems:\n- {pod}"), Ok(vec!["default/a"])),
            (format!("kind: PodList\nitems:\n- {}", pod.replace("kind: Pod, ", "")), Ok(vec!["default/a"])),
            ("{kind: List, items: []}".into(), Ok(vec![])),
            ("# nothing".into(), Err("f:1: it is empty")),
            (
                format!("kind: List\nitems:\n- {pod}\n- {pod}"),
                Err("f:4: Pod default/a: metadata.uid: is in the file twice"),
            ),
            ("kind: Pod\nmetadata: {name: a}".into(), Err("f:2: Pod default/a: metadata.uid: must be the UID")),
            (pod.replace("name: a", "name: a, lables: {}"), Err("f:1: Pod default/a: metadata.lables: is not a field")),
            (pod.replace("Pod", "Job"), Err("f:1: Pod default/a: kind: must be Pod")),
            (
                pod.replace("name: a", "name: a, labels: {batch: true}"),
                Err("f:1: Pod default/a: metadata.labels.batch"),
            ),
        ] {
            match (pods_of_file("f", text.clone().into()), expected) {
                (Ok(pods), Ok(names)) => assert_eq!(Vec::from_iter(pods.values().map(|pod| pod.id())), names),
                (Err(error), Err(start)) => assert!(error.starts_with(start), "{error}"),
                (found, _) => panic!("{text}: {found:?}"),
            }
        }
    }
}
