//! NodePolicy: how a node holds back its batch work. A control that is left out is off.
//!
//! The doc comments on the types and their fields become the CRD's descriptions. Plain comments do not.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::crd_parts::{Column, cluster_scoped_crd};
use crate::json::Lenient;
use crate::policy::Labels;
use crate::schema::{self, Findings};

/// The group and version of a NodePolicy.
pub const API_VERSION: &str = crate::policy::API_VERSION;
/// Its kind.
pub const KIND: &str = "NodePolicy";
/// Its name in URLs.
pub const PLURAL: &str = "nodepolicies";

// A NodePolicy's spec.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Labels of the nodes. The default is all nodes.
    pub node_selector: Labels,
    /// A node follows one policy: the one with the highest priority, and then the first by name.
    pub priority: i32,
    /// Makes batch pods yield to all other pods at once. They use all the CPU that those leave.
    pub latency_protection: Option<LatencyProtection>,
    /// Limits the CPU of BestEffort pods to what the others leave.
    pub cpu_suppression: Option<Suppression>,
    /// Marks BestEffort pods with cpu.idle, so that the scheduler takes their CPUs for free ones.
    pub cpu_idle: bool,
    /// Lets containers with a CPU limit spend quota that they saved earlier.
    pub cpu_burst: Option<Burst>,
    /// Evicts best-effort pods while the node is short of memory.
    pub memory_eviction: Option<MemoryEviction>,
    /// Evicts best-effort pods that suppression has starved for long.
    pub cpu_eviction: Option<CpuEviction>,
    /// Sets memory.min, memory.low and memory.high from pods' requests. Needs cgroup v2.
    pub memory_protection: Classes<Protection>,
    /// Shares of the last-level cache and of memory bandwidth.
    pub resctrl: Classes<Shares>,
    /// Sets vm.min_free_kbytes to this many ten-thousandths of the node's memory.
    #[schemars(range(min = 1, max = 1000))]
    pub min_free_kbytes_factor: Option<u32>,
    /// Sets vm.watermark_scale_factor.
    #[schemars(range(min = 10, max = 400))]
    pub watermark_scale_factor: Option<u32>,
}

impl Spec {
    /// Whether BestEffort pods are to be idle for good. `latencyProtection` sets the same files, and lifts them for its floor.
    pub fn makes_best_effort_idle(&self) -> bool {
        let is_implied = self.cpu_suppression.as_ref().is_some_and(|each| each.policy == Mechanism::IdleQuota);
        (self.cpu_idle || is_implied) && self.latency_protection.is_none()
    }
}

// The settings of `latencyProtection`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LatencyProtection {
    /// Labels of the batch pods, in any QoS class. BestEffort pods and Koordinator's BE are batch too, and essential pods never are.
    pub batch_pods: Option<Labels>,
    /// The share of the CPUs that batch pods keep together while the others want them all. The default is 5.
    #[schemars(range(min = 0, max = 20))]
    pub min_percent: u32,
}

impl Default for LatencyProtection {
    fn default() -> Self {
        Self { batch_pods: None, min_percent: 5 }
    }
}

// How the limit is put on the BestEffort class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mechanism {
    #[default]
    IdleQuota,
    CfsQuota,
    Cpuset,
}

// The settings of `cpuSuppression`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Suppression {
    /// idleQuota, the default, is a quota with a long period over idle pods, which costs services no latency. The others are cfsQuota and cpuset.
    pub policy: Mechanism,
    /// The share of the CPUs that all work together may use, not counting pinned CPUs. The default is 65.
    #[schemars(range(min = 0, max = 100))]
    pub threshold_percent: u32,
    /// The share that BestEffort pods keep whatever the others use, at most thresholdPercent. They always keep 0.02 cores, or one CPU.
    #[schemars(range(min = 0, max = 100))]
    pub min_percent: u32,
    /// How long there must be room before the limit is raised. The default is 10.
    #[schemars(range(min = 2, max = 600))]
    pub hold_seconds: u32,
}

impl Default for Suppression {
    fn default() -> Self {
        Self { policy: Mechanism::default(), threshold_percent: 65, min_percent: 0, hold_seconds: 10 }
    }
}

// The settings of `cpuBurst`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Burst {
    /// Of the limit. The default is 100, the most that the kernel takes.
    #[schemars(range(min = 1, max = 100))]
    pub percent: u32,
}

impl Default for Burst {
    fn default() -> Self {
        Self { percent: 100 }
    }
}

// The settings of `memoryEviction`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MemoryEviction {
    /// The node's working set, as a share of its memory without huge pages. The default is 70.
    #[schemars(range(min = 1, max = 100))]
    pub threshold_percent: u32,
    /// Eviction goes on until use is below this. The default is 2 under the threshold.
    #[schemars(range(min = 0, max = 99))]
    pub lower_percent: Option<u32>,
    /// Evict only pods with the label koordinator.sh/qosClass=BE.
    pub labelled_only: bool,
}

impl Default for MemoryEviction {
    fn default() -> Self {
        Self { threshold_percent: 70, lower_percent: None, labelled_only: false }
    }
}

// The settings of `cpuEviction`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CpuEviction {
    /// The pods starve while their limit is at most this share of what they ask for. The default is 20.
    #[schemars(range(min = 1, max = 60))]
    pub satisfaction_percent: u32,
    /// And while they use at least this share of the limit. The default is 90.
    #[schemars(range(min = 0, max = 100))]
    pub usage_percent: u32,
    /// For how long. The default is 300.
    #[schemars(range(min = 1, max = 86400))]
    pub window_seconds: u32,
    /// Evict only pods with the label koordinator.sh/qosClass=BE.
    pub labelled_only: bool,
}

