//! Evictions are audited as writes are: an intent first, and one record after.

use binnacle_api::node_audit::{Action, Control, Outcome, Record, Target};

use super::state::Executor;
use crate::desired::{EvictionOutcome, Rationale};

/// Whether an eviction is to take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvictionMode {
    /// The pod is to go.
    Real,
    /// The API server is only to say whether it would evict the pod.
    DryRun,
}

impl EvictionMode {
    /// Whether the pod is to stay, whatever the answer.
    pub fn is_dry_run(self) -> bool {
        self == Self::DryRun
    }
}

/// Why an eviction is not known to have happened.
#[derive(Debug)]
pub enum NotEvicted {
    /// The API server has refused it, for this cause.
    Refused(String),
    /// No answer came, so the pod may be going.
    InDoubt(String),
}

impl Executor {
    /// Calls `evict`, and records the result.
    ///
    /// A pod's refusal is recorded once for each cause.
    pub fn evict(
        &mut self,
        control: &Control,
        target: &Target,
        rationale: &Rationale,
        evict: impl FnOnce(EvictionMode) -> Result<(), NotEvicted>,
    ) -> EvictionOutcome {
        let record = self.record(control, Action::Evict, target, rationale);
        // If the agent is killed during the call, the next start adds this record.
        let mut unrecorded = self.audit.flush();
        unrecorded.push(Record { outcome: Outcome::Unknown, ..record.clone() });
        // Memory pressure does not wait for room on the disk.
        drop(self.originals.save(unrecorded));

        let mode = if self.dry_run.is_some() { EvictionMode::DryRun } else { EvictionMode::Real };
        let result = evict(mode);
        let outcome = match result {
            Ok(()) | Err(NotEvicted::InDoubt(_)) => EvictionOutcome::Going,
            Err(NotEvicted::Refused(_)) => EvictionOutcome::Refused,
        };
        match result {
            Ok(()) if mode.is_dry_run() => self.audit.add(Record { outcome: Outcome::DryRun, ..record }),
            Ok(()) => self.audit.add(record),
            Err(NotEvicted::InDoubt(error)) => {
                self.audit.add(Record { outcome: Outcome::Unknown, error: Some(error), ..record });
            }
            Err(NotEvicted::Refused(error)) => {
                self.audit.add_refusal(Record { outcome: Outcome::Failed, error: Some(error), ..record });
            }
        }
        drop(self.save());
        outcome
    }
}
