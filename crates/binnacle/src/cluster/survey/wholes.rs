//! Gathers the parts of each workload, until all of its namespace has been read.

use std::collections::HashMap;

use binnacle_plan::RolloutKind;
use binnacle_plan::fleet::WorkloadId;

use super::row::Row;

/// The row of one template's pods.
pub struct Part {
    /// Their outermost owner.
    pub whole: WorkloadId,
    /// For the Deployment of a Knative revision, when it was made. These timestamps sort as text.
    pub revision_created: Option<String>,
    pub row: Row,
}

/// The parts of the workloads that may have more.
#[derive(Default)]
pub struct Wholes(HashMap<WorkloadId, Vec<Part>>);

impl Wholes {
    /// Keeps a part. If it is all of its workload, as most are, it returns the row instead.
    pub fn add(&mut self, part: Part) -> Option<Row> {
        // A Rollout can have further parts: the Jobs of its analyses, and the ReplicaSets of its experiments.
        if part.whole == part.row.id && RolloutKind::named(&part.whole.kind).is_some() {
            return Some(part.row);
        }
        self.0.entry(part.whole.clone()).or_default().push(part);
        None
    }

    /// Takes out a row for each workload.
    pub fn take(&mut self) -> impl Iterator<Item = Row> {
        self.0.drain().filter_map(|(id, mut parts)| {
            // Knative keeps the Deployments of old revisions, which say nothing of the Service once they have no pods.
            let latest = parts.iter().filter_map(|part| part.revision_created.clone()).max();
            parts
                .retain(|part| part.row.pods > 0 || part.revision_created.is_none() || part.revision_created == latest);
            Row::of_parts(id, parts.into_iter().map(|part| part.row).collect())
        })
    }
}
