//! What a survey keeps of pods, from when it lists them until it reaches their workload.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_plan::fleet::{Evidence, WorkloadId};
use binnacle_plan::pod::{Owner, Plan, PodJson, UnreadablePod};

use crate::cluster::authorship::Additions;

/// How many workloads are searched for equal evidence to share.
const SHARING_SEARCH_LIMIT: usize = 16;

/// The pods of one workload.
#[derive(Default)]
pub struct Pods {
    pub count: usize,
    /// Each distinct evidence once. It is shared between workloads, since most have the same.
    pub evidence: Vec<Arc<Evidence>>,
    pub sample: Sample,
    /// For a workload that has no template to plan for: the plan for its first pod.
    pub plan: Option<Box<Plan>>,
}

/// What a workload's pods tell of its next pod, beyond the template. It is empty if there are no pods.
#[derive(Default)]
pub struct Sample {
    /// The name of its first pod.
    pub name: String,
    /// The direct owner of that pod, such as a ReplicaSet.
    pub owner: Option<Owner>,
    /// What other webhooks added to its newest pod.
    pub additions: Additions,
}

/// The pods that have been listed, and not yet taken for a row.
#[derive(Default)]
pub struct PodsByWorkload(HashMap<WorkloadId, Pods>);

impl PodsByWorkload {
    /// Adds a pod to those of its workload, and returns them. `text` is what `pod` was read from.
    pub fn add(&mut self, workload: WorkloadId, pod: &PodJson<'_>, text: &str) -> Result<&mut Pods, UnreadablePod> {
        let evidence = self.shared(Evidence::of(pod)?);
        let pods = self.0.entry(workload).or_default();
        if pods.count == 0 {
            pods.sample.name = pod.metadata.name.to_string();
            pods.sample.owner = pod.metadata.owner_references.first().cloned();
        }
        pods.count += 1;
        pods.sample.additions.observe(pod, text);
        if !pods.evidence.contains(&evidence) {
            pods.evidence.push(evidence);
        }
        Ok(pods)
    }

    fn shared(&self, evidence: Evidence) -> Arc<Evidence> {
        let mut known = self.0.values().take(SHARING_SEARCH_LIMIT).flat_map(|pods| &pods.evidence);
        match known.find(|known| ***known == evidence) {
            Some(equal) => equal.clone(),
            None => Arc::new(evidence),
        }
    }

    /// Removes and returns the pods of one workload, which may be none.
    pub fn take(&mut self, workload: &WorkloadId) -> Pods {
        self.0.remove(workload).unwrap_or_default()
    }

    /// Removes and returns all but the pods of one namespace.
    pub fn take_outside(&mut self, namespace: Option<&str>) -> Vec<(WorkloadId, Pods)> {
        self.0.extract_if(|id, _| Some(id.namespace.as_str()) != namespace).collect()
    }
}
