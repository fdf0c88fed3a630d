//! Adds to a history's folder, and keeps it within its limits.
//!
//! A part of a few seconds has all of its names, so that no other part's loss can harm it. That makes it large. So once
//! there are some minutes of such parts, they are joined into one that has each name once.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{Error, ErrorKind, Result, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::encoding::encode;
use super::folder::{Listing, Part};
use super::joiner::Joiner;
use super::record::History;
use crate::merger::Merger;
use crate::units::NANOS_PER_SECOND;

/// How the name of a part starts until it is whole.
const UNFINISHED: &str = ".unfinished-";
/// Parts are joined once they cover this time or have this size. The size bounds the memory that joining takes.
const JOINED_TIME: Duration = Duration::from_secs(600);
const JOINED_BYTES: u64 = 4 << 20;
/// The oldest part is dropped whole, so none may have more than one in so many of either limit.
const MIN_PARTS: u32 = 8;
const MAX_JOINING_MEMORY: usize = 128 << 20;
/// After joining has failed, as on a full disk, so many parts are appended before it is tried again.
const PARTS_BEFORE_RETRY: u64 = 24;

/// How much is kept. The oldest parts go first.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of all parts together.
    pub max_bytes: u64,
    /// The age of the oldest.
    pub max_age: Duration,
}

/// The one process that writes to a folder.
pub struct Writer {
    folder: PathBuf,
    /// The folder itself, which is locked while this is open.
    directory: File,
    limits: Limits,
    /// The parts in the folder, oldest first.
    parts: Vec<Part>,
    next_number: u64,
    /// Joining waits until the next number is this.
    joins_from: u64,
}

impl Writer {
    /// Makes or opens a folder, and removes what a killed writer has left there.
    pub fn open(folder: &Path, limits: Limits) -> Result<Self> {
        // The names of functions are for root alone to read.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let directory = File::open(folder)?;
        directory.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::new(ErrorKind::ResourceBusy, "another agent keeps its history there"),
            TryLockError::Error(error) => error,
        })?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                fs::remove_file(entry.path())?;
            }
        }
        let Listing { parts, superseded } = Listing::of(folder)?;
        let next_number = parts.last().map_or(0, |part| part.last.saturating_add(1));
        let writer = Self { folder: folder.into(), directory, limits, parts, next_number, joins_from: 0 };
        superseded.iter().try_for_each(|part| writer.remove(part))?;
        // A folder that cannot be written is a mistake to report at once. A full disk may have room later.
        match writer.temporary_file() {
            Err(error) if !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Err(error),
            _ => Ok(writer),
        }
    }

    /// The size of all parts.
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    /// Stores the newest few seconds. After a failure they are lost, and nothing else is.
    pub fn append(&mut self, history: &History) -> Result<()> {
        let (Some(first), Some(last)) = (history.spans.first(), history.spans.last()) else { return Ok(()) };
        let mut joiner = joiner();
        joiner.add(history);
        let bytes = encode(joiner.finish())?;
        let number = self.next_number;
        self.next_number = number.saturating_add(1);
        let (start_millis, end_millis) = (first.start_millis, last.end_millis);
        let part = Part { first: number, last: number, start_millis, end_millis, bytes: bytes.len() as u64 };
        self.make_room_for(&part)?;
        self.store(&part, &bytes)?;
        self.parts.push(part);
        Ok(())
    }

    /// Joins the oldest parts that are not joined yet, if there are enough of them.
    pub fn join(&mut self) -> Result<()> {
        let Some(due) = self.due_for_joining().filter(|_| self.next_number >= self.joins_from) else { return Ok(()) };
        self.joins_from = self.next_number.saturating_add(PARTS_BEFORE_RETRY);
        let parts = &self.parts[due.clone()];
        let mut joiner = joiner();
        for part in parts {
            match part.read(&self.folder) {
                Ok(Some(history)) => joiner.add(&history),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => joiner.add_damaged(),
            }
        }
        let bytes = encode(joiner.finish())?;
        let joined = Part {
            first: parts[0].first,
            last: parts[parts.len() - 1].last,
            start_millis: parts.iter().map(|part| part.start_millis).min().unwrap_or(0),
            end_millis: parts.iter().map(|part| part.end_millis).max().unwrap_or(0),
            bytes: bytes.len() as u64,
        };
        self.store(&joined, &bytes)?;
        // The joined part must outlast a power cut before those that it replaces go.
        self.directory.sync_all()?;
        self.joins_from = 0;
        let replaced = Vec::from_iter(self.parts.splice(due, [joined]));
        replaced.iter().try_for_each(|part| self.remove(part))
    }

    fn due_for_joining(&self) -> Option<std::ops::Range<usize>> {
        let max_millis = JOINED_TIME.min(self.limits.max_age / MIN_PARTS).as_millis() as u64;
        let max_bytes = JOINED_BYTES.min(self.limits.max_bytes / u64::from(MIN_PARTS));
        let start = self.parts.iter().rposition(|part| part.first != part.last).map_or(0, |joined| joined + 1);
        let mut bytes = self.parts.get(start)?.bytes;
        for (index, part) in self.parts.iter().enumerate().skip(start + 1) {
            bytes += part.bytes;
            if bytes >= max_bytes || part.end_millis.abs_diff(self.parts[start].start_millis) >= max_millis {
                return Some(start..index + 1);
            }
        }
        None
    }

    fn make_room_for(&mut self, new: &Part) -> Result<()> {
        let Limits { max_bytes, max_age } = self.limits;
        if new.bytes > max_bytes {
            return Err(Error::new(ErrorKind::FileTooLarge, "one part is larger than the whole history may be"));
        }
        let oldest_millis = new.end_millis.saturating_sub(max_age.as_millis() as u64);
        while let Some(index) = self.parts.iter().position(|part| part.end_millis <= oldest_millis) {
            self.remove(&self.parts[index])?;
            self.parts.remove(index);
        }
        while self.bytes() + new.bytes > max_bytes {
            self.remove(&self.parts[0])?;
            self.parts.remove(0);
        }
        Ok(())
    }

    fn temporary_file(&self) -> Result<tempfile::NamedTempFile> {
        tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(&self.folder)
    }

    /// A part has its name only once it is whole.
    fn store(&self, part: &Part, bytes: &[u8]) -> Result<()> {
        let mut file = self.temporary_file()?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(part.name()))?;
        Ok(())
    }

    fn remove(&self, part: &Part) -> Result<()> {
        match fs::remove_file(self.folder.join(part.name())) {
            // Someone may have cleaned up by hand.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

fn joiner() -> Joiner {
    Joiner::new(Merger::summing(NANOS_PER_SECOND, MAX_JOINING_MEMORY))
}
