//! Opens the files that processes map, each once, and bounds what is kept of them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustix::fs::{Mode, OFlags, ResolveFlags};

use super::{Binary, Source, Unwinding};
use crate::in_use::InUse;
use crate::lock;

/// Each may hold a descriptor.
const MOST_BINARIES: usize = 8192;
/// For the indexes and caches of all of them. Those used longest ago are dropped, and read again when needed.
const TABLE_BYTES: usize = 16 << 20;
/// What was read of a file that nothing maps is kept for this many sweeps, in case its program runs again.
const IDLE_SWEEPS: u64 = 6;

/// One line of `/proc/PID/maps`.
pub struct Mapped<'a> {
    pub range: Range<u64>,
    pub offset: u64,
    pub device: &'a str,
    pub inode: u64,
    pub path: &'a str,
}

pub fn root_of(pid: u32) -> Option<OwnedFd> {
    rustix::fs::open(format!("/proc/{pid}/root"), OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
        .ok()
}

/// A regular file, with links resolved as the process would. A device or pipe is never opened.
pub fn open_in_root(root: &impl AsFd, path: &str) -> Option<File> {
    let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
    reopen(&rustix::fs::openat2(root, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), resolve).ok()?.into())
}

/// Opens for reading what was opened only as a path. Without waiting, since its owner may hold a lease on it.
fn reopen(path: &File) -> Option<File> {
    path.metadata().ok().filter(fs::Metadata::is_file)?;
    let link = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(path));
    Some(rustix::fs::open(link, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?.into())
}

/// The device and inode as the mappings have them, which on overlayfs need not be unique, and the path.
type Key = (String, u64, String);

/// Tells a file from a later one with the same inode.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    size: u64,
    /// Seconds and nanoseconds. Unlike the time of modification, an image's build cannot fix it.
    changed: (i64, i64),
}

impl Version {
    fn of(file: &File) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        Some(Self { size: metadata.size(), changed: (metadata.ctime(), metadata.ctime_nsec()) })
    }
}

type Versions = Vec<(Version, Arc<Binary>)>;

/// The files that processes map or have mapped lately, shared by those processes.
pub struct Binaries {
    known: Mutex<HashMap<Key, Versions>>,
    vdso: OnceLock<Option<Arc<Binary>>>,
    descriptors: AtomicUsize,
    table_room: Arc<AtomicIsize>,
    new_table_bytes: isize,
}

/// Every 64-bit process has the same one as we do.
fn own_vdso() -> Option<Arc<Binary>> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let (start, end) = maps.lines().find(|line| line.ends_with("[vdso]"))?.split(' ').next()?.split_once('-')?;
    let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
    let mut bytes = vec![0; usize::try_from(end.checked_sub(start)?).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, start).ok()?;
    Some(Binary::new("[vdso]", 0, Source::Memory(bytes)).into())
}

/// `map_files` reaches a deleted file and any mount namespace, but needs a capability. By name, the inode must match.
fn path_of(pid: u32, mapped: &Mapped<'_>) -> Option<File> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let direct = rustix::fs::open(
        format!("/proc/{pid}/map_files/{:x}-{:x}", mapped.range.start, mapped.range.end),
        flags,
        Mode::empty(),
    );
    let named = || {
        let in_root = |pid| {
            Some(File::from(
                rustix::fs::openat2(root_of(pid)?, mapped.path, flags, Mode::empty(), ResolveFlags::IN_ROOT).ok()?,
            ))
        };
        let exe = || Some(File::from(rustix::fs::open(format!("/proc/{pid}/exe"), flags, Mode::empty()).ok()?));
        let is_it = |file: &File| file.metadata().is_ok_and(|metadata| metadata.ino() == mapped.inode);
        in_root(pid).filter(is_it).or_else(|| exe().filter(is_it)).or_else(|| in_root(std::process::id()).filter(is_it))
    };
    direct.ok().map(File::from).or_else(named)
}

