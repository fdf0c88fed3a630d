//! The identity of a workload.

use std::fmt;

use binnacle_api::json::Lenient;
use compact_str::CompactString;
use serde::Serialize;
use serde_json::Value;

use crate::pod::Owner;

/// Names a workload: a Deployment, a Job, a bare Pod, or any other owner of pods.
///
/// The operator keeps one for each injected pod, so short names are held in place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct WorkloadId {
    pub namespace: CompactString,
    pub kind: CompactString,
    pub name: CompactString,
}

impl WorkloadId {
    /// The ID of an object. The kind is given apart, because the items of a list do not state theirs.
    pub fn of(kind: &str, workload: &Value) -> Self {
        let metadata = &workload["metadata"];
        Self { namespace: metadata["namespace"].text().into(), kind: kind.into(), name: metadata["name"].text().into() }
    }

    /// The ID of an owner of pods in a namespace.
    pub fn of_owner(namespace: &str, owner: &Owner) -> Self {
        Self { namespace: namespace.into(), kind: owner.workload_kind().into(), name: owner.name.as_str().into() }
    }

    /// Whether its pods are those of Jobs.
    pub fn runs_jobs(&self) -> bool {
        matches!(self.kind.as_str(), "Job" | "CronJob" | "ScaledJob")
    }

    /// The name as kubectl takes it, such as `deployment/cart`.
    pub fn kubectl_name(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}
