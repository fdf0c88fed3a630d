//! Opens the files that processes map, each once, and bounds what is kept of them.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use binnacle_linux::maps::{Mapping, Maps};
use binnacle_linux::memory::Memory;
use binnacle_linux::root::Located;
use parking_lot::Mutex;

use super::file::Binary;
use super::source::Source;
use super::table_budget::TableBudget;
use crate::in_use::InUse;

/// The most files that are opened. Each may hold a descriptor.
const MAX_BINARIES: usize = 8192;
/// What a sweep leaves of the tables of all files. Those used longest ago are dropped, and read again when needed.
const KEPT_TABLE_BYTES: usize = 16 << 20;
/// What was read of a file that nothing maps is kept for this many sweeps, in case its program runs again.
const MAX_IDLE_SWEEPS: u64 = 6;

/// A file as the mappings name it. On overlayfs the device and inode alone need not be unique.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    device: String,
    inode: u64,
    path: String,
}

/// Tells a file from a later one with the same inode.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    size: u64,
    /// The time of the inode's last change. Unlike the time of modification, an image's build cannot fix it.
    changed_seconds: i64,
    changed_nanos: i64,
}

impl Version {
    fn of(file: &Located) -> Option<Self> {
        let metadata = file.metadata()?;
        Some(Self { size: metadata.size(), changed_seconds: metadata.ctime(), changed_nanos: metadata.ctime_nsec() })
    }
}

struct Entry {
    version: Version,
    binary: Arc<Binary>,
}

/// A file that has outlasted a sweep.
struct Kept {
    idle_sweeps: u64,
    binary: Arc<Binary>,
}

/// The files that processes map or have mapped lately, shared by those processes.
pub struct Binaries {
    known: Mutex<HashMap<Key, Vec<Entry>>>,
    vdso: OnceLock<Option<Arc<Binary>>>,
    /// The files that the last sweep kept, and those that were asked for since.
    wanted: AtomicUsize,
    budget: Arc<TableBudget>,
}

/// Reads the vDSO from our own memory, since every 64-bit process has the same one.
fn own_vdso() -> Option<Arc<Binary>> {
    let pid = std::process::id();
    let range = Maps::read(pid)?.executable().find(Mapping::is_vdso)?.range;
    let length = range.end.checked_sub(range.start)?.try_into().ok()?;
    let bytes = Memory::of(pid)?.read(range.start, length)?;
    Some(Binary::new("[vdso]", 0, Source::Memory(bytes)).into())
}

impl Binaries {
    /// An empty registry. Its files together may read `table_bytes` between two sweeps; past that, a file waits.
    pub fn new(table_bytes: usize) -> Self {
        Self {
            known: Mutex::default(),
            vdso: OnceLock::new(),
            wanted: AtomicUsize::new(0),
            budget: TableBudget::new(table_bytes).into(),
        }
    }

    /// The binary of one of a process's mappings. A file that cannot be opened still has a name and offsets.
    pub fn open(&self, pid: u32, mapping: &Mapping<'_>) -> Option<InUse<Binary>> {
        if mapping.is_vdso() {
            return self.vdso.get_or_init(own_vdso).as_ref().map(Binary::add_user);
        }
        if mapping.inode == 0 {
            return None;
        }
        let located = mapping.locate(pid);
        let version = located.as_ref().and_then(Version::of);
        let key = Key { device: mapping.device.into(), inode: mapping.inode, path: mapping.path.into() };
        if let Some(binary) = self.find(&key, version) {
            binary.mark_used();
            // It has a user by now, so if it is open it stays open.
            if binary.is_open() {
                return Some(binary);
            }
            if let Some(file) = located.as_ref().and_then(Located::open) {
                binary.reopen(file, pid);
                return Some(binary);
            }
        }

        let source = located.and_then(|located| self.open_if_room(&located));
        let is_open = source.is_some();
        let source = source.unwrap_or(Source::Memory(Vec::new()));
        let binary = Arc::new(Binary::with_budget(mapping.path, pid, source, self.budget.clone()));
        let in_use = binary.add_user();
        if is_open && let Some(version) = version {
            self.known.lock().entry(key).or_default().push(Entry { version, binary });
        }
        Some(in_use)
    }

    fn open_if_room(&self, located: &Located) -> Option<Source> {
        let earlier = self.wanted.fetch_add(1, Relaxed);
        if earlier < MAX_BINARIES { Source::of(located.open()?) } else { None }
    }

    /// The version is unknown if the process has just ended. Then the file that its siblings mapped is the best guess.
    fn find(&self, key: &Key, version: Option<Version>) -> Option<InUse<Binary>> {
        let known = self.known.lock();
        let entry = known.get(key)?.iter().rfind(|entry| version.is_none_or(|version| version == entry.version))?;
        Some(entry.binary.add_user())
    }

    /// The files that are still open, though their last process has ended.
    pub(crate) fn unused(&self) -> Vec<Arc<Binary>> {
        let known = self.known.lock();
        let all = known.values().flatten().map(|entry| &entry.binary);
        all.filter(|binary| binary.is_open_and_unused()).cloned().collect()
    }

    /// Forgets idle files and tables, and renews the budget. Call it every few seconds.
    ///
    /// True if a file has gone without a descriptor or its tables since the last call, for want of room.
    pub fn sweep(&self) -> bool {
        let kept = self.forget_idle_files();
        let lacked_descriptors = self.wanted.swap(kept.len(), Relaxed) > MAX_BINARIES;
        let lacked_tables = self.budget.refill();
        drop_oldest_tables(kept);
        lacked_descriptors || lacked_tables
    }

    fn forget_idle_files(&self) -> Vec<Kept> {
        let mut kept = Vec::new();
        self.known.lock().retain(|_, entries| {
            entries.retain(|Entry { binary, .. }| {
                let idle_sweeps = binary.count_sweep();
                let is_kept = idle_sweeps <= MAX_IDLE_SWEEPS || Arc::strong_count(binary) > 1;
                if is_kept {
                    kept.push(Kept { idle_sweeps, binary: binary.clone() });
                }
                is_kept
            });
            !entries.is_empty()
        });
        kept
    }
}

/// Keeps the tables of the files that were used last. The first file that has any keeps them whatever their size.
fn drop_oldest_tables(mut files: Vec<Kept>) {
    files.sort_by_key(|file| file.idle_sweeps);
    let mut total = 0;
    for Kept { binary, .. } in files {
        let bytes = binary.table_bytes();
        if total > 0 && total + bytes > KEPT_TABLE_BYTES {
            binary.drop_tables();
        } else {
            total += bytes;
        }
    }
}
