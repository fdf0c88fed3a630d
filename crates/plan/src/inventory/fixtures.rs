//! Pods, findings and reports for tests.

use binnacle_api::inventory::report::Container;
use binnacle_api::inventory::{Finding, Telemetry};
use serde_json::json;

use super::pod::{ListedContainer, ListedPod};

/// A finding of a language, or with `launcher` that of a shell.
pub fn finding(language: &str) -> Finding {
    let json = match language {
        "launcher" => {
            json!({"runtime": {"language": "native"}, "executable": "/bin/sh", "knownAs": {"kind": "launcher", "name": "sh"}})
        }
        _ => json!({"runtime": {"language": language}, "executable": "/bin/app"}),
    };
    serde_json::from_value(json).unwrap()
}

/// A running pod `cart` with one container, `app`.
pub fn pod(node: &str, image: &str) -> ListedPod {
    let app = ListedContainer { name: "app".into(), image: image.into(), is_lasting: true, ..Default::default() };
    ListedPod {
        name: "cart".into(),
        uid: "1".into(),
        node: node.into(),
        created: String::new(),
        is_active: true,
        containers: vec![app],
    }
}

/// A true entry about a pod's first container.
pub fn entry(pod: &ListedPod, language: &str) -> Container {
    Container {
        pod: pod.name.clone(),
        pod_uid: pod.uid.clone(),
        name: pod.containers[0].name.clone(),
        image: pod.containers[0].image.clone(),
        finding: Some(finding(language)),
        telemetry: Telemetry::default(),
    }
}
