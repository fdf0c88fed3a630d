//! Evictions are audited as writes are: an intent first, and one record after.

use binnacle_api::node_audit::{Record, Target, action, outcome};

use super::{Executor, Why, audit};

/// Why an eviction is not known to have happened.
#[derive(Debug)]
pub enum NotEvicted {
    Refused(String),
    /// No answer came, so the pod may be going.
    InDoubt(String),
}

impl Executor {
    /// Runs `evict`, and records that. A pod's refusal is recorded once for each cause. True unless the pod is staying.
    pub fn evict(
        &mut self,
        control: &str,
        target: &Target,
        why: &Why,
        evict: impl FnOnce(bool) -> Result<(), NotEvicted>,
    ) -> bool {
        let record = audit::stamped(self.record(control, action::EVICT, target, why));
        self.ledger.state.unrecorded = self.audit.flush();
        self.ledger.state.unrecorded.push(Record { outcome: outcome::UNKNOWN.into(), ..record.clone() });
        // Memory pressure does not wait for room on the disk.
        drop(self.ledger.save());
        let evicted = evict(self.imagined.is_some());
        match &evicted {
            Ok(()) => self.audit.add(Record {
                outcome: if self.imagined.is_some() { outcome::DRY_RUN } else { outcome::DONE }.into(),
                ..record
            }),
            Err(NotEvicted::InDoubt(error)) => {
                self.audit.add(Record { outcome: outcome::UNKNOWN.into(), error: Some(error.clone()), ..record })
            }
            Err(NotEvicted::Refused(error)) if self.audit.is_new_refusal(target, error) => {
                self.audit.add(Record { outcome: outcome::FAILED.into(), error: Some(error.clone()), ..record })
            }
            Err(_) => {}
        }
        self.save();
        !matches!(evicted, Err(NotEvicted::Refused(_)))
    }
}
