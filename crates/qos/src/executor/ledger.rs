//! The saved originals, in `originals.json`. They hold for one boot, so they need no sync: the page cache outlives a kill.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use binnacle_api::json::{self, Lenient};
use binnacle_api::node_audit::{Record, Target, action};
use serde::{Deserialize, Serialize};

use super::{Error, Wish};
use crate::knob::Knob;

const VERSION: u32 = 1;
const HOST: &str = "/host";
const FILE: &str = "originals.json";
/// Deleted when the disk is full, so that restoring can still be recorded.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: usize = 1 << 20;
/// An agent that was just signalled holds the lock until it has ended.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Values are as the file had them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub control: String,
    pub knob: Knob,
    pub target: Target,
    affected: Vec<String>,
    /// The inode of its folder. A cgroup that is made again under the same name has another.
    identity: Option<u64>,
    pub original: String,
    pub ours: String,
    /// What was written to get `ours`.
    pub asked: String,
    /// A write that may or may not have happened.
    pub intent: Option<Record>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    version: u32,
    boot: String,
    pub entries: BTreeMap<PathBuf, Entry>,
    /// For the audit, which may or may not have them.
    pub unrecorded: Vec<Record>,
}

/// The default is one that is never saved.
#[derive(Default)]
pub struct Ledger {
    pub state: State,
    /// With the lock on it.
    folder: Option<(PathBuf, File)>,
    is_dirty: bool,
}

fn identity(path: &Path) -> Option<u64> {
    Some(fs::metadata(path.parent()?).ok()?.ino())
}

impl Entry {
    pub fn is_same_file(&self, path: &Path) -> bool {
        // A sysctl's inode changes with each mount, and it lasts as long as the boot anyway.
        self.knob == Knob::Number && self.target.cgroup.is_none() && path.exists() || identity(path) == self.identity
    }

    /// The file's path as this process sees it: an agent in a pod has the node's files below `HOST`.
    fn locate(&self, path: PathBuf) -> PathBuf {
        let within = path.strip_prefix(HOST).or(path.strip_prefix("/")).unwrap_or(&path);
        let mut places = [HOST, "/"].map(|root| Path::new(root).join(within)).into_iter();
        places.find(|place| self.is_same_file(place)).unwrap_or(path)
    }

    pub fn affected(&self) -> Vec<String> {
        self.affected.clone()
    }
}

impl State {
    /// The entries that are whole, of a file that is not.
    fn salvage(bytes: &[u8]) -> Self {
        let state: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        let entries =
            state["entries"].fields().filter_map(|(path, entry)| Some((path.into(), json::read(entry).ok()?)));
        Self { boot: state["boot"].text().into(), entries: entries.collect(), ..Self::default() }
    }
}

/// Whether a state folder may list files that are not restored. Asking changes nothing there.
pub fn has_leftovers(folder: &Path) -> bool {
    let Ok(bytes) = fs::read(folder.join(FILE)) else { return false };
    !serde_json::from_slice::<State>(&bytes).is_ok_and(|state| state.entries.is_empty())
}

/// Renames a file that cannot be read, and gives its new name.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let aside = PathBuf::from(format!("{}.corrupt-{}", path.display(), jiff::Timestamp::now().as_millisecond()));
    fs::rename(path, &aside).map(|()| aside)
}

/// The folder itself is locked, which takes no room on the disk.
fn lock(folder: &Path) -> Result<File, Error> {
    let failed = |error| Error::File(folder.into(), error);
    let (file, deadline) = (File::open(folder).map_err(failed)?, Instant::now() + LOCK_PATIENCE);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::WouldBlock) => return Err(Error::InUse(folder.into())),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
}

