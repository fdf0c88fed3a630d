//! Whether one workload is to be restarted.

use std::sync::Arc;

use binnacle_api::hold::Cause;
use binnacle_api::json::Lenient;
use binnacle_api::keys;
use serde_json::Value;

use super::blocker::{Blocker, Selection};
use super::change::{Change, intent};
use super::mark::{Mark, Terms};
use super::workload::is_rolled_out;
use crate::fleet::{Evidence, State, WorkloadId};
use crate::pod::Plan;
use crate::rollback::Hold;

/// What a survey has found out about a workload's pods.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub state: State,
    /// The plan for its template.
    pub plan: &'a Plan,
    pub evidence: &'a [Arc<Evidence>],
    /// How a pod is failing, if an injection may be the cause.
    pub failure: Option<Cause>,
    /// All the holds of the cluster.
    pub holds: &'a [Hold],
}

/// What decides whether a workload is restarted.
#[derive(Debug, Default)]
pub struct Candidate {
    /// A digest of what a restart is meant to bring about.
    pub intent: String,
    /// What a restart would bring, or what the one under way brings.
    pub changes: Vec<Change>,
    /// What its mark says, if it has one.
    pub earlier: Option<EarlierRestart>,
    needs_restart: bool,
    blocker: Option<Blocker>,
}

/// How far the restart that marked a workload has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EarlierRestart {
    /// It has not been seen to its end, so it is watched and not repeated.
    Unfinished,
    /// It was for another plan, and may have left the workload down.
    Superseded,
    /// Its rollout is over, and the pods still need a restart.
    Uncured,
}

/// A workload that a run is to restart, or whose restart it is to see to its end.
#[derive(Clone, Debug)]
pub struct Target {
    pub id: WorkloadId,
    pub(super) intent: String,
    pub(super) changes: Vec<Change>,
    pub(super) earlier: Option<EarlierRestart>,
}

impl Target {
    /// Whether it had a restart that was to be seen to its end.
    pub fn is_unfinished(&self) -> bool {
        self.earlier == Some(EarlierRestart::Unfinished)
    }
}

impl Candidate {
    /// Reads a workload. `workload` is `None` for a kind that cannot be restarted.
    pub fn new(workload: Option<&Value>, findings: Findings<'_>) -> Self {
        let mut candidate = Self {
            intent: intent(findings.plan),
            changes: Change::all_for(findings.plan, findings.evidence),
            earlier: None,
            needs_restart: findings.state.needs_restart(),
            blocker: Some(Blocker::UnsupportedKind),
        };
        let Some(workload) = workload else { return candidate };
        candidate.earlier = Mark::of(workload).map(|mark| candidate.progress_of(&mark, workload));
        candidate.blocker = candidate.first_blocker(workload, findings);
        if candidate.is_unfinished() {
            candidate.changes = Terms::of(workload, findings.plan).changes;
        }
        candidate
    }

    /// The same candidate. If its kind cannot be restarted, the reason says what to do for that kind.
    pub fn with_advice_for(self, id: &WorkloadId) -> Self {
        let is_unsupported = self.blocker == Some(Blocker::UnsupportedKind);
        if is_unsupported { Self { blocker: Some(Blocker::of_kind(id)), ..self } } else { self }
    }

    /// Whether it has a restart that is to be seen to its end.
    pub fn is_unfinished(&self) -> bool {
        self.earlier == Some(EarlierRestart::Unfinished)
    }

    /// Why it is left alone although it needs a restart, if it is picked in this way.
    pub fn blocker(&self, selection: Selection) -> Option<&Blocker> {
        let is_wanted = self.needs_restart && !self.is_unfinished();
        self.blocker.as_ref().filter(|blocker| is_wanted && blocker.applies_to(selection))
    }

    /// Whether it gets a restart, if it is picked in this way.
    pub fn is_due(&self, selection: Selection) -> bool {
        self.needs_restart && !self.is_unfinished() && self.blocker(selection).is_none()
    }

    /// What a run keeps of it.
    pub fn target(&self, id: &WorkloadId) -> Target {
        Target { id: id.clone(), intent: self.intent.clone(), changes: self.changes.clone(), earlier: self.earlier }
    }

    fn progress_of(&self, mark: &Mark, workload: &Value) -> EarlierRestart {
        if mark.intent.as_ref() != Some(&self.intent) {
            EarlierRestart::Superseded
        } else if self.needs_restart && is_rolled_out(workload) {
            EarlierRestart::Uncured
        } else {
            EarlierRestart::Unfinished
        }
    }

    /// Those that naming the workload does not lift come first.
    fn first_blocker(&self, workload: &Value, findings: Findings<'_>) -> Option<Blocker> {
        let Findings { plan, evidence, holds, .. } = findings;
        let namespace = workload["metadata"]["namespace"].text();
        Blocker::of_controller(workload)
            .or_else(|| Blocker::of_holds(&self.changes, plan, holds))
            .or_else(|| Blocker::of_deletion(namespace, &self.changes, plan, evidence))
            .or_else(|| Blocker::of_downtime(workload))
            .or_else(|| {
                if self.earlier == Some(EarlierRestart::Uncured) {
                    Some(Blocker::Uncured)
                } else if !is_rolled_out(workload) && !self.is_down_by_injection(workload, findings.failure) {
                    Some(Blocker::Unready)
                } else {
                    None
                }
            })
    }

    /// Whether a restart is the likely cure for an unready workload. A crash alone may be the application's own.
    fn is_down_by_injection(&self, workload: &Value, failure: Option<Cause>) -> bool {
        // A mark that is a mere claim has no annotation.
        let was_restarted = workload["metadata"]["annotations"][keys::REPAIRING].is_string();
        was_restarted
            || failure.is_some_and(Cause::is_in_added_container)
            || (failure.is_some() && self.changes.is_empty())
    }
}
