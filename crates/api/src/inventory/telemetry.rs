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
    // The endpoint has acknowledged and answered an export lately.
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
    // Silent: no connection comes about, or the endpoint answers nothing on it.
    NoConnection,
    // Silent: nothing fails, and there is nothing to send.
    Idle,
    // Unknown: the container has not been watched for long enough.
    TooEarly,
    // Unknown: a mesh's or an HTTP proxy acknowledges the bytes in place of the endpoint.
    BehindProxy,
    // Unknown: the endpoint's connections cannot be told from the application's own.
    EndpointUnclear,
    // Unknown: the agent on the node may not read the process or its sockets.
    NotReadable,
    // Unknown: connections come and go between looks, and may be the exporter's.
    ShortConnections,
    // Unknown: the container has an endpoint, but no sign of an SDK that would use it.
    NoSdkSeen,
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

impl TelemetryCause {
    /// The state that has this cause.
    pub fn state(self) -> TelemetryState {
        match self {
            Self::Refused | Self::NoConnection | Self::Idle => TelemetryState::Silent,
            Self::TooEarly
            | Self::BehindProxy
            | Self::EndpointUnclear
            | Self::NotReadable
            | Self::ShortConnections
            | Self::NoSdkSeen => TelemetryState::Unknown,
        }
    }

    /// The name in output and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "Refused",
            Self::NoConnection => "NoConnection",
            Self::Idle => "Idle",
            Self::TooEarly => "TooEarly",
            Self::BehindProxy => "BehindProxy",
            Self::EndpointUnclear => "EndpointUnclear",
            Self::NotReadable => "NotReadable",
            Self::ShortConnections => "ShortConnections",
            Self::NoSdkSeen => "NoSdkSeen",
        }
    }
}

impl From<TelemetryCause> for Telemetry {
    fn from(cause: TelemetryCause) -> Self {
        Self { state: cause.state(), cause: Some(cause) }
    }
}

impl Telemetry {
    /// A container whose exports arrive.
    pub const SENDING: Self = Self { state: TelemetryState::Sending, cause: None };
    /// A container with no agent.
    pub const NOT_LOADED: Self = Self { state: TelemetryState::NotLoaded, cause: None };
}
