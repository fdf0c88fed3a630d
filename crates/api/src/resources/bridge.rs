//! The spec of an OpAMPBridge.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::Common;
use super::untyped::Strings;

/// A bridge that lets an OpAMP server see and configure the collectors of this cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["capabilities", "endpoint"]))]
pub struct BridgeSpec {
    #[serde(flatten)]
    pub common: Common,
    /// The OpAMP server.
    pub endpoint: String,
    pub capabilities: BTreeMap<String, bool>,
    pub headers: Strings,
    pub tls: Option<BridgeTls>,
    pub proxy: Option<BridgeProxy>,
    /// By kind of component, the ones that a remote config may use.
    pub components_allowed: Option<BTreeMap<String, Vec<String>>>,
    pub description: Option<BridgeDescription>,
    #[schemars(extend("enum" = ["automatic", "none"]))]
    pub upgrade_strategy: String,
}

impl BridgeSpec {
    /// The fields of [`Common`] that a bridge does not have.
    pub const WITHOUT: &[&str] = &[
        "additionalContainers",
        "args",
        "dnsPolicy",
        "hostAliases",
        "hostPID",
        "hostUsers",
        "initContainers",
        "lifecycle",
        "managementState",
        "networkPolicy",
        "observability",
        "podDisruptionBudget",
        "sessionAffinity",
        "sessionAffinityConfig",
        "shareProcessNamespace",
        "terminationGracePeriodSeconds",
        "trafficDistribution",
    ];
}

/// How a bridge secures its connection to the OpAMP server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct BridgeTls {
    pub insecure: bool,
    pub insecure_skip_verify: bool,
}

/// The proxy through which a bridge reaches the OpAMP server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct BridgeProxy {
    pub url: String,
    pub headers: Strings,
}

/// What a bridge reports about itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct BridgeDescription {
    pub non_identifying_attributes: Strings,
}
