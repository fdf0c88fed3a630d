//! Reads and searches a file that may be huge or hostile, in little memory.

use std::cell::Cell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use memchr::memmem::Finder;

/// The most that is read of one file, in all. The constants of Node.js, the largest runtime, take 50 MB.
const BUDGET_BYTES: u64 = 128 << 20;
/// The most that is held at once.
const WINDOW_BYTES: u64 = 128 << 10;
/// How much of what follows a marker is given to its parser.
const CONTEXT_BYTES: usize = 128;
const MAX_MATCHES_IN_WINDOW: usize = 64;

/// A file, and how much more of it may be read.
pub struct Reader {
    file: File,
    length: u64,
    budget: Cell<u64>,
}

impl Reader {
    /// A reader with a full budget.
    pub fn new(file: File) -> Self {
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        Self { file, length, budget: Cell::new(BUDGET_BYTES) }
    }

    /// The file's length.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The bytes at an offset. There are fewer than asked for at the file's end, and never more than a window.
    pub fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let length = length.min(WINDOW_BYTES).min(self.length.checked_sub(offset)?);
        self.budget.set(self.budget.get().checked_sub(length)?);
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, offset).ok()?;
        Some(bytes)
    }

    /// Gives `parse` what follows each `marker` in a range of the file, until it accepts one.
    pub fn find<T>(&self, range: Range<u64>, marker: &[u8], parse: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let finder = Finder::new(marker);
        // Windows overlap, so that each marker is whole in one of them, with its context.
        let step = WINDOW_BYTES as usize - marker.len() - CONTEXT_BYTES;
        for start in (range.start..range.end.min(self.length)).step_by(step) {
            let window = self.read(start, range.end - start)?;
            let matches = finder.find_iter(&window).take_while(|at| *at < step).take(MAX_MATCHES_IN_WINDOW);
            let mut contexts = matches.map(|at| &window[at + marker.len()..]);
            if let Some(found) = contexts.find_map(|rest| parse(&rest[..rest.len().min(CONTEXT_BYTES)])) {
                return Some(found);
            }
        }
        None
    }

    /// Whether a range of the file has a text in it.
    pub fn contains(&self, range: Range<u64>, text: &str) -> bool {
        self.find(range, text.as_bytes(), |_| Some(())).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_with(text: &str, offset: u64) -> Reader {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(text.as_bytes(), offset).unwrap();
        Reader::new(file)
    }

    #[test]
    fn a_marker_is_found_with_its_context_wherever_a_window_ends() {
        for offset in (WINDOW_BYTES - 150..WINDOW_BYTES + 2).step_by(3) {
            let reader = file_with("mark=no mark=yes", offset);
            let found = reader.find(0..u64::MAX, b"mark=", |rest| rest.starts_with(b"y").then(|| rest.to_vec()));
            assert_eq!(found.as_deref(), Some(&b"yes"[..]), "{offset}");
        }
    }

    #[test]
    fn a_search_stays_within_its_range_and_the_budget() {
        let reader = file_with("mark", 4 * WINDOW_BYTES);
        assert!(!reader.contains(0..reader.length() - 1, "mark"));
        assert!(reader.contains(0..reader.length(), "mark"));
        reader.budget.set(3 * WINDOW_BYTES);
        assert!(!reader.contains(0..reader.length(), "mark"));
    }
}
