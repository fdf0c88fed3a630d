//! What a survey keeps of pods, from when it lists them until it reaches their workload.

use std::collections::HashMap;
use std::sync::Arc;

use binnacle_plan::fleet::{Evidence, PreloadedPod, Running, WorkloadId};
use binnacle_plan::health::PodHealth;
use binnacle_plan::pod::{Owner, Plan, PodJson, UnreadablePod};
use binnacle_plan::rollback::Hold;
use k8s_openapi::jiff::Timestamp;

use crate::cluster::authorship::Additions;
use crate::cluster::inventory::Reports;

/// How many workloads are searched for equal evidence to share.
const SHARING_SEARCH_LIMIT: usize = 16;

/// The pods of one workload.
#[derive(Default)]
pub struct Pods {
    pub running: Running,
    pub sample: Sample,
    /// For a workload that has no template to plan for: the plan for its first pod.
    pub plan: Option<Box<Plan>>,
    /// The workload that their holds name, if that is another than the one that they are gathered under.
    pub held_as: Option<Box<WorkloadId>>,
    /// The pod whose log is to be read, if the survey reads logs.
    pub to_read: Option<Box<PreloadedPod>>,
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
pub struct PodsByWorkload<'a> {
    pods: HashMap<WorkloadId, Pods>,
    holds: &'a [Hold],
    reports: Reports<'a>,
    reads_logs: bool,
}

impl<'a> PodsByWorkload<'a> {
    /// An empty collection for a cluster that has these holds.
    pub fn new(holds: &'a [Hold], reports: Reports<'a>, reads_logs: bool) -> Self {
        Self { pods: HashMap::new(), holds, reports, reads_logs }
    }

    /// Adds a pod to those of its workload, and returns them. `text` is what `pod` was read from.
    pub async fn add(
        &mut self,
        workload: WorkloadId,
        pod: &PodJson<'_>,
        text: &str,
    ) -> Result<&mut Pods, UnreadablePod> {
        let evidence = self.shared(Evidence::of(pod)?);
        let health = PodHealth::read(text);
        // Each Job is a part of its own, and a hold is for all the Jobs of a CronJob.
        let held_as = (workload.kind == "Job").then(|| Box::new(health.workload().clone()));
        let pods = self.pods.entry(workload).or_default();
        if pods.running.count == 0 {
            pods.held_as = held_as;
            pods.sample.name = pod.metadata.name.to_string();
            pods.sample.owner = pod.metadata.owner_references.first().cloned();
        }
        pods.sample.additions.observe(pod, text);
        if let Some(preloaded) = PreloadedPod::of(text, &evidence) {
            pods.running.verdicts.add_forecasts(&preloaded);
            if self.reads_logs && preloaded.has_better_log_than(pods.to_read.as_deref()) {
                pods.to_read = Some(Box::new(preloaded));
            }
        }
        pods.running.add(evidence, health, self.holds, Timestamp::now());
        self.reports.add_pod(&pod.metadata.namespace, text, &mut pods.running.telemetry).await;
        Ok(pods)
    }

    fn shared(&self, evidence: Evidence) -> Arc<Evidence> {
        let mut known = self.pods.values().take(SHARING_SEARCH_LIMIT).flat_map(|pods| &pods.running.evidence);
        match known.find(|known| ***known == evidence) {
            Some(equal) => equal.clone(),
            None => Arc::new(evidence),
        }
    }

    /// Removes and returns the pods of one workload, which may be none.
    pub fn take(&mut self, workload: &WorkloadId) -> Pods {
        self.pods.remove(workload).unwrap_or_default()
    }

    /// Removes and returns all but the pods of one namespace.
    pub fn take_outside(&mut self, namespace: Option<&str>) -> Vec<(WorkloadId, Pods)> {
        self.pods.extract_if(|id, _| Some(id.namespace.as_str()) != namespace).collect()
    }
}
