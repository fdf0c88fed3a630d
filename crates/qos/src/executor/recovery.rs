//! Opens an executor, and settles the writes that a killed agent left in doubt.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use binnacle_api::node_audit::Outcome;

use super::audit::{Audit, Log};
use super::conflicts::Conflicts;
use super::decide::{Settlement, settle};
use super::error::Error;
use super::failures::Failures;
use super::originals::Originals;
use super::state::Executor;
use super::systemd::Systemd;

/// How to open an [`Executor`].
pub struct Options {
    /// The folder for the saved originals and the audit.
    pub state: PathBuf,
    /// The node's name, for the records.
    pub node: String,
    /// Whether this is a dry run, in which nothing is written, saved or restored. Records then go only to `log`.
    pub dry_run: bool,
    /// A function that gets each record once.
    pub log: Log,
}

impl Executor {
    /// Locks the state folder, and settles what an earlier run left in doubt.
    pub fn open(Options { state, node, dry_run, log }: Options) -> Result<Self, Error> {
        let originals = if dry_run { Originals::default() } else { Originals::open(&state)? };
        let audit = if dry_run { Audit::log_only(log) } else { Audit::open(&state, log)? };
        let mut executor = Self {
            node,
            originals,
            audit,
            systemd: Systemd::default(),
            dry_run: dry_run.then(HashMap::new),
            failures: Failures::default(),
            conflicts: Conflicts::default(),
            unsupported: HashSet::new(),
            was_blocked: false,
        };
        executor.recover();
        Ok(executor)
    }

    /// Adds the records that an earlier run may have missed. The audit takes no ID twice, so none is repeated.
    fn recover(&mut self) {
        for (path, entry) in self.originals.iter_mut() {
            let Some(mut intent) = entry.intent.take() else { continue };
            let live = entry.knob.read(path).ok().filter(|_| entry.is_same_file(path));
            match settle(entry.knob, &intent, live.map(|live| live.value)) {
                Settlement::Written => entry.ours.clone_from(&intent.after),
                Settlement::NotWritten => continue,
                Settlement::Unknown => intent.outcome = Outcome::Unknown,
            }
            self.audit.add(intent);
        }
        for record in self.originals.take_unrecorded() {
            self.audit.add(record);
        }
        // A full disk must not prevent a start, since restoring comes next.
        drop(self.save());
    }
}
