//! Adds up a survey's rows, and decides from them each policy's status and repair.

use std::collections::BTreeSet;

use binnacle_api::policy::{Policy, Status};
use k8s_openapi::jiff::Timestamp;

use super::agenda::{Agenda, Lane, Outcomes};
use super::row::Row;
use crate::Settings;
use crate::admission::policy::unmet_need;
use crate::fleet::{Totals, WorkloadId};
use crate::repair::Target;

/// A survey that is being added up. Its rows may come in any order, and none is kept.
pub struct Tally<'a> {
    policies: Vec<Account<'a>>,
    outcomes: &'a Outcomes,
    has_inventory: bool,
    summary: Summary<'a>,
}

/// The sums for one policy.
struct Account<'a> {
    policy: &'a Policy,
    counts: Status,
    agenda: Agenda,
}

/// What is kept of a whole survey.
#[derive(Default)]
pub struct Summary<'a> {
    /// The number of workloads in each state.
    pub totals: Totals,
    pub policies: Vec<PolicySummary<'a>>,
    /// The workloads that have the mark of a restart, whoever made it.
    pub marked: Vec<WorkloadId>,
    /// Those of the workloads with an outcome that are marked, or still need a restart.
    pub unsettled: BTreeSet<WorkloadId>,
}

/// What a survey comes to for one policy.
pub struct PolicySummary<'a> {
    pub policy: &'a Policy,
    /// The status that it should have.
    pub status: Status,
    /// The runs of its repair that may start.
    pub runs: Vec<(Lane, Vec<Target>)>,
}

impl<'a> Tally<'a> {
    /// An empty tally for the cluster's policies.
    pub fn new(policies: &'a [Policy], outcomes: &'a Outcomes, settings: &Settings) -> Self {
        let account = |policy| Account { policy, counts: Status::default(), agenda: Agenda::default() };
        let policies = policies.iter().map(account).collect();
        Self { policies, outcomes, has_inventory: settings.inventory, summary: Summary::default() }
    }

    /// Counts a workload.
    pub fn add<Sample>(&mut self, row: &Row<Sample>) {
        self.summary.totals.add(row.state);
        for Account { policy, counts, .. } in &mut self.policies {
            row.coverage.count(policy.name(), row.state, counts);
        }
        row.templates().iter().for_each(|part| self.add_for_repair(part));
    }

    /// Takes note of a workload, or of a part of one, as something that may be restarted.
    fn add_for_repair<Sample>(&mut self, row: &Row<Sample>) {
        let last = self.outcomes.get(&row.id);
        let is_marked = row.repair.earlier.is_some();
        if is_marked {
            self.summary.marked.push(row.id.clone());
        }
        if last.is_some() && (is_marked || row.state.needs_restart()) {
            self.summary.unsettled.insert(row.id.clone());
        }
        for Account { policy, agenda, .. } in &mut self.policies {
            if policy.repairs() && row.coverage.belongs_to(policy.name()) {
                agenda.add(policy, row, last);
            }
        }
    }

    /// Ends the tally. The time decides whose windows are open.
    pub fn finish(self, now: Timestamp) -> Summary<'a> {
        let close = |Account { policy, counts, agenda }| {
            let mut status = Status { observed_generation: policy.generation(), ..counts };
            let runs = agenda.finish(policy, &mut status, now);
            if let Some(need) = unmet_need(policy, self.has_inventory) {
                status.message = need;
            }
            PolicySummary { policy, status, runs }
        };
        Summary { policies: self.policies.into_iter().map(close).collect(), ..self.summary }
    }
}
