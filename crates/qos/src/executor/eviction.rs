//! Evictions are audited as writes are: an intent first, and one record after.

use binnacle_api::node_audit::{Action, Control, Outcome, Record, Target};

use super::state::Executor;
use crate::desired::Rationale;

/// Why an eviction is not known to have happened.
#[derive(Debug)]
pub enum NotEvicted {
    /// The API server has refused it, for this cause.
    Refused(String),
    /// No answer came, so the pod may be going.
    InDoubt(String),
}

impl Executor {
    /// Calls `evict`, with true in a dry run, and records the result. True unless the pod is known to stay.
    ///
    /// A pod's refusal is recorded once for each cause.
    pub fn evict(
        &mut self,
        control: &Control,
        target: &Target,
        rationale: &Rationale,
        evict: impl FnOnce(bool) -> Result<(), NotEvicted>,
    ) -> bool {
        let record = self.record(control, Action::Evict, target, rationale);
        // If the agent is killed during the call, the next start adds this record.
        let mut unrecorded = self.audit.flush();
        unrecorded.push(Record { outcome: Outcome::Unknown, ..record.clone() });
        // Memory pressure does not wait for room on the disk.
        drop(self.originals.save(unrecorded));

        let is_dry_run = self.dry_run.is_some();
        let result = evict(is_dry_run);
        let is_going = !matches!(result, Err(NotEvicted::Refused(_)));
        match result {
            Ok(()) if is_dry_run => self.audit.add(Record { outcome: Outcome::DryRun, ..record }),
            Ok(()) => self.audit.add(record),
            Err(NotEvicted::InDoubt(error)) => {
                self.audit.add(Record { outcome: Outcome::Unknown, error: Some(error), ..record });
            }
            Err(NotEvicted::Refused(error)) => {
                self.audit.add_refusal(Record { outcome: Outcome::Failed, error: Some(error), ..record });
            }
        }
        drop(self.save());
        is_going
    }
}
