//! What the preload library has said in a workload's pods, and whose log is worth reading.

use binnacle_api::verdict::Verdict;
use binnacle_api::{Injection, preload};
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;

/// The most verdicts that are kept for one workload.
const MAX_VERDICTS: usize = 16;

/// A verdict, and where it was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReadVerdict {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub source: Source,
}

/// Where a verdict was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// In the log of the application's container, where the library wrote what it did.
    Log,
    /// In the termination message of the init container that copied the agent, before the application ran.
    Forecast,
}

/// The distinct verdicts of a workload's pods, with those that stood down first.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdicts(Vec<ReadVerdict>);

impl Verdicts {
    /// Adds what a pod's init containers forecast.
    pub fn add_forecasts(&mut self, pod: &PreloadedPod) {
        for verdict in &pod.forecasts {
            self.add(ReadVerdict { verdict: verdict.clone(), source: Source::Forecast });
        }
    }

    /// Adds the verdicts in the start of a container's log. They replace the forecasts for the same agent.
    pub fn add_log(&mut self, container: &PreloadedContainer, log: &str) {
        for verdict in log.lines().filter_map(Verdict::parse).filter(|verdict| container.has_agent_of(verdict)) {
            self.0.retain(|ReadVerdict { verdict: known, source }| {
                *source == Source::Log || known.injection != verdict.injection || known.container != verdict.container
            });
            self.add(ReadVerdict { verdict, source: Source::Log });
        }
    }

    /// Every verdict.
    pub fn iter(&self) -> impl Iterator<Item = &ReadVerdict> {
        self.0.iter()
    }

    /// The first verdict by which an agent stood down.
    ///
    /// It counts even if another program in the container loaded the agent, since nothing tells which of the two is
    /// the application.
    pub fn stood_down(&self) -> Option<&Verdict> {
        self.iter().map(|read| &read.verdict).find(|verdict| verdict.stand_down().is_some())
    }

    fn add(&mut self, read: ReadVerdict) {
        if !self.0.contains(&read) {
            self.0.push(read);
            self.0.sort_by(|a, b| (&a.verdict.outcome, a).cmp(&(&b.verdict.outcome, b)));
            self.0.truncate(MAX_VERDICTS);
        }
    }
}

/// A pod that has the preload library.
#[derive(Debug)]
pub struct PreloadedPod {
    pub name: String,
    pub node: String,
    /// The containers that have the library and have started, so that they have a log.
    pub started: Vec<PreloadedContainer>,
    forecasts: Vec<Verdict>,
    /// When it was created. These timestamps sort as text.
    created: String,
}

/// A container that has the preload library.
#[derive(Debug)]
pub struct PreloadedContainer {
    pub name: String,
    /// The value of [`preload::AGENTS`].
    agents: String,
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
        Some(Self { name: container.name, agents })
    }

    /// Whether a verdict is about this container and one of its agents. An application may log others' lines.
    fn has_agent_of(&self, verdict: &Verdict) -> bool {
        let mut languages = self.agents.split(',').filter_map(|agent| agent.split('=').next());
        verdict.container == self.name && languages.any(|name| name == verdict.injection.name())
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
