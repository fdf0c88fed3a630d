//! Whether a container's telemetry reaches its endpoint, as far as its node can see.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether a container's telemetry reaches its endpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Telemetry {
    pub state: TelemetryState,
    /// The likely cause, if the state is silent or unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<TelemetryCause>,
}

// What the node sees of an agent. A doc comment on a variant would change the schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TelemetryState {
    // The endpoint has acknowledged bytes lately.
    Sending,
    // An agent is loaded, and nothing has reached its endpoint lately.
    Silent,
    // No agent is loaded.
    NotLoaded,
    #[default]
    Unknown,
}

// Why a container is silent, or why that is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum TelemetryCause {
    // Silent: attempts to connect are refused.
    Refused,
    // Silent: no connection comes about, or the endpoint acknowledges nothing on it.
    NoConnection,
    // Silent: nothing fails, and there is nothing to send.
    Idle,
    // Unknown: the container has not been watched for long enough.
    TooEarly,
    // Unknown: a mesh's proxy in the pod acknowledges the bytes in place of the endpoint.
    BehindProxy,
    // Unknown: the endpoint's connections cannot be told from the application's own.
    EndpointUnclear,
    // Unknown: the agent on the node may not read the process or its sockets.
    NotReadable,
}

impl TelemetryState {
    /// Every state.
    pub const ALL: [Self; 4] = [Self::Sending, Self::Silent, Self::NotLoaded, Self::Unknown];

    /// The name in output and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sending => "sending",
            Self::Silent => "silent",
            Self::NotLoaded => "not-loaded",
            Self::Unknown => "unknown",
        }
    }
}
