//! What a policy selects, and what it asks for.

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use super::labels::Labels;
use super::window::Window;
use crate::{Injection, Language, schema};

/// The pattern of a reference to a resource: `name`, `namespace/name`, or nothing.
pub const REFERENCE: &str = "^(([a-z0-9-]+/)?[a-z0-9.-]+)?$";
/// The pattern of a workload's name in a selector, which may end in `*`.
pub const NAME_OR_PREFIX: &str = "^[a-z0-9.-]*[*]?$";
/// The pattern of a duration, such as `90s` or `1h30m`.
pub const DURATION: &str = "^([0-9]+(ms|s|m|h))+$";
/// What is wrong with a list of languages that has `auto` and more.
pub const AUTO_STANDS_ALONE: &str = "auto picks each container's language, so it must be the only entry";

/// The schema of [`Spec`], as the CRD has it.
pub static SPEC_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Spec>);

// The `spec` of a policy.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["selector"]))]
pub struct Spec {
    /// The pods to act on. An empty one selects all outside the system namespaces.
    pub selector: Selector,
    /// A pod that any of these selects is left out.
    pub exclude: Vec<Selector>,
    /// The agents to inject, or only `auto` for the one that fits each container, which needs the inventory.
    #[schemars(schema_with = "languages_schema")]
    pub languages: Vec<LanguageChoice>,
    /// The containers that get them. The default is the pod's default container, or with `auto` all of them.
    pub containers: Vec<String>,
    /// As `name` or `namespace/name`. The default is the only one in the pod's namespace.
    #[schemars(pattern(REFERENCE))]
    pub instrumentation: String,
    /// A sidecar collector, as `name` or `namespace/name`.
    #[schemars(pattern(REFERENCE))]
    pub sidecar: String,
    /// Of overlapping policies the highest wins, and then the first by name.
    pub priority: i32,
    /// Only report what the policy would do.
    pub preview: bool,
    /// Let the operator restart this policy's missed, stale and unwanted workloads.
    pub repair: bool,
    /// How long each wave of repairs must stay up before the next starts, such as 90s. The default is 1m.
    #[schemars(pattern(DURATION))]
    pub repair_soak: Option<String>,
    /// When a wave of repairs may start. The default is at any time.
    pub repair_window: Option<Window>,
}

/// An entry of a policy's `languages`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LanguageChoice {
    /// The language that the inventory has found in each container.
    Auto,
    /// This language.
    #[serde(untagged)]
    Named(Language),
}

impl LanguageChoice {
    /// What the entry asks for.
    pub fn injection(self) -> Injection {
        match self {
            Self::Auto => Injection::Auto,
            Self::Named(language) => Injection::Agent(language),
        }
    }
}

fn languages_schema(_: &mut SchemaGenerator) -> Schema {
    let names = Vec::from_iter(Language::ALL.map(Language::name).into_iter().chain([Injection::Auto.name()]));
    json_schema!({
        "type": "array",
        "items": {"type": "string", "enum": names},
        "x-kubernetes-validations": [{"rule": "size(self) == 1 || !('auto' in self)", "message": AUTO_STANDS_ALONE}],
    })
}

/// Every field that is set must match. A list may not be empty, which would select everything.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    /// Names of namespaces. A system namespace is selected only by being named here.
    #[schemars(length(min = 1))]
    pub namespaces: Vec<String>,
    /// Labels of the pod's namespace.
    pub namespace_selector: Labels,
    /// Labels of the pod.
    pub pod_selector: Labels,
    /// One of these must be an owner of the pod.
    #[schemars(length(min = 1))]
    pub workloads: Vec<Workload>,
}

// A pattern for the workloads that a selector matches.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workload {
    /// Such as Deployment or CronJob. The default is any.
    pub kind: String,
    /// A name, or a prefix followed by `*`. The default is any.
    #[schemars(pattern(NAME_OR_PREFIX))]
    pub name: String,
}
