//! What the API server says of a pod, against which a report is checked.

use std::collections::BTreeMap;

use binnacle_api::inventory::command_digest;
use binnacle_api::{Injection, Language, Outcome, keys, preload};
use serde::Deserialize;

use crate::pod::container_names::{AGENT, APACHE_ATTACHER, CONFIG_COPIER, NGINX_ATTACHER, SIDECAR};
use crate::pod::{Recorded, Status};

/// A pod as the API server lists it.
#[derive(Clone, Debug, Default)]
pub struct ListedPod {
    pub name: String,
    pub uid: String,
    /// It is empty until the pod is scheduled.
    pub node: String,
    /// When it was created. These timestamps sort as text.
    pub created: String,
    /// Whether it is neither finished nor terminating.
    pub is_active: bool,
    /// Its init containers, and then the regular ones.
    pub containers: Vec<ListedContainer>,
}

/// A container of a listed pod.
#[derive(Clone, Debug, Default)]
pub struct ListedContainer {
    pub name: String,
    pub image: String,
    /// The digest of its command and args.
    pub command: String,
    /// Whether it is meant to run for as long as the pod does, which an ordinary init container is not.
    pub is_lasting: bool,
    /// Whether an injection added it to the pod.
    pub is_added: bool,
    /// Whether an injected agent runs in it. Go's runs in a container of its own.
    pub has_agent: bool,
}

impl ListedPod {
    /// Reads a pod from its JSON.
    pub fn read(text: &str) -> serde_json::Result<Self> {
        let Pod { metadata, spec, status } = serde_json::from_str(text)?;
        let decisions = Status::read(metadata.annotations.get(keys::STATUS).map(String::as_str)).decisions;
        let has_sidecar = metadata.labels.contains_key(keys::SIDECAR_INJECTED);
        let listed = |container: Container, is_lasting: bool| ListedContainer {
            command: command_digest(&container.command, &container.args),
            is_lasting,
            is_added: is_added_for_agent(&container.name) || (has_sidecar && container.name == SIDECAR),
            has_agent: container.name == AGENT || decisions.iter().any(|each| puts_agent_in(each, &container.name)),
            name: container.name,
            image: container.image,
        };
        let mut containers = Vec::new();
        for container in spec.init_containers {
            let is_native_sidecar = container.restart_policy == "Always";
            containers.push(listed(container, is_native_sidecar));
        }
        containers.extend(spec.containers.into_iter().map(|container| listed(container, true)));
        let is_finished = matches!(status.phase.as_str(), "Succeeded" | "Failed");
        Ok(Self {
            name: metadata.name,
            uid: metadata.uid,
            node: spec.node_name,
            created: metadata.creation_timestamp,
            is_active: !is_finished && metadata.deletion_timestamp.is_none(),
            containers,
        })
    }
}

fn is_added_for_agent(container: &str) -> bool {
    [AGENT, CONFIG_COPIER, preload::INSPECTOR_PREFIX].iter().any(|prefix| container.starts_with(prefix))
        || [preload::NAME, APACHE_ATTACHER, NGINX_ATTACHER].contains(&container)
}

fn puts_agent_in(decision: &Recorded, container: &str) -> bool {
    decision.outcome == Outcome::Injected
        && matches!(decision.injection, Injection::Agent(language) if language != Language::Go)
        && decision.container.as_deref() == Some(container)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    creation_timestamp: String,
    deletion_timestamp: Option<String>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    image: String,
    command: Vec<String>,
    args: Vec<String>,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn containers_are_told_apart_by_what_injection_did_to_them() {
        let decision = |injection, container, outcome| json!({"injection": injection, "container": container, "outcome": outcome, "reason": ""});
        let decisions = [
            decision("java", "jvm", "injected"),
            decision("go", "gopher", "injected"),
            decision("python", "old", "refused"),
        ];
        let named = |names: &[&str]| Vec::from_iter(names.iter().map(|name| json!({"name": name})));
        let mut init = named(&["migrate", "binnacle-inspect-jvm", "opentelemetry-auto-instrumentation-java"]);
        init.push(json!({"name": SIDECAR, "restartPolicy": "Always"}));
        let pod = json!({
            "metadata": {
                "labels": {keys::SIDECAR_INJECTED: "a.b"},
                "annotations": {keys::STATUS: json!({"decisions": decisions}).to_string()},
            },
            "spec": {"initContainers": init, "containers": named(&["jvm", "gopher", "old", AGENT])},
        });
        let pod = ListedPod::read(&pod.to_string()).unwrap();
        let names = |rule: fn(&ListedContainer) -> bool| {
            Vec::from_iter(pod.containers.iter().filter(|each| rule(each)).map(|each| each.name.as_str()))
        };
        assert_eq!(names(|each| each.has_agent), ["jvm", AGENT]);
        assert_eq!(names(|each| !each.is_added), ["migrate", "jvm", "gopher", "old"]);
        assert_eq!(names(|each| each.is_lasting), [SIDECAR, "jvm", "gopher", "old", AGENT]);
    }
}
