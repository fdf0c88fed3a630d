//! What a survey keeps of each workload for repair, and the rules by which a policy acts on that.

use serde_json::Value;

use super::blockers::{Blocker, Blockers};
use super::workload::{intent, is_marked, is_rolled_out};
use crate::fleet::State;
use crate::pod::Plan;

/// What decides whether a workload is restarted.
#[derive(Debug)]
pub struct Candidate {
    /// A digest of what a restart is meant to bring about.
    pub intent: String,
    /// Why it must not be restarted, if there is a reason.
    pub blockers: Blockers,
    /// Whether a restart with this intent began, and was not seen to succeed.
    pub is_unconfirmed: bool,
    needs_restart: bool,
    is_rolled_out: bool,
}

impl Candidate {
    /// Reads a workload in a given state. `workload` is `None` for a kind that cannot be restarted.
    pub fn new(workload: Option<&Value>, plan: &Plan, state: State) -> Self {
        let intent = intent(plan);
        let blockers = match workload {
            Some(workload) => Blockers::of(workload, &intent),
            None => Blockers::always(Blocker::UnsupportedKind),
        };
        Self {
            blockers,
            is_unconfirmed: workload.is_some_and(|workload| is_marked(workload, &intent)),
            needs_restart: state.needs_restart(),
            is_rolled_out: workload.is_some_and(is_rolled_out),
            intent,
        }
    }

    /// Whether a policy's repair may have to restart it, unmark it or halt for it.
    pub fn concerns_repair(&self) -> bool {
        self.needs_restart || self.is_unconfirmed
    }

    /// Whether a policy's repair restarts it, unless that repair is halted.
    pub fn is_due(&self) -> bool {
        self.needs_restart && self.blockers.in_bulk.is_none()
    }

    /// Whether an unconfirmed restart has succeeded after all, so that its mark can come off.
    pub fn has_recovered(&self) -> bool {
        self.is_unconfirmed && self.is_rolled_out && !self.needs_restart
    }

    /// Whether it halts a policy's repair. What broke or failed to fix one workload would do the same to the next.
    pub fn halts_repair(&self) -> bool {
        self.is_unconfirmed && !self.has_recovered()
    }
}
