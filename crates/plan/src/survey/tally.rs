//! Adds up a survey's rows, and decides from them each policy's status and repair.

use binnacle_api::policy::{Policy, Status};

use super::row::Row;
use crate::fleet::Totals;

/// A survey that is being added up. Its rows may come in any order.
pub struct Tally<'a, Sample>(Summary<'a, Sample>);

/// What is kept of a whole survey.
pub struct Summary<'a, Sample> {
    /// The number of workloads in each state.
    pub totals: Totals,
    policies: &'a [Policy],
    /// The counts of each policy, in the order of `policies`.
    counts: Vec<Status>,
    /// Only the rows that a repair may need, so that a large fleet takes little memory.
    rows: Vec<Row<Sample>>,
}

impl<'a, Sample> Tally<'a, Sample> {
    /// An empty tally for the cluster's policies.
    pub fn new(policies: &'a [Policy]) -> Self {
        let counts = vec![Status::default(); policies.len()];
        Self(Summary { totals: Totals::default(), policies, counts, rows: Vec::new() })
    }

    /// Counts a workload, and keeps its row if a repair may need it.
    pub fn add(&mut self, mut row: Row<Sample>) {
        let Summary { totals, policies, counts, rows } = &mut self.0;
        totals.add(row.state);
        for (policy, counts) in policies.iter().zip(counts) {
            row.coverage.count(policy.name(), row.state, counts);
        }
        // `kubectl rollout undo` takes the mark off a Deployment, so the policy keeps a copy.
        let key = row.restart_key();
        let mut statuses = policies.iter().filter_map(|policy| policy.status.as_ref());
        if statuses.any(|status| status.restarted == key) {
            row.repair.is_unconfirmed = true;
        }
        if row.repair.concerns_repair() && policies.iter().any(Policy::repairs) {
            rows.push(row);
        }
    }

    /// Ends the tally. The summary gives workloads in the order of their IDs.
    pub fn finish(mut self) -> Summary<'a, Sample> {
        self.0.rows.sort_by(|a, b| a.id.cmp(&b.id));
        self.0
    }
}

impl<Sample> Summary<'_, Sample> {
    /// Each policy, with the status that it should have.
    pub fn desired_statuses(&self) -> impl Iterator<Item = (&Policy, Status)> {
        self.policies.iter().zip(&self.counts).map(|(policy, counts)| (policy, self.desired_status(policy, counts)))
    }

    /// A policy's workloads whose restart has succeeded after all, so that their marks can come off.
    pub fn recovered(&self, policy: &Policy) -> Vec<&Row<Sample>> {
        self.rows_of(policy).filter(|row| row.repair.has_recovered()).collect()
    }

    /// The workloads that a policy's repair restarts. There are none while an earlier restart halts it.
    pub fn due(&self, policy: &Policy) -> Vec<&Row<Sample>> {
        if self.halting_row(policy).is_some() {
            return Vec::new();
        }
        self.rows_of(policy).filter(|row| row.repair.is_due()).collect()
    }

    fn desired_status(&self, policy: &Policy, counts: &Status) -> Status {
        let mut status = Status { observed_generation: policy.generation(), ..counts.clone() };
        if policy.repairs()
            && let Some(row) = self.halting_row(policy)
        {
            status.restarted = row.restart_key();
            status.message = format!("repair is halted: {} was restarted, and is not both ready and current", row.id);
        }
        status
    }

    /// The workloads that a policy decides for, or did when their pods were made.
    fn rows_of(&self, policy: &Policy) -> impl Iterator<Item = &Row<Sample>> {
        self.rows.iter().filter(move |row| row.coverage.belongs_to(policy.name()))
    }

    /// The first workload that halts a policy's repair.
    fn halting_row(&self, policy: &Policy) -> Option<&Row<Sample>> {
        self.rows_of(policy).find(|row| row.repair.halts_repair())
    }
}
