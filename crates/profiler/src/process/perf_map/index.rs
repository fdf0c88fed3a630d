//! An index of a perf map, which has `START SIZE NAME` on each line and grows while its process runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

const MAX_LINE_BYTES: u64 = 4096;
/// The most that one call reads. What is left is read in the next.
const MAX_READ_BYTES: u64 = 64 << 20;
const MAX_RESTORED_BYTES: u64 = 256 << 20;
/// This many entries take 4 MB or so. Past them the older half goes, and is searched for in the file when needed.
const MAX_ENTRIES: usize = 100_000;

/// Where in the file each piece of code has its line. The names stay in the file.
#[derive(Default)]
pub struct Index {
    /// By the code's start.
    entries: BTreeMap<u64, Entry>,
    bytes_read: u64,
    /// Whether the entries of older lines have been dropped for want of room.
    has_dropped: bool,
    /// The last line that was read. If it is not there any more, the file was written anew.
    last_line: Vec<u8>,
}

struct Entry {
    size: u32,
    line_offset: u64,
}

struct MapLine<'a> {
    start: u64,
    size: u32,
    name: &'a [u8],
}

fn parse(line: &[u8]) -> Option<MapLine<'_>> {
    let hex = |field| u64::from_str_radix(str::from_utf8(field).ok()?.trim_start_matches("0x"), 16).ok();
    let mut fields = line.trim_ascii().splitn(3, |byte| *byte == b' ');
    Some(MapLine { start: hex(fields.next()?)?, size: hex(fields.next()?)?.try_into().ok()?, name: fields.next()? })
}

impl Index {
    /// Reads the lines that were added since the last call.
    pub fn catch_up(&mut self, mut file: &File) {
        if !self.still_describes(file) {
            *self = Self::default();
        }
        let Ok(start) = file.seek(SeekFrom::Start(self.bytes_read)) else { return };
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        while self.bytes_read - start < MAX_READ_BYTES {
            line.clear();
            let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).unwrap_or(0) as u64;
            // The rest of an unfinished line is still to be written.
            if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
                break;
            }
            if let Some(MapLine { start, size, .. }) = parse(&line) {
                self.insert(start, Entry { size, line_offset: self.bytes_read });
            }
            self.bytes_read += length;
            self.last_line.clone_from(&line);
        }
    }

    fn still_describes(&self, file: &File) -> bool {
        let mut line = vec![0; self.last_line.len()];
        let outcome = file.read_exact_at(&mut line, self.bytes_read - self.last_line.len() as u64);
        outcome.is_ok() && line == self.last_line
    }

    fn insert(&mut self, start: u64, entry: Entry) {
        let overwritten = start..start.saturating_add(entry.size.into());
        self.entries.extract_if(overwritten, |_, _| true).for_each(drop);
        self.entries.insert(start, entry);
        if self.entries.len() > MAX_ENTRIES {
            let mut offsets: Vec<u64> = self.entries.values().map(|entry| entry.line_offset).collect();
            let (_, &mut median, _) = offsets.select_nth_unstable(MAX_ENTRIES / 2);
            self.entries.retain(|_, entry| entry.line_offset >= median);
            self.has_dropped = true;
        }
    }

    /// Brings back the dropped entries for those of some addresses that have none, in one pass over the file.
    pub fn restore(&mut self, mut file: &File, addresses: &[u64]) {
        let missing =
            BTreeSet::from_iter(addresses.iter().copied().filter(|address| self.entry_at(*address).is_none()));
        if missing.is_empty() || !self.has_dropped || self.bytes_read > MAX_RESTORED_BYTES || file.rewind().is_err() {
            return;
        }
        let mut reader = BufReader::new(file.take(self.bytes_read));
        let (mut line, mut line_offset, mut found) = (Vec::new(), 0, BTreeMap::new());
        while let Ok(length @ 1..) = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            if let Some(MapLine { start, size, .. }) = parse(&line) {
                // As in the index, later code replaces all that starts within it.
                let code = start..start.saturating_add(size.into());
                found.extract_if(code.clone(), |_, _| true).for_each(drop);
                if missing.range(code).next().is_some() && found.len() < MAX_ENTRIES {
                    found.insert(start, Entry { size, line_offset });
                }
            }
            line_offset += length as u64;
            line.clear();
        }
        for (start, entry) in found {
            self.entries.entry(start).or_insert(entry);
        }
    }

    fn entry_at(&self, address: u64) -> Option<(u64, &Entry)> {
        let (&start, entry) = self.entries.range(..=address).next_back()?;
        (address - start < entry.size.into()).then_some((start, entry))
    }

    /// The number of entries.
    pub(super) fn count(&self) -> usize {
        self.entries.len()
    }

    /// The name of the code at an address.
    pub fn name(&self, file: &File, address: u64) -> Option<String> {
        let (start, entry) = self.entry_at(address)?;
        let mut bytes = vec![0; MAX_LINE_BYTES as usize];
        let length = file.read_at(&mut bytes, entry.line_offset).ok()?;
        let line = parse(bytes[..length].split(|byte| *byte == b'\n').next()?)?;
        // The file may have been written anew since it was indexed.
        (line.start == start).then(|| String::from_utf8_lossy(line.name).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_past_the_bound_of_the_index_is_still_found() {
        let (file, mut index) = (tempfile::NamedTempFile::new().unwrap(), Index::default());
        std::fs::write(file.path(), String::from_iter((0..=MAX_ENTRIES).map(|each| format!("{each:x}0 10 f{each}\n"))))
            .unwrap();
        index.catch_up(file.as_file());
        assert!(index.count() < MAX_ENTRIES);
        index.restore(file.as_file(), &[0x15]);
        assert_eq!(index.name(file.as_file(), 0x15).as_deref(), Some("f1"));
    }

    #[test]
    fn later_lines_win_and_a_rewritten_file_is_read_anew() {
        let (file, mut index) = (tempfile::NamedTempFile::new().unwrap(), Index::default());
        let mut names_after = |text: &str| {
            std::fs::write(file.path(), text).unwrap();
            index.catch_up(file.as_file());
            [0x10, 0x25].map(|address| index.name(file.as_file(), address).unwrap_or_default())
        };
        assert_eq!(names_after("10 10 a b\ngarbage\n0x20 0x10 c\n10 30 unfini"), ["a b", "c"]);
        assert_eq!(names_after("10 10 a b\ngarbage\n0x20 0x10 c\n10 30 unfinished\n"), ["unfinished"; 2]);
        assert_eq!(names_after("ffffffffffffffff ff x\n20 8 new\n"), ["", "new"]);
    }
}
