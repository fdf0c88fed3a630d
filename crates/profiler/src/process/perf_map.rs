//! Names of generated code, from the `/tmp/perf-PID.map` that a runtime writes: `START SIZE NAME` on each line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use binnacle_profile::{Kind, Line};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use crate::allowance::Allowance;
use crate::binary::{open_in_root, root_of};
use crate::in_use::{InUse, Users};
use crate::lock;

const LINE_BYTES: u64 = 4096;
/// For one call. What is left is read in the next.
const READ_BYTES: u64 = 64 << 20;
/// 4 MB or so. Past it the older half goes, since runtimes replace their code.
const MOST_ENTRIES: usize = 100_000;
/// Past this, of all maps together, one is read anew each time it is needed.
const MOST_KEPT_ENTRIES: usize = 500_000;
/// A map may take this long at once, and earns a second more in so many.
const READ_BURST: Duration = Duration::from_secs(1);
const READ_EARNED_IN: u32 = 100;

static KEPT_ENTRIES: AtomicUsize = AtomicUsize::new(0);

/// One process's map.
pub struct PerfMap {
    /// The process's `/tmp`, so that the map is found after an exit, when a JVM writes it. `None` once it is closed.
    folder: Mutex<Option<Arc<File>>>,
    users: Users,
    path: String,
    pub kind: Kind,
    index: Mutex<(Index, Allowance)>,
}

/// Names stay in the file.
#[derive(Default)]
pub struct Index {
    /// By start: the size, and the line's offset.
    entries: BTreeMap<u64, (u32, u64)>,
    read: u64,
    /// The last line that was read. If it is no longer there, the file was written anew.
    last_line: Vec<u8>,
}

fn parse(line: &[u8]) -> Option<(u64, u32, &[u8])> {
    let mut fields = line.trim_ascii().splitn(3, |byte| *byte == b' ');
    let mut hex = || u64::from_str_radix(str::from_utf8(fields.next()?).ok()?.trim_start_matches("0x"), 16).ok();
    let (start, size) = (hex()?, hex()?.try_into().ok()?);
    Some((start, size, fields.next()?))
}

impl Index {
    pub fn catch_up(&mut self, mut file: &File) {
        let mut last = vec![0; self.last_line.len()];
        if file.read_exact_at(&mut last, self.read - self.last_line.len() as u64).is_err() || last != self.last_line {
            *self = Self::default();
        }
        let Ok(start) = file.seek(SeekFrom::Start(self.read)) else { return };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while self.read - start < READ_BYTES {
            line.clear();
            let length = reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).unwrap_or(0) as u64;
            // The rest of an unfinished line is still to be written.
            if !line.ends_with(b"\n") && length < LINE_BYTES {
                break;
            }
            if let Some((start, size, _)) = parse(&line) {
                self.insert(start, size);
            }
            self.read += length;
            self.last_line.clone_from(&line);
        }
    }

    fn insert(&mut self, start: u64, size: u32) {
        self.entries.extract_if(start..start.saturating_add(size.into()), |_, _| true).for_each(drop);
        self.entries.insert(start, (size, self.read));
        if self.entries.len() > MOST_ENTRIES {
            let mut offsets: Vec<u64> = self.entries.values().map(|entry| entry.1).collect();
            let middle = *offsets.select_nth_unstable(MOST_ENTRIES / 2).1;
            self.entries.retain(|_, entry| entry.1 >= middle);
        }
    }

    pub fn name(&self, file: &File, address: u64) -> Option<String> {
        let (start, (_, offset)) = self
            .entries
            .range(..=address)
            .next_back()
            .filter(|(start, (size, _))| address - **start < u64::from(*size))?;
        let mut line = vec![0; LINE_BYTES as usize];
        let length = file.read_at(&mut line, *offset).ok()?;
        let (_, _, name) =
            parse(line[..length].split(|byte| *byte == b'\n').next()?).filter(|found| found.0 == *start)?;
        Some(String::from_utf8_lossy(name).into())
    }
}

