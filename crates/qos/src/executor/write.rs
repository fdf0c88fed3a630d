//! Carries out changes: saves the originals and the intents, writes the files, and records what happened.

use std::io;
use std::path::Path;

use binnacle_api::node_audit::{Action, Control, Outcome, Record};

use super::order::{PlannedWrite, Transition, in_order};
use super::state::{Executor, has_vanished};
use crate::desired::Desired;
use crate::knob::{Content, Knob, Value};

/// One file that is due to be changed.
pub struct Change {
    /// What the audit calls the change.
    pub action: Action,
    /// The value to end with.
    pub desired: Desired,
    /// What the file holds. A change can take two writes, and the text follows them.
    pub live: Content,
}

impl Executor {
    /// Makes the changes, in an order that the kernel takes. A file that has just failed is left for a later tick.
    pub(super) fn execute(&mut self, control: &Control, mut changes: Vec<Change>) {
        changes.retain(|change| self.failures.may_try(&change.desired.path));
        let transitions: Vec<Transition<'_>> = changes
            .iter()
            .map(|Change { desired, live, .. }| Transition {
                path: &desired.path,
                from: &live.value,
                to: &desired.value,
            })
            .collect();
        let passes = in_order(&transitions);
        self.run_pass(control, &passes.widening, &mut changes);
        self.run_pass(control, &passes.narrowing, &mut changes);
        if self.originals.is_dirty() || self.audit.has_backlog() {
            drop(self.save());
        }
    }

    /// The record of a write that would leave a change's file with the text `after`.
    pub(super) fn record_of(&self, control: &Control, change: &Change, after: String) -> Record {
        let Desired { path, target, rationale, .. } = &change.desired;
        let record = self.record(control, change.action.clone(), target, rationale);
        Record { file: path.display().to_string(), before: change.live.text.clone(), after, ..record }
    }

    /// Saves the intents of all the writes at once, and then makes each write.
    fn run_pass(&mut self, control: &Control, writes: &[PlannedWrite], changes: &mut [Change]) {
        if writes.is_empty() {
            return;
        }
        let mut intents = Vec::with_capacity(writes.len());
        for PlannedWrite { index, value } in writes {
            let change = &changes[*index];
            let intent = self.record_of(control, change, change.desired.knob.format(value, &change.live.text));
            self.originals.intend(&change.desired.path, change.desired.knob, &intent);
            intents.push(intent);
        }
        let saved = self.save();

        for (PlannedWrite { index, value }, intent) in writes.iter().zip(intents) {
            let Change { action, desired, live } = &mut changes[*index];
            match &saved {
                // A restore loses nothing if it is not saved, and must work on a full disk.
                Err(error) if *action != Action::Restore => {
                    self.was_blocked = true;
                    self.fail(&desired.path, intent, format_args!("its original cannot be saved: {error}"));
                }
                _ => {
                    if let Some(text) = self.write(desired.knob, &desired.path, value, intent) {
                        live.text = text;
                    }
                }
            }
            self.originals.conclude(&desired.path, self.systemd.is_unreachable());
        }
    }

    /// Writes one file and records that. It gives the text that the file then holds, unless the write has failed.
    fn write(&mut self, knob: Knob, path: &Path, value: &Value, mut record: Record) -> Option<String> {
        let asked = record.after.clone();
        if let Some(files) = &mut self.dry_run {
            files.insert(path.into(), Content { value: value.clone(), text: asked.clone() });
            record.outcome = Outcome::DryRun;
        } else {
            if let Err(error) = self.write_or_substitute(knob, path, value, &record.before) {
                let is_cgroup_gone = has_vanished(&error) && !path.exists() && !knob.creates_its_path();
                if !is_cgroup_gone {
                    self.fail(path, record, error);
                }
                return None;
            }
            // The kernel rounds some values.
            if let Ok(written) = knob.read(path) {
                record.after = written.text;
            }
        }

        self.failures.clear(path);
        let after = record.after.clone();
        if let Some(entry) = self.originals.get_mut(path) {
            entry.ours.clone_from(&after);
            entry.asked = asked;
        }
        if record.before != after {
            self.audit.add(record);
        }
        Some(after)
    }

    /// Writes a value, or else one that means the same. That then stands for the file's original.
    fn write_or_substitute(&mut self, knob: Knob, path: &Path, value: &Value, current: &str) -> io::Result<()> {
        let Err(error) = self.systemd.write(knob, path, value, current) else { return Ok(()) };
        let Some(source) = knob.substitute_for(value, path) else { return Err(error) };
        let substitute = knob.read(&source)?;
        knob.write(path, &substitute.value, current)?;
        if let Some(entry) = self.originals.get_mut(path) {
            entry.original = substitute.text;
        }
        Ok(())
    }
}