impl Binaries {
    /// All files together may read so many bytes of tables between two sweeps. Past that, a file waits for the next.
    pub fn new(new_table_bytes: usize) -> Self {
        let (new_table_bytes, (known, vdso, descriptors)) = (new_table_bytes.cast_signed(), Default::default());
        Self { known, vdso, descriptors, table_room: Arc::new(new_table_bytes.into()), new_table_bytes }
    }

    /// A file that cannot be opened still has a name and offsets.
    pub fn open(&self, pid: u32, mapped: &Mapped<'_>) -> Option<InUse<Binary>> {
        if mapped.inode == 0 {
            let vdso = self.vdso.get_or_init(own_vdso).as_ref().filter(|_| mapped.path == "[vdso]")?;
            return Some(vdso.users.add(vdso));
        }
        let path = path_of(pid, mapped);
        let version = path.as_ref().and_then(Version::of);
        let key = (mapped.device.to_owned(), mapped.inode, mapped.path.to_owned());
        if let Some(binary) = self.find(&key, version) {
            binary.idle.store(0, Ordering::Relaxed);
            // It has a user by now, so if it is open it stays open.
            if binary.source.file().is_some() {
                return Some(binary);
            }
            if let Some(file) = path.as_ref().and_then(reopen) {
                binary.source.reopen(file);
                binary.opened_by.store(pid, Ordering::Relaxed);
                return Some(binary);
            }
        }
        let source = path
            .filter(|_| self.descriptors.fetch_add(1, Ordering::Relaxed) < MOST_BINARIES)
            .and_then(|path| Source::of(reopen(&path)?));
        let version = version.filter(|_| source.is_some());
        let binary = Binary::new(mapped.path, pid, source.unwrap_or(Source::Memory(Vec::new())));
        let binary = Arc::new(Binary { table_room: self.table_room.clone(), ..binary });
        let in_use = binary.users.add(&binary);
        if let Some(version) = version {
            lock(&self.known).entry(key).or_default().push((version, binary));
        }
        Some(in_use)
    }

    /// The version is unknown if the process has just ended. Then the file that its siblings mapped is the best guess.
    fn find(&self, key: &Key, version: Option<Version>) -> Option<InUse<Binary>> {
        let known = lock(&self.known);
        let (_, binary) = known.get(key)?.iter().rfind(|(each, _)| version.is_none_or(|version| version == *each))?;
        Some(binary.users.add(binary))
    }

    /// Those that are still open, though their last process has ended.
    pub fn unused(&self) -> Vec<Arc<Binary>> {
        let known = lock(&self.known);
        let all = known.values().flatten().map(|(_, binary)| binary);
        all.filter(|binary| binary.users.is_empty() && binary.source.file().is_some()).cloned().collect()
    }

    /// To be called every few seconds. True if a file has gone without its tables since the last call, for want of room.
    pub fn sweep(&self) -> bool {
        let mut kept = Vec::new();
        lock(&self.known).retain(|_, versions| {
            versions.retain(|(_, binary)| {
                binary.idle.fetch_add(1, Ordering::Relaxed) < IDLE_SWEEPS || Arc::strong_count(binary) > 1
            });
            kept.extend(versions.iter().map(|(_, binary)| (binary.idle.load(Ordering::Relaxed), binary.clone())));
            !versions.is_empty()
        });
        let was_full = (self.descriptors.swap(kept.len(), Ordering::Relaxed) > MOST_BINARIES)
            | (self.table_room.swap(self.new_table_bytes, Ordering::Relaxed) <= 0);
        kept.sort_by_key(|(idle, _)| *idle);
        let mut total = 0;
        for (_, binary) in kept {
            let bytes = binary.table_bytes();
            if total > 0 && total + bytes > TABLE_BYTES {
                drop(binary.unwinding.try_lock().map(|mut unwinding| *unwinding = Unwinding::default()));
                if let Ok(mut naming) = binary.naming.try_lock() {
                    (naming.symbols, naming.lines) = Default::default();
                }
            } else {
                total += bytes;
            }
        }
        was_full
    }
}