/// V8 writes `JS:*name /file.js:12:3`, with a mark of its tier. A function is one function in all tiers.
pub fn v8_line(name: &str) -> Option<Line> {
    let (_, rest) = name
        .split_once(':')
        .filter(|(kind, _)| matches!(*kind, "JS" | "LazyCompile" | "Function" | "Eval" | "Script"))?;
    let (function, place) = rest.trim_start_matches(['*', '~', '^', '+', '\'']).rsplit_once(' ')?;
    let mut parts = place.rsplitn(3, ':').skip(1);
    let (line, file) = (parts.next()?.parse().ok()?, parts.next()?.into());
    Some(Line { function: if function.is_empty() { "(anonymous)" } else { function }.into(), file, line })
}

impl PerfMap {
    pub fn of(pid: u32, runtime: Option<Kind>) -> Option<InUse<Self>> {
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let own_pid = status.lines().find_map(|line| line.strip_prefix("NStgid:")?.split_whitespace().next_back())?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = openat2(root_of(pid)?, "tmp", flags, Mode::empty(), ResolveFlags::IN_ROOT).ok()?;
        let map = Arc::new(Self {
            folder: Some(File::from(folder).into()).into(),
            users: Users::default(),
            path: format!("perf-{own_pid}.map"),
            kind: runtime.unwrap_or(Kind::Jit),
            index: (Index::default(), Allowance::new(READ_BURST, READ_EARNED_IN)).into(),
        });
        Some(map.users.add(&map))
    }

    /// Whether its process has ended, and the folder is still held.
    pub(crate) fn is_open_and_unused(&self) -> bool {
        self.users.is_empty() && lock(&self.folder).is_some()
    }

    /// Takes the folder's descriptor, and forgets the map. It gives no names after this.
    pub(crate) fn close(&self) -> Option<Arc<File>> {
        let index = std::mem::take(&mut lock(&self.index).0);
        KEPT_ENTRIES.fetch_sub(index.entries.len(), Relaxed);
        lock(&self.folder).take()
    }

    pub fn lines(&self, addresses: &[u64]) -> Vec<Option<Line>> {
        let folder = lock(&self.folder).clone();
        let Some(file) = folder.and_then(|folder| open_in_root(&folder, &self.path)) else {
            return vec![None; addresses.len()];
        };
        let (index, allowance) = &mut *lock(&self.index);
        KEPT_ENTRIES.fetch_sub(index.entries.len(), Relaxed);
        if !allowance.is_spent() {
            let began = Instant::now();
            index.catch_up(&file);
            allowance.spend(began.elapsed());
        }
        let line = |name: String| v8_line(&name).unwrap_or_else(|| Line::named(name));
        let lines = addresses.iter().map(|address| index.name(&file, *address).map(line)).collect();
        if KEPT_ENTRIES.load(Relaxed) + index.entries.len() > MOST_KEPT_ENTRIES {
            *index = Index::default();
        }
        KEPT_ENTRIES.fetch_add(index.entries.len(), Relaxed);
        lines
    }
}

impl Drop for PerfMap {
    fn drop(&mut self) {
        KEPT_ENTRIES.fetch_sub(lock(&self.index).0.entries.len(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_lines_win_and_a_rewritten_file_is_read_anew() {
        let (file, mut index) = (tempfile::NamedTempFile::new().unwrap(), Index::default());
        let mut names_after = |text: &str| {
            fs::write(file.path(), text).unwrap();
            index.catch_up(file.as_file());
            [0x10, 0x25].map(|address| index.name(file.as_file(), address).unwrap_or_default())
        };
        assert_eq!(names_after("10 10 a b\ngarbage\n0x20 0x10 c\n10 30 unfini"), ["a b", "c"]);
        assert_eq!(names_after("10 10 a b\ngarbage\n0x20 0x10 c\n10 30 unfinished\n"), ["unfinished"; 2]);
        assert_eq!(names_after("ffffffffffffffff ff x\n20 8 new\n"), ["", "new"]);
        assert_eq!(
            v8_line("JS:*get x node:fs:12:3"),
            Some(Line { function: "get x".into(), file: "node:fs".into(), line: 12 })
        );
    }
}
