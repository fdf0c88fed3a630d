//! Compares desired values with the files, and gathers the changes that are due.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use binnacle_api::node_audit::{Action, Control, Outcome, Record};

use super::conflicts::{self, Conflicts};
use super::decide::{Decision, Facts, Restoration, decide, decide_restoration};
use super::state::{Executor, has_vanished};
use super::write::Change;
use crate::desired::{Desired, Rationale};
use crate::knob::Content;

/// A control's changed files that no planner asks for any more.
#[derive(Default)]
struct Unwanted {
    /// Those that can be restored at once.
    ready: Vec<PathBuf>,
    /// Those that must wait for another file.
    waiting: Vec<Waiting>,
}

struct Waiting {
    path: PathBuf,
    /// The file that has to be restored first.
    blocker: PathBuf,
}

impl Executor {
    /// Makes the files hold the desired values, and restores the control's other files for `restore_reason`.
    pub fn apply(&mut self, control: &Control, desired: Vec<Desired>, restore_reason: &str) {
        self.originals.adopt_inherited(control);
        let Unwanted { ready, mut waiting } = self.unwanted(control, &desired);

        let mut changes: Vec<Change> = ready.iter().filter_map(|path| self.restoration(path, restore_reason)).collect();
        changes.extend(desired.into_iter().filter_map(|desired| self.change_for(control, desired)));
        self.execute(control, changes);

        waiting.retain(|file| self.originals.get(&file.blocker).is_none());
        let changes = waiting.iter().filter_map(|file| self.restoration(&file.path, restore_reason)).collect();
        self.execute(control, changes);

        self.forget_stale_notes();
    }

    /// Makes the files hold the desired values, and leaves the control's other files as they are.
    pub fn apply_partly(&mut self, control: &Control, desired: Vec<Desired>) {
        let changes = desired.into_iter().filter_map(|desired| self.change_for(control, desired)).collect();
        self.execute(control, changes);
    }

    /// Restores every changed file. True if none is left.
    pub fn restore_all(&mut self, reason: &str) -> bool {
        self.retry_now();
        // Throttles come first, in case the time to stop runs out.
        let mut controls = self.originals.controls_where(|entry| entry.knob.is_throttle());
        controls.extend(self.originals.controls_where(|entry| !entry.knob.is_throttle()));
        for control in &controls {
            self.apply(control, Vec::new(), reason);
        }
        drop(self.save());
        self.changed_files() == 0
    }

    /// Restores everything if a change was held back for lack of a saved original.
    ///
    /// A limit that cannot be raised any more must not stay.
    pub fn restore_if_blocked(&mut self) {
        let was_blocked = std::mem::take(&mut self.was_blocked);
        if was_blocked && self.changed_files() > 0 {
            self.restore_all("the state folder cannot be written");
        }
    }

    /// Gives files that have failed, or were left to another writer, another try at once.
    pub fn retry_now(&mut self) {
        self.conflicts = Conflicts::default();
        self.failures.retry_now();
    }

    fn unwanted(&self, control: &Control, desired: &[Desired]) -> Unwanted {
        let wanted: HashSet<&Path> = desired.iter().map(|desired| desired.path.as_path()).collect();
        let mut unwanted = Unwanted::default();
        for (path, entry) in self.originals.iter() {
            if entry.control != *control || wanted.contains(path.as_path()) {
                continue;
            }
            match entry.knob.restored_after(path) {
                None => unwanted.ready.push(path.clone()),
                Some(blocker) if wanted.contains(blocker.as_path()) => {}
                Some(blocker) => unwanted.waiting.push(Waiting { path: path.clone(), blocker }),
            }
        }
        unwanted
    }

