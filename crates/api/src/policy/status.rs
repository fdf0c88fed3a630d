//! A policy's status, and the view of a stored policy by which the leader keeps it.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::window::Window;
use crate::json::Lenient;
use crate::{Injection, duration};

// The `status` of a policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    /// Workloads for which the policy decides, or in preview would.
    pub matched: u32,
    /// Those of them whose pods all have what it asks for. Always 0 in preview.
    pub injected: u32,
    /// Those for which something is refused, or in preview would be.
    pub refused: u32,
    /// What must be enabled for the policy to work, or what the operator's repair waits for, if anything.
    pub message: String,
    /// The workload that a restart did not cure, and a digest of what the restart was for.
    pub restarted: String,
    /// The first few workloads that need a restart and that the operator's repair leaves alone, each with the reason.
    pub skipped: Vec<String>,
}

/// A stored policy, as far as the operator reads it outside the injector.
///
/// It leaves out most of the spec, so a policy that the injector cannot read still gets a status.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    metadata: Metadata,
    spec: Switches,
    /// The stored status. It is `None` if it is absent or unreadable, so that it gets written anew.
    #[serde(deserialize_with = "readable_status")]
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    generation: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Switches {
    languages: Value,
    preview: bool,
    repair: bool,
    repair_soak: Option<String>,
    /// It is read only when it is needed, so that a malformed one stops nothing but this policy's repair.
    repair_window: Value,
}

fn readable_status<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Status>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(deserializer)?).ok())
}

impl Policy {
    /// The policy's name.
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// The number that the API server raises with each edit of the spec.
    pub fn generation(&self) -> i64 {
        self.metadata.generation
    }

    /// Whether it only reports what it would do.
    pub fn is_preview(&self) -> bool {
        self.spec.preview
    }

    /// Whether it leaves each container's language to the inventory.
    pub fn is_auto(&self) -> bool {
        self.spec.languages.texts().any(|name| name == Injection::Auto.name())
    }

    /// Whether the operator restarts this policy's workloads. A policy in preview changes nothing.
    pub fn repairs(&self) -> bool {
        self.spec.repair && !self.spec.preview
    }

    /// How long each wave of its repair must stay up, if it says.
    pub fn soak(&self) -> Option<Duration> {
        duration::parse(self.spec.repair_soak.as_deref()?)
    }

    /// Its window for repairs, if it has a readable one.
    pub fn window(&self) -> Option<Window> {
        Window::deserialize(&self.spec.repair_window).ok()
    }

    /// How long it is until a wave of its repair may start. `None` if its window is malformed, and so never opens.
    pub fn window_opens_in(&self, now: Timestamp) -> Option<Duration> {
        if self.spec.repair_window.is_null() { Some(Duration::ZERO) } else { self.window()?.opens_in(now) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_repairs_if_it_opts_in_and_is_not_in_preview() {
        for (spec, repairs) in [
            (json!({}), false),
            (json!({"repair": true}), true),
            (json!({"repair": true, "preview": true}), false),
            (json!({"repair": true, "languages": ["of a later release"]}), true),
        ] {
            assert_eq!(Policy::deserialize(json!({"spec": spec})).unwrap().repairs(), repairs, "{spec}");
        }
    }

    #[test]
    fn an_unreadable_status_counts_as_none() {
        for (policy, status) in [
            (json!({}), None),
            (json!({"status": {"matched": u64::MAX}}), None),
            (json!({"status": {"matched": 2}}), Some(Status { matched: 2, ..Status::default() })),
        ] {
            assert_eq!(Policy::deserialize(&policy).unwrap().status, status, "{policy}");
        }
    }
}
