//! The fields of a pod that tell of its health. Each has the meaning that Kubernetes gives it, and is empty if absent.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod<'a> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(borrow)]
    pub spec: Spec<'a>,
    #[serde(borrow)]
    pub status: Status<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    pub namespace: String,
    pub name: String,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    pub labels: Labels,
    pub annotations: Annotations,
    pub owner_references: Vec<Owner>,
    #[serde(borrow)]
    pub managed_fields: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Labels {
    pub pod_template_hash: Option<String>,
    pub rollouts_pod_template_hash: Option<String>,
    #[serde(rename = "scaledjob.keda.sh/name")]
    pub scaled_job: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "binnacle.dev/status")]
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub controller: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec<'a> {
    #[serde(borrow)]
    pub init_containers: Vec<Container<'a>>,
    #[serde(borrow)]
    pub containers: Vec<Container<'a>>,
    #[serde(borrow)]
    pub restart_policy: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub image: Cow<'a, str>,
    #[serde(borrow)]
    pub restart_policy: Cow<'a, str>,
    pub startup_probe: Option<Probe>,
    pub readiness_probe: Option<Probe>,
    pub liveness_probe: Option<Probe>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    pub initial_delay_seconds: u32,
    pub period_seconds: u32,
    pub failure_threshold: u32,
    pub success_threshold: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status<'a> {
    #[serde(borrow)]
    pub phase: Cow<'a, str>,
    pub reason: String,
    pub message: String,
    pub start_time: Option<Time>,
    #[serde(borrow)]
    pub conditions: Vec<Condition<'a>>,
    #[serde(borrow)]
    pub init_container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(borrow)]
    pub container_statuses: Vec<ContainerStatus<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition<'a> {
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub status: Cow<'a, str>,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub ready: bool,
    pub restart_count: u32,
    pub state: State,
    pub last_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub waiting: Option<Waiting>,
    pub running: Option<Running>,
    pub terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Running {
    pub started_at: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terminated {
    pub exit_code: i32,
    pub reason: String,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

/// The instant of an optional time.
pub fn instant(time: &Option<Time>) -> Option<Timestamp> {
    time.as_ref().map(|time| time.0)
}

impl<'a> Pod<'a> {
    /// When the API server stored it.
    pub fn created(&self) -> Timestamp {
        instant(&self.metadata.creation_timestamp).unwrap_or_default()
    }

    /// When a kubelet took it on.
    pub fn started(&self) -> Timestamp {
        instant(&self.status.start_time).unwrap_or_else(|| self.created())
    }

    /// Its condition of a type.
    pub fn condition(&self, name: &str) -> Option<&Condition<'a>> {
        self.status.conditions.iter().find(|condition| condition.r#type == name)
    }

    /// Since when a condition has had a status, or `None` if it has another.
    pub fn since(&self, condition: &str, status: &str) -> Option<Timestamp> {
        let condition = self.condition(condition).filter(|condition| condition.status == status)?;
        Some(instant(&condition.last_transition_time).unwrap_or_else(|| self.started()))
    }

    /// Whether it is meant to end, as a Job's pod is.
    pub fn runs_to_completion(&self) -> bool {
        matches!(&*self.spec.restart_policy, "Never" | "OnFailure")
    }

    /// The init containers, and then the regular ones.
    pub fn containers(&self) -> impl Iterator<Item = &Container<'a>> {
        self.spec.init_containers.iter().chain(&self.spec.containers)
    }

    /// The statuses of the init containers, and then those of the regular ones.
    pub fn statuses(&self) -> impl Iterator<Item = &ContainerStatus<'a>> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    /// Whether the pod's creator, and not a webhook, wrote a container, volume or variable of this name.
    ///
    /// The API server notes the creator's fields in `managedFields` before it calls any webhook. `None` if it has not.
    pub fn creator_wrote(&self, name: &str) -> Option<bool> {
        Some(self.metadata.managed_fields?.get().contains(&format!(r#""k:{{\"name\":\"{name}\"}}""#)))
    }
}

impl ContainerStatus<'_> {
    /// When its current run began, if it runs.
    pub fn running_since(&self) -> Option<Timestamp> {
        instant(&self.state.running.as_ref()?.started_at)
    }
}
