//! A pod that has the preload library: what it forecasts, and which of its logs can hold verdicts.

use binnacle_api::verdict::Verdict;
use binnacle_api::{Injection, Language, preload};
use serde::Deserialize;

use super::evidence::Evidence;

/// A pod that has the preload library.
#[derive(Debug)]
pub struct PreloadedPod {
    pub name: String,
    pub node: String,
    /// The containers that have the library and have started, so that they have a log.
    pub started: Vec<PreloadedContainer>,
    pub(super) forecasts: Vec<Verdict>,
    /// When it was created. These timestamps sort as text.
    created: String,
}

/// A container that has the preload library.
#[derive(Debug)]
pub struct PreloadedContainer {
    pub name: String,
    /// The languages of its agents.
    pub(super) languages: Vec<Language>,
}

impl PreloadedPod {
    /// Reads a pod from its JSON, or gives `None` if it has no library.
    pub fn of(text: &str, evidence: &Evidence) -> Option<Self> {
        if !text.contains(preload::AGENTS) {
            return None;
        }
        let Pod { metadata, spec, status } = serde_json::from_str(text).ok()?;
        let statuses = || status.init_container_statuses.iter().chain(&status.container_statuses);
        let has_started = |name: &str| statuses().any(|each| each.name == name && each.has_log());
        let containers = spec.containers.into_iter().chain(spec.init_containers);
        let mut started = Vec::from_iter(containers.filter_map(PreloadedContainer::of));
        started.retain(|container| has_started(&container.name));
        let forecasts = status.init_container_statuses.iter().flat_map(|each| each.forecasts(evidence)).collect();
        Some(Self {
            name: metadata.name,
            node: spec.node_name,
            started,
            forecasts,
            created: metadata.creation_timestamp,
        })
    }

    /// Whether its init containers expect an agent to stand down.
    pub fn is_forecast_to_stand_down(&self) -> bool {
        self.forecasts.iter().any(|verdict| verdict.stand_down().is_some())
    }

    /// Whether this pod's log tells more than that of the best pod so far.
    ///
    /// A log overrules forecasts, so it must come from a pod that has them. Of such pods, the newest is the likeliest
    /// to have the start of its log still.
    pub fn has_better_log_than(&self, best: Option<&Self>) -> bool {
        !self.started.is_empty()
            && best.is_none_or(|best| (self.forecasts.len(), &self.created) > (best.forecasts.len(), &best.created))
    }
}

impl PreloadedContainer {
    fn of(container: Container) -> Option<Self> {
        // An inspector is given the variables of the container that it inspects.
        if container.name.starts_with(preload::INSPECTOR_PREFIX) {
            return None;
        }
        let agents = container.env.into_iter().find(|variable| variable.name == preload::AGENTS)?.value;
        let is_listed =
            |language: &Language| agents.split(',').any(|agent| agent.split('=').next() == Some(language.name()));
        Some(Self { name: container.name, languages: Language::ALL.into_iter().filter(is_listed).collect() })
    }

    /// Whether a verdict is about this container and one of its agents. An application may log others' lines.
    pub(super) fn has_agent_of(&self, verdict: &Verdict) -> bool {
        verdict.container == self.name && self.languages.contains(&verdict.injection)
    }
}

// What follows are the fields of a pod that are read here, with the meanings that Kubernetes gives them.

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    creation_timestamp: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    env: Vec<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    state: ContainerState,
    last_state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    running: Option<serde::de::IgnoredAny>,
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terminated {
    message: String,
}

impl ContainerStatus {
    /// For a container that waits to run again, the kubelet gives the log of its last run.
    fn has_log(&self) -> bool {
        self.state.running.is_some() || self.state.terminated.is_some() || self.last_state.terminated.is_some()
    }

    /// The verdicts in the termination message, as far as they are about the agent that this container copied.
    fn forecasts(&self, evidence: &Evidence) -> impl Iterator<Item = Verdict> {
        let copied = evidence.added(&self.name).map(|container| container.injection);
        let lines = self.state.terminated.iter().flat_map(|terminated| terminated.message.lines());
        lines.filter_map(Verdict::parse).filter(move |verdict| copied == Some(Injection::Agent(verdict.injection)))
    }
}