    /// The write that a desired value calls for, if it calls for one.
    fn change_for(&mut self, control: &Control, mut desired: Desired) -> Option<Change> {
        let live = match self.read(desired.knob, &desired.path) {
            Ok(live) => live,
            Err(error) => {
                self.report_unreadable(control, &desired, &error);
                return None;
            }
        };
        if desired.knob.only_grows() {
            desired.value = desired.value.widened_by(&live.value);
        }
        // The look-up costs a system call, and most files are right already.
        let saved = if live.value == desired.value { None } else { self.originals.current(&desired.path) };
        let now = Instant::now();
        let decision = decide(&Facts {
            desired: &desired.value,
            live: &live,
            saved,
            has_failed: self.failures.contains(&desired.path),
            is_kubelets: desired.knob.is_kubelets(&desired.target),
            is_rewritten: desired.knob.is_rewritten_each_minute(&desired.target),
            conflict: self.conflicts.standing(&desired.path, now),
        });

        let ours = &saved.map(|entry| entry.ours.clone()).unwrap_or_default();
        match decision {
            Decision::AlreadySet | Decision::AlreadyRounded | Decision::AlreadyYielded => None,
            Decision::Set => Some(Change { action: Action::Set, desired, live }),
            Decision::ReapplyOverKubelet => Some(reapplication(desired, live, ours)),
            Decision::ReapplyQuietly => {
                // The saved original and our value both stay as they are, so a kill at any point here leaves no doubt.
                let written = self.systemd.write(desired.knob, &desired.path, &desired.value, &live.text);
                // If that fails, the usual way tries again and records the error.
                written.is_err().then_some(Change { action: Action::Reapply, desired, live })
            }
            Decision::Reapply => {
                self.conflicts.count(&desired.path, now);
                Some(reapplication(desired, live, ours))
            }
            Decision::Yield => {
                self.conflicts.count(&desired.path, now);
                let change = reapplication(desired, live, ours);
                let record = self.record_of(control, &change, change.live.text.clone());
                self.audit.add(Record { outcome: Outcome::Yielded, error: Some(conflicts::why_yielded()), ..record });
                None
            }
        }
    }

    fn report_unreadable(&mut self, control: &Control, desired: &Desired, error: &io::Error) {
        let Desired { path, knob, target, rationale, .. } = desired;
        if !has_vanished(error) {
            let record = self.record(control, Action::Set, target, rationale);
            self.fail(path, Record { file: path.display().to_string(), ..record }, error);
            return;
        }
        // A file that is missing from a cgroup that still exists is one that this kernel lacks.
        let is_missing_from_cgroup = path.with_file_name("cgroup.procs").exists() && !path.exists();
        if is_missing_from_cgroup || knob.is_sysctl(target) {
            self.warn_unsupported(control.as_str(), format_args!("there is no {}", path.display()));
        }
    }

    /// The write that restores a file. A file that needs none is forgotten, unless it is to be looked at again.
    fn restoration(&mut self, path: &Path, reason: &str) -> Option<Change> {
        let entry = self.originals.get(path)?;
        let live = match self.read(entry.knob, path) {
            Ok(live) if entry.is_same_file(path) => live,
            Err(error) if !has_vanished(&error) => {
                tracing::warn!(file = %path.display(), %error, "it cannot be read, so it is not restored yet");
                return None;
            }
            // Its cgroup is gone, or is another one of the same name.
            _ => {
                self.originals.remove(path);
                return None;
            }
        };
        match decide_restoration(entry, &live.value) {
            Restoration::Write(value) => {
                let rationale = Arc::new(Rationale {
                    reason: reason.into(),
                    affected: entry.affected.clone(),
                    protects: Vec::new(),
                });
                let desired =
                    Desired { path: path.into(), knob: entry.knob, value, target: entry.target.clone(), rationale };
                return Some(Change { action: Action::Restore, desired, live });
            }
            Restoration::AlreadyOriginal => {
                // It may have been restored directly, and systemd would put our value back until it is told.
                let is_in_step = self.dry_run.is_some() || self.systemd.catch_up(entry.knob, path, &live.value);
                if is_in_step {
                    self.originals.remove(path);
                }
            }
            Restoration::ChangedByOther => {
                tracing::warn!(file = %path.display(), holds = live.text, original = entry.original, "not restored, since someone else has changed it");
                self.originals.remove(path);
            }
            Restoration::OriginalDamaged => {}
        }
        None
    }

    /// Drops what is noted of cgroups that are gone, and of conflicts that are over.
    fn forget_stale_notes(&mut self) {
        let has_folder = |path: &Path| path.parent().is_some_and(Path::exists);
        self.failures.retain(has_folder);
        if let Some(files) = &mut self.dry_run {
            files.retain(|path, _| has_folder(path));
        }
        self.conflicts.forget_old(Instant::now());
    }
}

/// The write of a desired value to a file that someone else has changed from `ours`.
fn reapplication(mut desired: Desired, live: Content, ours: &str) -> Change {
    desired.rationale = Arc::new(Rationale {
        reason: format!("someone else changed it from {ours:?}; {}", desired.rationale.reason),
        ..Rationale::clone(&desired.rationale)
    });
    Change { action: Action::Reapply, desired, live }
}
