//! Why a workload is silent, or why that is not known.

use binnacle_api::inventory::TelemetryCause;
use serde::{Serialize, Serializer};

/// Why a workload is silent, or why that is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// What the agent on the node says.
    Seen(TelemetryCause),
    /// The workload has no pods.
    NoPods,
    /// The inventory is off.
    NoInventory,
    /// No believable report has the container.
    NotReported,
    /// The reports cannot be listed.
    ReportsNotRead,
}

impl Cause {
    /// The stable code, in output and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Seen(cause) => cause.name(),
            Self::NoPods => "NoPods",
            Self::NoInventory => "NoInventory",
            Self::NotReported => "NotReported",
            Self::ReportsNotRead => "ReportsNotRead",
        }
    }

    /// What it means, and what to check.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Seen(TelemetryCause::Refused) => {
                "the endpoint refuses connections; check its port and its collector, and whether the container sets an endpoint of its own"
            }
            Self::Seen(TelemetryCause::NoConnection) => {
                "there is no connection to the endpoint; check its host name and the network policies, and whether the container sets an endpoint of its own"
            }
            Self::Seen(TelemetryCause::Idle) => {
                "nothing was sent lately, so the service may be idle; send it a request"
            }
            Self::Seen(TelemetryCause::TooEarly) => {
                "it has not been watched for long enough; look again in two minutes"
            }
            Self::Seen(TelemetryCause::BehindProxy) => {
                "a proxy answers in place of the endpoint; check the collector's own metrics"
            }
            Self::Seen(TelemetryCause::EndpointUnclear) => {
                "its endpoint's connections cannot be told from others; check the collector's own metrics"
            }
            Self::Seen(TelemetryCause::NotReadable) => {
                "the agent on its node may not read it; check that agent's log and privileges"
            }
            Self::Seen(TelemetryCause::ShortConnections) => {
                "its connections close before they can be read; check its protocol, and the collector's own metrics"
            }
            Self::Seen(TelemetryCause::NoSdkSeen) => {
                "it has an endpoint, but no SDK was seen to use it; send it a request, and check that it starts an SDK"
            }
            Self::NoPods => "it has no pods",
            Self::NoInventory => "the inventory is off; set the chart's agent.inventory.enabled=true",
            Self::NotReported => "no node reports on it; check that it runs, and that its node has a ready agent",
            Self::ReportsNotRead => "the nodes' reports cannot be read; check the right to list nodereports",
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