impl Ledger {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let failed = |path: &Path| {
            let path = path.to_owned();
            move |error| Error::File(path, error)
        };
        fs::create_dir_all(folder).map_err(failed(folder))?;
        let lock = lock(folder)?;
        let boot_file = Path::new("/proc/sys/kernel/random/boot_id");
        let boot = fs::read_to_string(boot_file).map_err(failed(boot_file))?.trim().to_owned();
        let bytes = fs::read(&path)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(b"{}".into()) } else { Err(error) })
            .map_err(failed(&path))?;
        let version = serde_json::from_slice::<serde_json::Value>(&bytes)
            .ok()
            .and_then(|state| u32::try_from(state["version"].as_u64()?).ok());
        if let Some(version) = version.filter(|version| *version > VERSION) {
            return Err(Error::Newer(path, version));
        }
        let mut state: State = serde_json::from_slice(&bytes).or_else(|error| {
            let aside = set_aside(&path).map_err(failed(&path))?;
            tracing::error!(%error, file = %aside.display(), "some or all of the saved originals cannot be read; unless the node has rebooted since, restore those by hand");
            Ok::<_, Error>(State::salvage(&bytes))
        })?;
        // A reboot restores everything, and leaves no sign of a write that was in doubt.
        if state.boot != boot {
            let intents = std::mem::take(&mut state.entries).into_values().filter_map(|entry| entry.intent);
            state.unrecorded.extend(
                intents.map(|record| Record { outcome: binnacle_api::node_audit::outcome::UNKNOWN.into(), ..record }),
            );
        }
        state.entries = state.entries.into_iter().map(|(path, entry)| (entry.locate(path), entry)).collect();
        let reserve = folder.join(RESERVE);
        if !reserve.exists() && fs::write(&reserve, vec![0; RESERVE_BYTES]).is_err() {
            drop(fs::remove_file(reserve));
        }
        Ok(Self {
            state: State { version: VERSION, boot, ..state },
            folder: Some((folder.into(), lock)),
            is_dirty: false,
        })
    }

    pub fn is_dirty(&self) -> bool {
        self.is_dirty
    }

    pub fn save(&mut self) -> io::Result<()> {
        if let Some((folder, _)) = &self.folder {
            let (bytes, draft) = (serde_json::to_vec(&self.state)?, folder.join("originals.json.new"));
            let write = || fs::write(&draft, &bytes).and_then(|()| fs::rename(&draft, folder.join(FILE)));
            write().or_else(|error| fs::remove_file(folder.join(RESERVE)).map_err(|_| error).and_then(|()| write()))?;
        }
        self.is_dirty = false;
        Ok(())
    }

    pub fn remove(&mut self, path: &Path) {
        self.is_dirty |= self.state.entries.remove(path).is_some();
    }

    pub fn intend(&mut self, wish: &Wish, record: &Record) {
        let fresh = |knob, original: &str, ours: &str| Entry {
            control: record.control.clone(),
            knob,
            target: wish.target.clone(),
            affected: Vec::new(),
            identity: identity(&wish.path),
            original: original.into(),
            ours: ours.into(),
            asked: ours.into(),
            intent: None,
        };
        let entries = &mut self.state.entries;
        if entries.get(&wish.path).is_none_or(|entry| !entry.is_same_file(&wish.path)) {
            entries.insert(wish.path.clone(), fresh(wish.knob, &record.before, &record.before));
        }
        // Turning cpu.idle off gives the cgroup the default weight, not the one it had. So the weight is saved too.
        if wish.knob == Knob::Idle && record.before == "0" {
            for (name, default) in [("cpu.shares", "1024"), ("cpu.weight", "100")] {
                let path = wish.path.with_file_name(name);
                let Ok((_, weight)) = Knob::Weight.read(&path) else { continue };
                // If an earlier restore got only as far as cpu.idle, the saved weight is still the true one.
                let is_saved = entries.get(&path).is_some_and(|entry| entry.is_same_file(&path) && weight == default);
                let original = if is_saved { entries[&path].original.clone() } else { weight };
                entries.insert(path, fresh(Knob::Weight, &original, default));
            }
        }
        if let Some(entry) = entries.get_mut(&wish.path) {
            // Only the kubelet knows which CPUs a container may have now.
            if record.action == action::MEND
                && wish.knob == Knob::Cpus
                && wish.target.container.is_some()
                && entry.ours != record.before
            {
                entry.original.clone_from(&record.before);
            }
            entry.intent = Some(record.clone());
            entry.affected.clone_from(&record.affected);
        }
        self.is_dirty = true;
    }

    /// After the write, whether it worked or not. What is as it was needs no entry, once systemd knows.
    pub fn conclude(&mut self, path: &Path, is_systemd_behind: bool) {
        self.is_dirty = true;
        let Some(entry) = self.state.entries.get_mut(path) else { return };
        let was_restore = entry.intent.take().is_some_and(|record| record.action == action::RESTORE);
        let is_original = entry.knob.parse(&entry.ours) == entry.knob.parse(&entry.original);
        // A cpuset may only be passing through its original, and new cgroups may have inherited one.
        if entry.knob == Knob::Tasks || is_original && !is_systemd_behind && (was_restore || entry.knob != Knob::Cpus) {
            self.state.entries.remove(path);
        }
    }

    /// On v1 a new cgroup gets a copy of its parent's cpuset. If that was ours, its original is its parent's.
    pub fn adopt_heirs(&mut self, control: &str) {
        let is_narrowed = |entry: &Entry| {
            entry.control == control
                && entry.knob == Knob::Cpus
                && entry.ours != entry.original
                && !entry.original.is_empty()
        };
        let mut parents: Vec<(PathBuf, Entry)> = self
            .state
            .entries
            .iter()
            .filter(|(_, entry)| is_narrowed(entry))
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect();
        while let Some((path, parent)) = parents.pop() {
            for name in path.parent().map(crate::node::children).unwrap_or_default() {
                let child = path.with_file_name(&name).join("cpuset.cpus");
                if !self.state.entries.contains_key(&child)
                    && Knob::Cpus.read(&child).is_ok_and(|(_, text)| text == parent.ours)
                {
                    let cgroup = parent.target.cgroup.as_ref().map(|cgroup| format!("{cgroup}/{name}"));
                    let heir = Entry {
                        identity: identity(&child),
                        target: Target { cgroup, ..Target::default() },
                        affected: Vec::new(),
                        intent: None,
                        ..parent.clone()
                    };
                    self.state.entries.insert(child.clone(), heir.clone());
                    parents.push((child, heir));
                    self.is_dirty = true;
                }
            }
        }
    }
}
