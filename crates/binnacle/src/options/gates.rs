//! The OpenTelemetry Operator's feature gates.

use std::fmt;

use binnacle_plan::Settings;

use super::setting;
use super::values::Values;

const OPERAND_NETWORK_POLICY: &str = "operand.networkpolicy";
const ALLOCATOR_FALLBACK: &str = "operator.targetallocator.fallbackstrategy";

/// A feature gate, turned on or off.
pub struct Gate<'a> {
    name: &'a str,
    on: bool,
}

impl Gate<'_> {
    /// Whether binnacle can do as the gate asks.
    pub fn is_supported(&self) -> bool {
        match self.name {
            OPERAND_NETWORK_POLICY | ALLOCATOR_FALLBACK => true,
            // binnacle always behaves as if these were on.
            "operator.golang.flags" | "operator.collector.usedefaulttelemetryshape" => self.on,
            // binnacle always behaves as if these were off.
            "operator.networkpolicy" | "operator.clusterobservability" => !self.on,
            _ => false,
        }
    }

    /// Changes the setting that the gate controls, if it controls one.
    pub fn apply(&self, settings: &mut Settings) {
        match self.name {
            OPERAND_NETWORK_POLICY => settings.operand_network_policy = self.on,
            ALLOCATOR_FALLBACK => settings.allocator_fallback = self.on,
            _ => {}
        }
    }
}

impl fmt::Display for Gate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.on { "+" } else { "-" }, self.name)
    }
}

/// The gates that were given, in order.
pub fn given(values: &Values) -> impl Iterator<Item = Gate<'_>> {
    let items = values.comma_list(setting::FEATURE_GATES);
    items.map(|item| Gate { name: item.trim_start_matches(['+', '-']), on: !item.starts_with('-') })
}

/// A warning for each gate that was given and is not supported.
pub fn warnings(values: &Values) -> Vec<String> {
    let unsupported = given(values).filter(|gate| !gate.is_supported());
    unsupported.map(|gate| format!("feature gate {} is not supported and has no effect", gate.name)).collect()
}
