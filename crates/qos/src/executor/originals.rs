//! The saved originals: what each changed file held before, and what was written to it.

mod entry;
mod stored;

use std::path::{Path, PathBuf};

use binnacle_api::node_audit::{Action, Control, Record, Target};

pub use self::entry::Entry;
use self::stored::State;
pub use self::stored::{ORIGINALS_FILE, has_leftovers};
use super::error::Error;
use super::quirks::SideEffect;
use super::state_folder::StateFolder;
use crate::knob::Knob;
use crate::node::subfolders;

/// An entry for each file that is not yet restored. The default is kept only in memory, for a dry run.
#[derive(Default)]
pub struct Originals {
    state: State,
    folder: Option<StateFolder>,
    is_dirty: bool,
}

impl Originals {
    /// Locks the state folder, and reads what an earlier run has saved there.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let folder = StateFolder::lock(path)?;
        let state = State::load(path)?;
        folder.reserve_room();
        Ok(Self { state, folder: Some(folder), is_dirty: false })
    }

    /// Writes the entries to the state folder, with the records that the audit may still lack.
    pub fn save(&mut self, unrecorded: Vec<Record>) -> std::io::Result<()> {
        self.state.unrecorded = unrecorded;
        if let Some(folder) = &self.folder {
            folder.replace(ORIGINALS_FILE, &serde_json::to_vec(&self.state)?)?;
        }
        self.is_dirty = false;
        Ok(())
    }

    /// Whether an entry has changed since the last save.
    pub fn is_dirty(&self) -> bool {
        self.is_dirty
    }

    /// Takes the records that an earlier run may not have got into the audit.
    pub fn take_unrecorded(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.state.unrecorded)
    }

    /// The number of entries.
    pub fn count(&self) -> usize {
        self.state.entries.len()
    }

    /// The entries, in the order of their paths.
    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.state.entries.iter()
    }

    /// The entries, to change them.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&PathBuf, &mut Entry)> {
        self.state.entries.iter_mut()
    }

    /// The entry for a path, even if its cgroup has been replaced since.
    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.state.entries.get(path)
    }

    /// The entry for a path, to change it.
    pub fn get_mut(&mut self, path: &Path) -> Option<&mut Entry> {
        self.state.entries.get_mut(path)
    }

    /// The entry for the very file that is at a path.
    pub fn current(&self, path: &Path) -> Option<&Entry> {
        self.get(path).filter(|entry| entry.is_same_file(path))
    }

    /// The controls of the entries that pass a test, each once, in the order of their names.
    pub fn controls_where(&self, test: impl Fn(&Entry) -> bool) -> Vec<Control> {
        let entries = self.state.entries.values().filter(|entry| test(entry));
        let mut controls: Vec<Control> = entries.map(|entry| entry.control.clone()).collect();
        controls.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        controls.dedup();
        controls
    }

    /// Forgets a file.
    pub fn remove(&mut self, path: &Path) {
        self.is_dirty |= self.state.entries.remove(path).is_some();
    }

    /// Notes a write that is about to be made, and the file's original if this is the first.
    pub fn intend(&mut self, path: &Path, knob: Knob, intent: &Record) {
        if self.current(path).is_none() {
            self.state.entries.insert(path.into(), Entry::new(path, knob, intent, &intent.before, &intent.before));
        }
        for effect in knob.side_effects(&intent.before) {
            self.note_side_effect(&path.with_file_name(effect.file), effect, intent);
        }
        if let Some(entry) = self.get_mut(path) {
            // Only the kubelet knows what its file should hold without us, so its new value becomes the original.
            if intent.action == Action::Reapply && knob.is_kubelets(&intent.target) && entry.ours != intent.before {
                entry.original.clone_from(&intent.before);
            }
            entry.intent = Some(intent.clone());
            entry.affected.clone_from(&intent.affected);
        }
        self.is_dirty = true;
    }

    fn note_side_effect(&mut self, path: &Path, effect: &SideEffect, intent: &Record) {
        let Ok(live) = effect.knob.read(path) else { return };
        // If an earlier restore was cut off before it got to this file, the saved original is still the true one.
        let original = match self.current(path) {
            Some(entry) if live.text == effect.text => entry.original.clone(),
            _ => live.text,
        };
        self.state.entries.insert(path.into(), Entry::new(path, effect.knob, intent, &original, effect.text));
    }

    /// Closes a file's intent, whether the write worked or not, and forgets the file if nothing is left to restore.
    pub fn conclude(&mut self, path: &Path, is_systemd_behind: bool) {
        self.is_dirty = true;
        let Some(entry) = self.get_mut(path) else { return };
        let was_restore = entry.intent.take().is_some_and(|intent| intent.action == Action::Restore);
        let is_original = entry.knob.parse(&entry.ours) == entry.knob.parse(&entry.original);
        // An inherited value may only be passing through its original, and new cgroups may have copied it.
        let may_have_spread = entry.knob.is_inherited() && !was_restore;
        let is_restored = is_original && !is_systemd_behind && !may_have_spread;
        if is_restored || entry.knob.only_grows() {
            self.state.entries.remove(path);
        }
    }

    /// Adds entries for the new cgroups that have inherited one of a control's values. Their original is their parent's.
    pub fn adopt_inherited(&mut self, control: &Control) {
        let can_be_inherited = |entry: &Entry| {
            let is_changed = entry.ours != entry.original;
            // An empty original is a cpuset on v2, where nothing is copied.
            entry.control == *control && entry.knob.is_inherited() && is_changed && !entry.original.is_empty()
        };
        let mut parents: Vec<(PathBuf, Entry)> = self
            .iter()
            .filter(|(_, entry)| can_be_inherited(entry))
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect();
        while let Some((path, parent)) = parents.pop() {
            let (Some(folder), Some(file_name)) = (path.parent(), path.file_name()) else { continue };
            for name in subfolders(folder) {
                let child_path = folder.join(&name).join(file_name);
                let holds_copy = || parent.knob.read(&child_path).is_ok_and(|live| live.text == parent.ours);
                if self.get(&child_path).is_some() || !holds_copy() {
                    continue;
                }
                let cgroup = parent.target.cgroup.as_ref().map(|cgroup| format!("{cgroup}/{name}"));
                let child = parent.copy_for(&child_path, Target { cgroup, ..Target::default() });
                self.state.entries.insert(child_path.clone(), child.clone());
                parents.push((child_path, child));
                self.is_dirty = true;
            }
        }
    }
}
