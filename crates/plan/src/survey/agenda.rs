//! What one policy's repair has to do, and what it waits for.

use std::collections::BTreeMap;
use std::time::Duration;

use binnacle_api::policy::{Policy, Status};
use k8s_openapi::jiff::Timestamp;

use super::row::Row;
use crate::fleet::{State, WorkloadId};
use crate::repair::{Blocker, DEFAULT_PARALLEL, EarlierRestart, Outcome, Selection, Target};

/// The most workloads that a policy's status names as skipped.
const MAX_SKIPPED: usize = 10;

/// How the leader's last try at each of some workloads ended. It only adds words to the policies' status.
pub type Outcomes = BTreeMap<WorkloadId, Outcome>;

/// One of the two runs that a policy's repair can have at a time. Neither waits for the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The workloads that are to get something.
    Changes,
    /// The workloads that are only to lose something, as after an opt-out.
    Removals,
}

/// The sorts of thing that a policy's status can report, with the most pressing first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Stopped,
    Halted,
    Restarted,
    OutsideWindow,
    Behind,
    Skipped,
}

/// The repair of one policy, as far as the rows so far tell. It keeps little of each, and nothing of most.
#[derive(Default)]
pub(super) struct Agenda {
    changes: Vec<Target>,
    removals: Vec<Target>,
    /// Whether a workload's restart for a change is unfinished or was in vain. The next might go the same way.
    is_halted: bool,
    unfinished_removals: usize,
    /// The most pressing report. Of equals it is the first as text, so the order of the rows does not matter.
    report: Option<(Urgency, String)>,
    /// The first of the uncured workloads, as `status.restarted` names it.
    uncured: Option<String>,
    skipped: BTreeMap<WorkloadId, String>,
    skipped_count: usize,
}

impl Agenda {
    /// Takes one of the policy's workloads, and how the leader's last try at it ended.
    pub fn add<Sample>(&mut self, policy: &Policy, row: &Row<Sample>, last: Option<&Outcome>) {
        let (id, candidate) = (&row.id, &row.repair);
        let is_removal = candidate.changes.is_empty();
        let is_on_record = || policy.status.as_ref().is_some_and(|status| status.restarted == row.restart_key());
        if candidate.is_unfinished() {
            self.is_halted |= !is_removal;
            self.unfinished_removals += usize::from(is_removal);
            match last {
                Some(outcome @ (Outcome::Failed(_) | Outcome::Error(_))) => {
                    self.report(
                        Urgency::Halted,
                        format!("repair is halted until {id} is up or is opted out: {outcome}"),
                    );
                }
                Some(outcome @ Outcome::AgentBroken(_)) => {
                    self.report(
                        Urgency::Halted,
                        format!("repair is halted until the agent is mended: {id} was {outcome}"),
                    );
                }
                _ => self.report(Urgency::Restarted, format!("repair waits for {id}, which was restarted, to stay up")),
            }
        } else if candidate.earlier == Some(EarlierRestart::Uncured) || (row.state.needs_restart() && is_on_record()) {
            self.is_halted |= !is_removal;
            self.uncured = self.uncured.take().into_iter().chain([row.restart_key()]).min();
            let command = format!("binnacle repair -n {} {}", id.namespace, id.kubectl_name());
            let state = row.state.name();
            self.report(
                Urgency::Halted,
                format!("repair is halted: {id} was restarted, and is still {state}; `{command}` tries again"),
            );
        } else if row.state == State::Withheld {
            self.report(Urgency::Stopped, format!("repair is stopped for {id}: {}", row.detail));
        } else if let Some(blocker) = candidate.blocker(Selection::InBulk) {
            match blocker {
                Blocker::Stopped(_) => self.report(Urgency::Stopped, format!("repair waits: {blocker}")),
                Blocker::Unready | Blocker::ResourceGone { .. } => {
                    self.report(Urgency::Skipped, format!("repair skips {id}: {blocker}"));
                }
                _ => {}
            }
            self.skip(id, blocker.to_string());
        } else if candidate.is_due(Selection::InBulk) {
            match last {
                Some(Outcome::LeftAlone(reason)) => self.skip(id, reason.to_string()),
                Some(Outcome::Error(error)) => self.skip(id, error.clone()),
                Some(behind @ Outcome::Behind(_)) => self.report(Urgency::Behind, format!("repair {behind}")),
                _ => {}
            }
            let targets = if is_removal { &mut self.removals } else { &mut self.changes };
            targets.push(candidate.target(id));
        }
    }

    /// Completes the policy's status, and gives the runs that may start at this time.
    pub fn finish(mut self, policy: &Policy, status: &mut Status, now: Timestamp) -> Vec<(Lane, Vec<Target>)> {
        let mut runs = Vec::new();
        if !self.is_halted {
            runs.push((Lane::Changes, std::mem::take(&mut self.changes)));
        }
        // One stuck opt-out must not keep back the next, but a cluster that can start no pod must not lose them all.
        if self.unfinished_removals < DEFAULT_PARALLEL.into() {
            runs.push((Lane::Removals, std::mem::take(&mut self.removals)));
        }
        runs.retain(|(_, targets)| !targets.is_empty());
        if !runs.is_empty() && policy.window_opens_in(now) != Some(Duration::ZERO) {
            runs.clear();
            let window = policy.window().map_or("which is malformed".into(), |window| window.to_string());
            self.report(Urgency::OutsideWindow, format!("repair waits for its window, {window}"));
        }

        status.message = self.report.map(|(_, message)| message).unwrap_or_default();
        status.restarted = self.uncured.unwrap_or_default();
        status.skipped = self.skipped.iter().map(|(id, reason)| format!("{id}: {reason}")).collect();
        if self.skipped_count > MAX_SKIPPED {
            status.skipped.push(format!("and {} more", self.skipped_count - MAX_SKIPPED));
        }
        runs
    }

    fn report(&mut self, urgency: Urgency, message: String) {
        self.report = self.report.take().into_iter().chain([(urgency, message)]).min();
    }

    fn skip(&mut self, id: &WorkloadId, reason: String) {
        self.skipped_count += 1;
        self.skipped.insert(id.clone(), reason);
        if self.skipped.len() > MAX_SKIPPED {
            self.skipped.pop_last();
        }
    }
}
