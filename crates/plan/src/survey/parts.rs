//! The row of a workload that has several templates, such as a CronJob with two Jobs or a controller's Deployments.
//!
//! Each template's pods are a part with a row of its own. People and policies see the whole, and repair acts on parts.

use std::cmp::Reverse;

use super::row::Row;
use crate::fleet::{Coverage, Verdicts, WorkloadId};
use crate::repair::Candidate;

impl<Sample: Default> Row<Sample> {
    /// The row of a workload, which is in the worst state of any of its parts. `None` if there are none.
    pub fn of_parts(id: WorkloadId, mut parts: Vec<Self>) -> Option<Self> {
        if matches!(&parts[..], [only] if only.id == id) {
            return parts.pop();
        }
        parts.sort_by(|a, b| a.id.cmp(&b.id));
        for part in parts.iter_mut().filter(|part| part.id != id) {
            part.part_of = Some(Box::new(id.clone()));
        }
        let worst = parts.iter().min_by_key(|part| Reverse(part.state))?;
        let detail = if parts.len() > 1 && !worst.detail.is_empty() {
            format!("{}: {}", worst.id.kubectl_name(), worst.detail)
        } else {
            worst.detail.clone()
        };
        Some(Self {
            id,
            state: worst.state,
            detail,
            cause: worst.cause.clone(),
            image: worst.image.clone(),
            pods: parts.iter().map(|part| part.pods).sum(),
            injections: parts.iter().flat_map(|part| part.injections.iter().copied()).collect(),
            coverage: Coverage::union(parts.iter().map(|part| &part.coverage)),
            holds: parts.iter().flat_map(|part| part.holds.iter().cloned()).collect(),
            failures: parts.iter().flat_map(|part| part.failures.iter().cloned()).collect(),
            verdicts: Verdicts::union(parts.iter().map(|part| &part.verdicts)),
            telemetry: parts.iter().map(|part| &part.telemetry).max_by_key(|proof| proof.weight())?.clone(),
            repair: Candidate::default(),
            sample: Sample::default(),
            part_of: None,
            parts,
        })
    }
}

impl<Sample> Row<Sample> {
    /// The rows that each have one template: its parts, or else itself.
    pub fn templates(&self) -> &[Self] {
        if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts }
    }

    /// As [`Row::templates`], but it takes them.
    pub fn into_templates(self) -> Vec<Self> {
        if self.parts.is_empty() { vec![self] } else { self.parts }
    }

    /// How messages name it, such as `Deployment shop/main-web of Database shop/main`.
    pub fn title(&self) -> String {
        match &self.part_of {
            Some(whole) => format!("{} of {whole}", self.id),
            None => self.id.to_string(),
        }
    }
}
