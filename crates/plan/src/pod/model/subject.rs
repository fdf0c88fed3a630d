//! What the caller hands to the injector.

use serde::{Deserialize, Serialize};

use super::input::{Owner, PodJson};

/// The pod to plan for.
pub struct Subject<'a> {
    /// The name of its namespace, which the pod's own metadata may lack.
    pub namespace: &'a str,
    /// The pod, or a workload's pod template.
    pub pod: &'a PodJson<'a>,
    /// The workload that holds it, if it is a template.
    pub template_of: Option<Workload>,
}

/// A workload whose pod template is planned in place of a pod.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    /// The workload itself, as the owner of its pods.
    pub owner: Owner,
    /// The workload's own owner.
    pub parent: Option<Owner>,
    /// The owners that its controller will put between it and its pods, as far as selectors and holds can name them.
    pub inner_owners: Vec<Owner>,
    /// The names of a StatefulSet's claim templates, which become volumes of its pods.
    pub claim_names: Vec<String>,
}
