//! What the executor holds, and the questions that it answers from that.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use binnacle_api::node_audit::{Action, Control, Outcome, Record, Target};
use rustix::io::Errno;

use super::audit::{self, Audit};
use super::conflicts::Conflicts;
use super::failures::Failures;
use super::originals::Originals;
use super::systemd::Systemd;
use crate::desired::Rationale;
use crate::knob::{Content, Knob, Value};

/// Makes files hold their desired values, restores them afterwards, and audits each change.
///
/// Its methods are in five files of `executor/`:
///
/// - `recovery.rs` opens it, and settles what a killed agent left in doubt.
/// - `reconcile.rs` applies desired values, and restores files.
/// - `write.rs` carries out the changes that `reconcile.rs` has gathered.
/// - `eviction.rs` audits an eviction.
/// - `state.rs` answers questions about files, and has the helpers that the others share.
pub struct Executor {
    /// The node's name, for the records.
    pub(super) node: String,
    pub(super) originals: Originals,
    pub(super) audit: Audit,
    pub(super) systemd: Systemd,
    /// In a dry run, what the files would hold. Otherwise `None`.
    pub(super) dry_run: Option<HashMap<PathBuf, Content>>,
    pub(super) failures: Failures,
    pub(super) conflicts: Conflicts,
    /// The features that have had their warning.
    pub(super) unsupported: HashSet<String>,
    /// Whether a change was held back, because its original could not be saved.
    pub(super) was_blocked: bool,
}

/// Whether an error means that a file is gone, as when its cgroup was removed.
pub(super) fn has_vanished(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || Errno::from_io_error(error) == Some(Errno::NODEV)
}

impl Executor {
    /// What a file holds, or would hold in a dry run.
    pub fn read(&self, knob: Knob, path: &Path) -> io::Result<Content> {
        match self.dry_run.as_ref().and_then(|files| files.get(path)) {
            Some(simulated) => Ok(simulated.clone()),
            None => knob.read(path),
        }
    }

    /// What a file held before the guard changed it, or holds if the guard has not.
    pub fn original(&self, knob: Knob, path: &Path) -> Option<Value> {
        match self.originals.current(path) {
            Some(entry) => knob.parse(&entry.original),
            None => Some(knob.read(path).ok()?.value),
        }
    }

    /// What a file holds, or its original while it holds our value.
    ///
    /// Unlike [`Executor::original`], this follows others' changes.
    pub fn without_our_change(&self, knob: Knob, path: &Path) -> Option<Value> {
        let live = knob.read(path).ok()?;
        match self.originals.get(path) {
            Some(entry) if entry.ours == live.text && entry.is_same_file(path) => knob.parse(&entry.original),
            _ => Some(live.value),
        }
    }

    /// Whether the guard has changed another file of this kind in the folder of `file`, or below it.
    pub fn has_changed_below(&self, knob: Knob, file: &Path) -> bool {
        let Some(folder) = file.parent() else { return false };
        self.originals.iter().any(|(path, entry)| entry.knob == knob && path != file && path.starts_with(folder))
    }

    /// How many files are not yet restored.
    pub fn changed_files(&self) -> usize {
        self.originals.count()
    }

    /// Logs that a feature cannot work on this node, once for each feature.
    pub fn warn_unsupported(&mut self, feature: &str, why: impl Display) {
        let is_new = self.unsupported.insert(feature.into());
        if is_new {
            tracing::warn!(control = feature, "unsupported on this node: {why}");
        }
    }

    /// Saves the originals, and with them the records that the database has not taken.
    pub(super) fn save(&mut self) -> io::Result<()> {
        self.originals.save(self.audit.flush())
    }

    /// A record of something done, with a new ID and the present time.
    pub(super) fn record(&self, control: &Control, action: Action, target: &Target, rationale: &Rationale) -> Record {
        audit::stamped(Record {
            node: self.node.clone(),
            control: control.clone(),
            action,
            outcome: Outcome::Done,
            target: target.clone(),
            reason: rationale.reason.clone(),
            affected: rationale.affected.clone(),
            protects: rationale.protects.clone(),
            ..Record::default()
        })
    }

    /// Notes that a file has failed. That is recorded once for each error.
    pub(super) fn fail(&mut self, path: &Path, record: Record, error: impl Display) {
        let error = error.to_string();
        let is_new = self.failures.note(path, &error);
        if is_new {
            self.audit.add(audit::stamped(Record { outcome: Outcome::Failed, error: Some(error), ..record }));
        }
    }
}
