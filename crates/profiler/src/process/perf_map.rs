//! Names of generated code, from the `/tmp/perf-PID.map` that a runtime writes.

mod index;
mod v8;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use binnacle_linux::root::Folder;
use binnacle_linux::runtime::Language;
use binnacle_profile::{Kind, Line};
use parking_lot::Mutex;

pub use self::index::Index;
pub use self::v8::v8_line;
use crate::in_use::{InUse, Users};
use crate::time_budget::TimeBudget;

/// Past this many entries, of all maps together, a map is read anew each time it is needed.
const MAX_KEPT_ENTRIES: usize = 500_000;
/// One recording may read one map for this long at once, and gains a second more in so many.
const READ_BURST: Duration = Duration::from_secs(1);
const READ_REFILL_RATIO: u32 = 100;

/// The entries in the indexes of all maps.
static KEPT_ENTRIES: AtomicUsize = AtomicUsize::new(0);

/// One process's map.
pub struct PerfMap {
    /// The kind of the frames that it names.
    pub kind: Kind,
    /// The process's `/tmp`, so that the map is found after an exit, when a JVM writes it. `None` once it is closed.
    folder: Mutex<Option<Arc<Folder>>>,
    pid: u32,
    file_name: String,
    users: Users,
    reading: Mutex<Reading>,
}

/// The time that one recording has left for reading each process's map, by PID.
#[derive(Default)]
pub(crate) struct MapBudgets(HashMap<u32, TimeBudget>);

impl MapBudgets {
    fn of(&mut self, pid: u32) -> &mut TimeBudget {
        // Only the budgets that were used lately take memory.
        self.0.retain(|_, budget| !budget.is_full());
        self.0.entry(pid).or_insert_with(|| TimeBudget::new(READ_BURST, READ_REFILL_RATIO))
    }
}

struct Reading {
    index: Index,
}

impl Reading {
    /// Takes the index out, and out of the count of kept entries.
    fn take_index(&mut self) -> Index {
        KEPT_ENTRIES.fetch_sub(self.index.count(), Relaxed);
        std::mem::take(&mut self.index)
    }

    fn keep_if_room(&mut self, index: Index) {
        if KEPT_ENTRIES.load(Relaxed) + index.count() <= MAX_KEPT_ENTRIES {
            KEPT_ENTRIES.fetch_add(index.count(), Relaxed);
            self.index = index;
        }
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.take_index();
    }
}

impl PerfMap {
    /// The map of a process, which need not have written it yet.
    pub(super) fn of(pid: u32, runtime: Option<Language>) -> Option<InUse<Self>> {
        let own_pid = binnacle_linux::process::innermost_pid(pid)?;
        let folder = Folder::root_of(pid)?.subfolder("tmp")?;
        let kind = match runtime {
            Some(Language::Java) => Kind::Jvm,
            Some(Language::Dotnet) => Kind::Dotnet,
            Some(Language::Nodejs) => Kind::V8js,
            _ => Kind::Jit,
        };
        let map = Arc::new(Self {
            kind,
            folder: Mutex::new(Some(folder.into())),
            pid,
            file_name: format!("perf-{own_pid}.map"),
            users: Users::default(),
            reading: Mutex::new(Reading { index: Index::default() }),
        });
        Some(map.users.add(&map))
    }

    /// Whether its process has ended, and the folder is still held.
    pub(crate) fn is_open_and_unused(&self) -> bool {
        self.users.is_empty() && self.folder.lock().is_some()
    }

    /// Lets go of the folder, and forgets the map. It gives no names after this.
    pub(crate) fn close(&self) {
        self.reading.lock().take_index();
        let folder = self.folder.lock().take();
        // Closing the last descriptor of an unmounted filesystem waits for its disk, so it is done under no lock.
        drop(folder);
    }

    /// The name of each address, if the map has one. New lines are read only while the caller's budget lasts.
    pub(crate) fn lines(&self, addresses: &[u64], budgets: &mut MapBudgets) -> Vec<Option<Line>> {
        let folder = self.folder.lock().clone();
        let Some(file) = folder.and_then(|folder| folder.open(&self.file_name)) else {
            return vec![None; addresses.len()];
        };
        let mut reading = self.reading.lock();
        let mut index = reading.take_index();
        let budget = budgets.of(self.pid);
        if !budget.is_spent() {
            let began = Instant::now();
            index.catch_up(&file);
            index.restore(&file, addresses);
            budget.spend(began.elapsed());
        }
        let to_line = |name: String| v8_line(&name).unwrap_or_else(|| Line::named(name));
        let lines = addresses.iter().map(|address| index.name(&file, *address).map(to_line)).collect();
        reading.keep_if_room(index);
        lines
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_budget_that_one_recording_has_spent_does_not_bind_another() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("map"), "10 10 compiled\n").unwrap();
        let path = folder.path().canonicalize().unwrap();
        let held = Folder::root_of(std::process::id()).unwrap().subfolder(&path.to_str().unwrap()[1..]).unwrap();
        let map = PerfMap {
            kind: Kind::Jit,
            folder: Mutex::new(Some(held.into())),
            pid: 1,
            file_name: "map".into(),
            users: Users::default(),
            reading: Mutex::new(Reading { index: Index::default() }),
        };
        let mut spent = MapBudgets::default();
        spent.of(map.pid).spend(READ_BURST * 100);
        assert_eq!(map.lines(&[0x10], &mut spent), [None]);
        assert_eq!(map.lines(&[0x10], &mut MapBudgets::default()), [Some(Line::named("compiled"))]);
    }
}