impl Default for CpuEviction {
    fn default() -> Self {
        Self { satisfaction_percent: 20, usage_percent: 90, window_seconds: 300, labelled_only: false }
    }
}

/// By QoS class. A pod's label koordinator.sh/qosClass wins over its class: LSE and LSR, LS, BE.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Classes<T: Default> {
    pub guaranteed: Option<T>,
    pub burstable: Option<T>,
    pub best_effort: Option<T>,
}

impl<T: Default> Classes<T> {
    /// Whether no class has a setting, so that the control is off.
    pub fn is_empty(&self) -> bool {
        self.guaranteed.is_none() && self.burstable.is_none() && self.best_effort.is_none()
    }
}

// One class's settings of `memoryProtection`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Protection {
    /// Of the request, for memory.min. 0 leaves it alone.
    #[schemars(range(min = 0, max = 100))]
    pub min_percent: u32,
    /// Of the request, for memory.low.
    #[schemars(range(min = 0, max = 100))]
    pub low_percent: u32,
    /// Of the way from the request to the limit, or to the node's memory, for memory.high.
    #[schemars(range(min = 0, max = 100))]
    pub throttling_percent: u32,
}

// One class's settings of `resctrl`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Shares {
    /// Where the class's cache ways start. The default is 0.
    #[schemars(range(min = 0, max = 99))]
    pub cache_start_percent: u32,
    /// Where they end. The default is 100.
    #[schemars(range(min = 1, max = 100))]
    pub cache_end_percent: u32,
    /// The default is 100.
    #[schemars(range(min = 1, max = 100))]
    pub bandwidth_percent: u32,
}

impl Default for Shares {
    fn default() -> Self {
        Self { cache_start_percent: 0, cache_end_percent: 100, bandwidth_percent: 100 }
    }
}

/// A rule that one field of a mapping must be below another.
struct Ordered {
    /// The mapping's path in the spec.
    path: &'static str,
    lower: &'static str,
    upper: &'static str,
    upper_default: u64,
}

const fn cache_range(path: &'static str) -> Ordered {
    Ordered { path, lower: "cacheStartPercent", upper: "cacheEndPercent", upper_default: 100 }
}

const ORDERED: [Ordered; 4] = [
    Ordered { path: "memoryEviction", lower: "lowerPercent", upper: "thresholdPercent", upper_default: 70 },
    cache_range("resctrl.guaranteed"),
    cache_range("resctrl.burstable"),
    cache_range("resctrl.bestEffort"),
];
const NEEDS_SUPPRESSION: &str = "cpuEviction needs cpuSuppression, since only that starves pods";
const SELECTS_ALL: &str = "must name a label, or every pod would be batch work; leave it out to select no more pods";
/// What is wrong with a floor above the threshold.
pub const FLOOR_TOO_HIGH: &str = "must not be above the threshold, or the limit would always be the floor";

static SPEC_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<Spec>);

/// Checks a spec as the CRD would at admission, apart from the floor. The findings' paths start within the spec.
pub fn check(spec: &mut Value) -> Findings {
    let mut findings = schema::conform(spec, &SPEC_SCHEMA);
    // A misspelt control would be off without a word.
    findings.errors.append(&mut findings.warnings);
    for Ordered { path, lower, upper, upper_default } in ORDERED {
        let parent = path.split('.').fold(&*spec, |parent, key| &parent[key]);
        if parent[lower].as_u64().is_some_and(|lower| lower >= parent[upper].as_u64().unwrap_or(upper_default)) {
            findings.error(&format!("{path}.{lower}"), format!("must be below {upper}"));
        }
    }
    let batch_pods = &spec["latencyProtection"]["batchPods"];
    let names_no_label =
        batch_pods["matchLabels"].fields().next().is_none() && batch_pods["matchExpressions"].items().is_empty();
    if batch_pods.is_object() && names_no_label {
        findings.error("latencyProtection.batchPods", SELECTS_ALL);
    }
    if !spec["cpuEviction"].is_null() && spec["cpuSuppression"].is_null() {
        findings.error("cpuEviction", NEEDS_SUPPRESSION);
    }
    findings
}

/// The CustomResourceDefinition.
pub fn crd() -> Value {
    let mut spec = SPEC_SCHEMA.clone();
    for Ordered { path, lower, upper, upper_default } in ORDERED {
        let rule = format!("!has(self.{lower}) || self.{lower} < (has(self.{upper}) ? self.{upper} : {upper_default})");
        let parent = path.split('.').fold(&mut spec, |parent, key| &mut parent["properties"][key]);
        parent["x-kubernetes-validations"] =
            json!([{"rule": rule, "message": format!("{lower} must be below {upper}")}]);
    }
    let threshold = Suppression::default().threshold_percent;
    spec["properties"]["cpuSuppression"]["x-kubernetes-validations"] = json!([{
        "rule": format!("!has(self.minPercent) || self.minPercent <= (has(self.thresholdPercent) ? self.thresholdPercent : {threshold})"),
        "message": format!("minPercent {FLOOR_TOO_HIGH}"),
    }]);
    spec["properties"]["latencyProtection"]["properties"]["batchPods"]["x-kubernetes-validations"] = json!([{
        "rule": "(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
        "message": SELECTS_ALL,
    }]);
    spec["x-kubernetes-validations"] =
        json!([{"rule": "!has(self.cpuEviction) || has(self.cpuSuppression)", "message": NEEDS_SUPPRESSION}]);
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase()});
    let priority = Column { name: "Priority", data_type: "integer", path: ".spec.priority" };
    cluster_scoped_crd(names, &[priority], &spec, None)
}
